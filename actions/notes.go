package actions

import (
	"context"
	"errors"
	"strings"

	"github.com/planrun/planrun/engine"
)

// notes shows its file's text, as a chart's NOTES.txt is shown.
type notes struct{}

func (notes) Check(step *engine.Step) error {
	if step.File == nil {
		return errors.New("it needs a `file`")
	}
	return nil
}

func (notes) Effects(*engine.Plan, *engine.Step) engine.Effects { return engine.Effects{} }

func (notes) Preview(context.Context, *engine.Call) ([]engine.Change, error) { return nil, nil }

func (notes) Run(_ context.Context, call *engine.Call) (engine.Result, error) {
	for line := range strings.Lines(call.Step.File.Text) {
		call.Log(strings.TrimRight(line, " \r\n"))
	}
	return engine.Result{}, nil
}
