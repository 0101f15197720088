package deploy

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/revision"
	"github.com/planrun/planrun/internal/state"
)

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
