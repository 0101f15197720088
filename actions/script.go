package actions

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/ssh"
)

type scriptParams struct {
	onHost
	Run    string            `json:"run"`
	Unless string            `json:"unless"`
	Env    map[string]string `json:"env"`
	Secret bool              `json:"secret"`
}

func scriptAction() engine.Action {
	return hostAction[scriptParams]{mayHaveFile: true, outputs: []string{"stdout"}, check: checkScript, do: runScript, describe: scriptName}
}

func scriptName(step *engine.Step, _ scriptParams) string {
	if step.File != nil {
		return step.File.Name
	}
	return "script"
}

func checkScript(step *engine.Step, params scriptParams) error {
	if countGiven(step.File != nil, params.Run != "") != 1 {
		return errors.New("it needs one of `file` and params.run")
	}
	variable := regexp.MustCompile(`^[A-Za-z_]\w*$`)
	for name := range params.Env {
		if !variable.MatchString(name) {
			return fmt.Errorf("params.env: %q cannot be the name of a shell variable", name)
		}
	}
	return nil
}

func runScript(ctx context.Context, host remote, call *engine.Call, params scriptParams) (engine.Result, error) {
	if params.Unless != "" {
		_, err := host.run(ctx, ssh.Command{Script: params.Unless, Env: params.Env})
		if err == nil {
			return engine.Result{Skipped: true, Summary: "its guard holds", Outputs: map[string]string{"stdout": ""}}, nil
		}
		if _, ran := errors.AsType[*ssh.ExitError](err); !ran {
			return engine.Result{}, fmt.Errorf("its guard: %w", err)
		}
	}
	command := ssh.Command{Script: params.Run, Env: params.Env, Secret: params.Secret, Log: call.Log}
	if file := call.Step.File; file != nil {
		command.Script = file.Text
	}
	stdout, err := host.run(ctx, command)
	if err != nil {
		return engine.Result{}, err
	}
	result := host.changed(call, scriptName(call.Step, params), engine.Ran)
	result.Outputs = map[string]string{"stdout": strings.TrimRight(stdout, "\r\n")}
	return result, nil
}
