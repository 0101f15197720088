package deploy

import (
	"context"
	"maps"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/revision"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// Uninstall runs delete, unless nothing of the instance is installed: the steps of
// a delete, such as a last backup, may need the service that they remove. What an
// earlier delete left over can still be pruned. pending is as in [Deployer.Converge].
func (d Deployer) Uninstall(ctx context.Context, b *bundle.Bundle, pending string) (Result, error) {
	r := d.newRun(b.Instance, bundle.Delete, nil)
	r.pending, r.skipsOthers = pending, true
	r.choose = func(ctx context.Context, s *pass.State) (bundle.Task, error) {
		b, err := r.render(ctx, s, b, bundle.Delete)
		task := b.Task(bundle.Delete)
		switch {
		case err != nil:
			return task, err
		case s.Record.IsPresent():
			return task, nil
		case d.Prune && len(s.Record.Leftovers) > 0:
			idle := *task.Plan
			idle.Steps = nil
			return bundle.Task{Bundle: b, Operation: bundle.NewOperation(&idle, nil)}, nil
		case s.Record.Last() == nil:
			// The record may be lost, or have gone with the namespace halfway through.
			if remains, err := d.hasRemains(ctx, s, task); remains || err != nil {
				return task, err
			}
		}
		return task, skipped{reason: "not installed"}
	}
	return r.perform(ctx)
}

// hasRemains reports whether a task would delete an object of the instance's.
func (d Deployer) hasRemains(ctx context.Context, s *pass.State, task bundle.Task) (bool, error) {
	p, err := d.newPreview(ctx, s, task, pass.Preflight)
	if err != nil {
		return false, err
	}
	var refs []kube.Ref
	for _, step := range task.Steps {
		if step.Deletes {
			refs = append(refs, apply.Refs(p.Resolver.Resolved(step))...)
		}
	}
	found, err := p.Live.GetAll(ctx, refs)
	return slices.ContainsFunc(slices.Collect(maps.Values(found)), func(live *kube.Object) bool { return live != nil && p.Journal.Inventory.Owns(live) }), err
}

// UninstallStored is [Deployer.Uninstall] with the delete plan of the instance's latest successful revision.
// With NoPlan, or if no run has succeeded, it removes the instance's objects as --prune removes leftovers.
func (d Deployer) UninstallStored(ctx context.Context, instance bundle.Instance, pending string) (Result, error) {
	r := d.newRun(instance, bundle.Delete, nil)
	r.pending, r.skipsOthers = pending, true
	r.choose = func(ctx context.Context, s *pass.State) (task bundle.Task, err error) {
		if !s.Record.IsPresent() {
			return task, skipped{reason: "not installed"}
		}
		b := bundle.New(d.Actions, &engine.Plan{Name: instance.Name, Namespace: instance.Namespace, Operation: bundle.Delete})
		switch {
		case d.NoPlan:
			r.Prune = true
		case neverSucceeded(s.Record):
			r.Prune = true
			r.say(engine.EventNote, "its install never finished, so it has no delete plan; its objects are removed, but not data or keys")
		default:
			if b, err = revision.StoredDelete(ctx, s, d.Actions); err != nil {
				return task, err
			}
			// An operation that did not render may declare what looks like a leftover.
			r.Prune = r.Prune && b.Complete()
		}
		b.UserValues = s.Record.UserValues
		return b.Task(bundle.Delete), nil
	}
	return r.perform(ctx)
}

func neverSucceeded(record *state.Record) bool { return !record.Installed && record.Current() == nil }
