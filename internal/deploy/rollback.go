package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/revision"
	"github.com/planrun/planrun/internal/state"
)

// Rollback puts back the objects of a revision, or with 0 those of the previous one.
func (d Deployer) Rollback(ctx context.Context, instance bundle.Instance, number int) (Result, error) {
	return d.newRun(instance, revision.Rollback, d.restoring(number)).perform(ctx)
}

func (d Deployer) restoring(number int) chooser {
	return func(ctx context.Context, s *pass.State) (bundle.Task, error) {
		return revision.Restore(ctx, s, d.Actions, number)
	}
}

func (r *run) shouldRollBack(ctx context.Context, err error) bool {
	wrote := r.pass != nil && r.pass.Journal.Begun()
	return r.RollbackOnFailure && wrote && r.task.Installs() && ctx.Err() == nil && !errors.Is(err, state.ErrLockLost)
}

// rollBack goes back to the last successful revision, without letting go of the lock.
func (r *run) rollBack(ctx context.Context, cause error) error {
	current := r.state.Record.Current()
	if current == nil || !r.state.Record.Installed {
		return fmt.Errorf("%w\nthere is no earlier revision to roll back to", cause)
	}
	r.say(engine.EventNote, "the run failed; rolling back to revision %d", current.Number)
	operation, number := r.result.Operation, r.result.Revision
	r.saved, r.Spares = nil, nil // going back is no part of a plan
	r.rollingBack, r.choose = true, r.restoring(current.Number)
	err := inOrder(ctx, r.readState, r.preflight, r.execute)
	r.setOperation(operation)
	r.result.Revision = number
	if err != nil {
		return fmt.Errorf("%w\nthe rollback to revision %d failed too: %w", cause, current.Number, err)
	}
	return fmt.Errorf("%w\nrolled back to revision %d", cause, current.Number)
}
