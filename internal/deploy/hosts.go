package deploy

import (
	"context"
	"errors"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
)

// RunOnHosts carries out a plan that needs no cluster, and so has no lock and no
// record. Its preflight makes sure that every host can be used.
func (d Deployer) RunOnHosts(ctx context.Context, task bundle.Task) (Result, error) {
	if d.Prune || d.RollbackOnFailure {
		return Result{}, &InputError{errors.New("this operation acts only on hosts, so it has no pruning or rollback")}
	}
	if d.Save != nil {
		return Result{}, &InputError{errors.New("this operation acts only on hosts, so it has no cluster or revision to bind a saved plan to")}
	}
	if d.ReadOnly {
		return Result{}, &InputError{errors.New("this operation acts only on hosts, and a read-only run logs in to none")}
	}
	r := d.newRun(task.Instance, task.Plan.Operation, nil)
	defer r.hosts.Close()
	r.task = task
	runner := r.runner()
	runner.Target = r.hosts
	return r.narrate(ctx, r.hosts.String(), func(ctx context.Context) error {
		if r.DryRun || !r.NoPreflight {
			steps, err := runner.Preview(ctx, task.Plan)
			if err != nil {
				return r.refusal(ctx, err)
			}
			r.changes = pass.NewChangeSet(runner.Actions, steps)
		}
		if r.DryRun {
			r.changeSet(r.changes, false)
			return nil
		}
		return runner.Run(ctx, task.Plan)
	})
}
