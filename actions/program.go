package actions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/process"
	"github.com/planrun/planrun/internal/text"
)

// A program is an executable in a taskserv's actions/ folder.
type program struct{ path string }

// programInput is what a program reads on standard input.
type programInput struct {
	Operation string         `json:"operation"`
	Name      string         `json:"name"`
	Namespace string         `json:"namespace"`
	Step      programStep    `json:"step"`
	Values    map[string]any `json:"values"`
}

type programStep struct {
	Number string         `json:"number"`
	Action string         `json:"action"`
	File   string         `json:"file,omitempty"`
	Text   string         `json:"text,omitempty"`
	Params map[string]any `json:"params"`
}

func (p program) Check(*engine.Step) error {
	return process.Check(p.path, "actions/"+filepath.Base(p.path))
}

func (program) Outputs(*engine.Step) []string { return []string{"stdout"} }

func (p program) Effects(*engine.Plan, *engine.Step) engine.Effects {
	return engine.Effects{OneTime: true, Opaque: true, Inputs: []string{p.path}}
}

func (p program) Run(ctx context.Context, call *engine.Call) (result engine.Result, err error) {
	scratch, err := os.MkdirTemp("", "planrun-")
	if err != nil {
		return result, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	cmd, err := p.command(ctx, call, scratch)
	if err != nil {
		return result, err
	}
	if target, onCluster := call.Target.(*pass.Pass); onCluster {
		kubeconfig, err := target.Client.WriteKubeconfig(scratch)
		if err != nil {
			return result, err
		}
		cmd.Env = append(cmd.Environ(), "KUBECONFIG="+kubeconfig)
	}

	stdout, stderr := text.NewLines(call.Log), text.NewLines(call.Log)
	defer stdout.Flush()
	defer stderr.Flush()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	output := &process.Output{Limit: maxOutput}
	if call.Step.ID != "" {
		cmd.Stdout = output
	}
	err = process.Run(cmd, scratch)
	if err = cmp.Or(output.Err, err); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return result, fmt.Errorf("actions/%s: %w", call.Step.Action, err)
	}
	if call.Step.ID != "" {
		result.Outputs = map[string]string{"stdout": strings.TrimRight(output.String(), "\r\n")}
	}
	return result, nil
}

func (p program) command(ctx context.Context, call *engine.Call, scratch string) (*exec.Cmd, error) {
	input := programInput{
		Operation: call.Plan.Operation, Name: call.Plan.Name, Namespace: call.Plan.Namespace, Values: call.Plan.Values,
		Step: programStep{Number: call.Step.Number, Action: call.Step.Action, Params: call.Params},
	}
	if file := call.Step.File; file != nil {
		input.Step.File, input.Step.Text = file.Name, file.Text
	}
	stdin, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	cmd, err := process.Command(ctx, scratch, p.path)
	if err != nil {
		return nil, err
	}
	cmd.Dir, cmd.Stdin = call.Plan.Dir, bytes.NewReader(append(stdin, '\n'))
	return cmd, nil
}

// maxOutput bounds a captured output, which is stored until the run has ended.
const maxOutput = 64 << 10
