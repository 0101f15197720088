package actions

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/ssh"
)

const sshRetryPause = time.Second

type waitSSHParams struct {
	onHost
	Booting bool `json:"booting"`
}

func waitSSHAction() engine.Action { return hostAction[waitSSHParams]{do: waitSSH, awaitsHost: true} }

// waitSSH retries only what time can mend. A wrong host key never is.
func waitSSH(ctx context.Context, host remote, call *engine.Call, params waitSSHParams) (engine.Result, error) {
	var last error
	for {
		err := host.check(ctx)
		_, refused := errors.AsType[*ssh.LoginError](err)
		switch {
		case err == nil:
			return engine.Result{Summary: host.name + " answers"}, nil
		case ctx.Err() != nil:
			return engine.Result{}, cmp.Or(last, err)
		case !ssh.IsUnreachable(err) && (!refused || !params.Booting):
			return engine.Result{}, err
		case last == nil:
			call.Waiting("%v", err)
		}
		last = err
		if clock.Sleep(ctx, sshRetryPause) != nil {
			return engine.Result{}, last
		}
	}
}
