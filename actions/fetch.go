package actions

import (
	"context"
	"errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/private"
	"github.com/planrun/planrun/internal/ssh"
)

type fetchParams struct {
	onHost
	Path   string `json:"path"`
	To     string `json:"to"`
	Secret bool   `json:"secret"`
}

func fetchAction() engine.Action {
	return hostAction[fetchParams]{
		outputs: []string{"content"},
		check: func(_ *engine.Step, params fetchParams) error {
			if params.Path == "" {
				return errors.New("it needs params.path")
			}
			return nil
		},
		do: fetch,
	}
}

func fetch(ctx context.Context, host remote, call *engine.Call, params fetchParams) (engine.Result, error) {
	content, err := host.run(ctx, ssh.Command{Script: `cat -- "$FILE"`, Env: map[string]string{"FILE": params.Path}, Secret: params.Secret})
	if err == nil && params.To != "" {
		err = private.Write(inDir(call.Plan.Dir, params.To), []byte(content))
	}
	if err != nil {
		return engine.Result{}, err
	}
	return engine.Result{Summary: "read " + host.name + ":" + params.Path, Outputs: map[string]string{"content": content}}, nil
}
