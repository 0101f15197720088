package engine

import (
	"context"

	"github.com/planrun/planrun/internal/fanout"
)

// previewsAtOnce is enough to overlap the round trips of a whole ordinary plan.
const previewsAtOnce = 32

// A Preview is what one step would do.
type Preview struct {
	Step    *Step
	Changes []Change
}

// Preview checks the plan and asks each [Previewer] what it would do. It returns
// an entry for every active step, in order, and every fault that they foresee,
// each as a [*StepError], joined.
func (r Runner) Preview(ctx context.Context, plan *Plan) ([]Preview, error) {
	if err := r.Actions.Check(plan); err != nil {
		return nil, err
	}
	pass := r.start(plan)
	var calls []*Call
	for step, parent := range plan.Active() {
		calls = append(calls, pass.call(step, parent))
	}

	previews := make([]Preview, len(calls))
	faults := fanout.All(len(calls), previewsAtOnce, func(i int) error {
		call := calls[i]
		previews[i].Step = call.Step
		previewer, ok := r.Actions[call.Step.Action].(Previewer)
		if !ok {
			return nil
		}
		err := pass.bounded(ctx, call, func(ctx context.Context) (err error) {
			previews[i].Changes, err = previewer.Preview(ctx, call)
			return err
		})
		if err != nil {
			return &StepError{Step: call.Step, Err: err}
		}
		return nil
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return previews, faults
}
