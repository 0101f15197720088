package pass

import (
	"context"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
)

// A journaled action keeps the books around any action, going by its step's effects.
type journaled struct {
	engine.Action
	pass *Pass
	run  *Run // nil in a preview
}

func wrap(actions engine.Actions, p *Pass, run *Run) engine.Actions {
	wrapped := make(engine.Actions, len(actions))
	for name, action := range actions {
		wrapped[name] = journaled{action, p, run}
	}
	return wrapped
}

func (a journaled) Outputs(step *engine.Step) []string {
	if producer, ok := a.Action.(engine.Producer); ok {
		return producer.Outputs(step)
	}
	return nil
}

func (a journaled) Preview(ctx context.Context, call *engine.Call) ([]engine.Change, error) {
	step := a.pass.Task.Step(call.Step)
	previewer, ok := a.Action.(engine.Previewer)
	if !ok || a.needsLostNamespace(step) {
		return nil, nil
	}
	changes, err := previewer.Preview(ctx, call)
	if a.pass.excuses(err) {
		return append(changes, engine.Unchecked(call.Step.Title(), engine.Unknown, needsRights)), nil
	}
	if _, done := a.pass.Journal.Completed(step); done {
		return changes, nil // later steps may have taken away what it acted on
	}
	return changes, err
}

func (a journaled) Run(ctx context.Context, call *engine.Call) (engine.Result, error) {
	p, step := a.pass, a.pass.Task.Step(call.Step)
	if a.needsLostNamespace(step) {
		return engine.Result{Skipped: true, Summary: "its namespace has gone"}, nil
	}
	if why := whySkipped(p, step, a.run.repeated); why != "" {
		outputs, _ := p.Journal.Completed(step)
		return engine.Result{Skipped: true, Summary: why, Outputs: outputs}, nil
	}
	if step.Opaque {
		if err := p.Journal.Intend(ctx); err != nil {
			return engine.Result{}, err
		}
		defer p.Live.Invalidate()
	}
	result, err := a.Action.Run(ctx, call)
	if err != nil || result.Skipped || !step.OneTime {
		return result, Summarize(err)
	}
	return result, p.Journal.Complete(ctx, step, result.Outputs)
}

// needsLostNamespace reports whether a step of a delete acts only in a namespace
// that has gone. It could never succeed, and would hold up the rest.
func (a journaled) needsLostNamespace(step *bundle.Step) bool {
	elsewhere := func(object *apply.Object) bool { return object.Namespace != a.pass.Task.Namespace }
	return a.pass.LostNamespace() && step.ActsOnObjects() && !step.Deletes && !slices.ContainsFunc(a.pass.Resolver.Resolved(step), elsewhere)
}

// isRepeatedInit reports whether the task is an init that has succeeded before, with the same inputs.
func isRepeatedInit(p *Pass) bool {
	record, inputs := p.State.Record, p.Task.Inputs
	return !p.NoResume && p.Task.Plan.Operation == bundle.Init && record.HasDeployed(inputs) && record.Initialized == inputs
}

// whySkipped says why a one-time step does not run, or is empty if it does.
func whySkipped(p *Pass, step *bundle.Step, repeated bool) string {
	if _, done := p.Journal.Completed(step); done {
		return "done before this run was resumed"
	}
	if repeated && step.OneTime && step.ID == "" {
		return "already installed with these inputs"
	}
	return ""
}

// NoteNewInput says that a step meets a new credential or configuration. Any
// one-time step from there on that has completed did so with the old one.
func (p *Pass) NoteNewInput(step *bundle.Step) {
	for _, later := range p.Task.Steps[step.Index:] {
		if _, done := p.Journal.Completed(later); done {
			p.outdated.Store(true)
		}
	}
}
