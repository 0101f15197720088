package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/planrun/planrun/internal/clock"
)

// DefaultTimeout bounds a step when neither it nor its runner names a timeout.
const DefaultTimeout = 5 * time.Minute

// A Runner interprets plans.
type Runner struct {
	Actions Actions
	// Timeout bounds each step that has none of its own.
	Timeout time.Duration
	// Report, if set, receives every event of a plan, one call at a time.
	Report func(Event)
	// Target, if set, is passed to every action.
	Target Target
}

// Run checks the plan and runs its steps in order. The first failure stops the
// run, and is returned as a [*StepError].
func (r Runner) Run(ctx context.Context, plan *Plan) error {
	if err := r.Actions.Check(plan); err != nil {
		return err
	}
	return r.start(plan).steps(ctx, plan.Steps, nil)
}

// A run is the state of one pass over a plan.
type run struct {
	Runner
	plan      *Plan
	outputs   map[string]map[string]string // by step ID
	reporting sync.Mutex
}

func (r Runner) start(plan *Plan) *run {
	return &run{Runner: r, plan: plan, outputs: map[string]map[string]string{}}
}

func (r *run) steps(ctx context.Context, steps []Step, parent *Step) error {
	for i := range steps {
		if err := r.step(ctx, &steps[i], parent); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) step(ctx context.Context, step, parent *Step) error {
	call := r.call(step, parent)
	if step.Blank() {
		call.emit(Event{Type: EventStepFinished, Status: Skipped, Message: "the template is blank"})
		return nil
	}
	if err := r.steps(ctx, step.Pre, step); err != nil {
		return err
	}

	began := time.Now()
	call.emit(Event{Type: EventStepStarted})
	result, err := r.act(ctx, call)
	finished := Event{Type: EventStepFinished, Status: StatusOf(ctx, err), Message: result.Summary, Seconds: time.Since(began).Seconds()}
	if err != nil {
		finished.Message = err.Error()
		call.emit(finished)
		return &StepError{Step: step, Err: err}
	}
	if result.Skipped {
		finished.Status = Skipped
	}
	call.emit(finished)
	r.outputs[step.ID] = result.Outputs
	return r.steps(ctx, step.Post, step)
}

// act runs the step's action and then its delay.
func (r *run) act(ctx context.Context, call *Call) (result Result, err error) {
	if call.Params, err = substitute(call.Step.Params, r.output); err != nil {
		return result, err
	}
	err = r.bounded(ctx, call, func(ctx context.Context) error {
		result, err = r.Actions[call.Step.Action].Run(ctx, call)
		return err
	})
	if err != nil || call.Step.Delay == 0 {
		return result, err
	}
	call.Waiting("a delay of %s", call.Step.Delay)
	return result, clock.Sleep(ctx, call.Step.Delay)
}

// bounded runs work within the step's timeout, and names what cut it short.
func (r *run) bounded(ctx context.Context, call *Call, work func(context.Context) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	timeout := cmp.Or(call.Step.Timeout, r.Timeout, DefaultTimeout)
	stepCtx, cancel := context.WithTimeout(context.WithValue(ctx, callKey{}, call), timeout)
	defer cancel()
	err := work(stepCtx)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case stepCtx.Err() != nil:
		return fmt.Errorf("timed out after %s: %w", timeout, err)
	}
	return err
}

func (r *run) output(ref OutputRef) (string, error) {
	value, ok := r.outputs[ref.Step][ref.Key]
	if !ok {
		return "", fmt.Errorf("%s: that step ended without this output", ref)
	}
	return value, nil
}

func (r *run) call(step, parent *Step) *Call {
	emit := func(event Event) {
		if r.Report == nil {
			return
		}
		event.Time = time.Now()
		event.Name, event.Namespace, event.Operation = r.plan.Name, r.plan.Namespace, r.plan.Operation
		event.Step, event.Action = step.Number, step.Action
		if step.File != nil {
			event.File = step.File.Name
		}
		r.reporting.Lock()
		defer r.reporting.Unlock()
		r.Report(event)
	}
	return &Call{Plan: r.plan, Step: step, Parent: parent, Params: step.Params, Target: r.Target, emit: emit}
}

// StatusOf tells how work that ran under ctx and returned err has ended.
func StatusOf(ctx context.Context, err error) Status {
	switch {
	case err == nil:
		return Done
	case errors.Is(err, context.Canceled) && ctx.Err() != nil:
		return Interrupted
	}
	return Failed
}
