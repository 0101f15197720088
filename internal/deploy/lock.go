package deploy

import (
	"cmp"
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/state"
)

// acquireLock takes no lock if there is no namespace to keep one in.
func (r *run) acquireLock(ctx context.Context) (err error) {
	if r.state.NamespaceGone() {
		return nil
	}
	lockCtx, cancel := context.WithTimeout(ctx, r.LockTimeout+cmp.Or(r.Timeout, engine.DefaultTimeout))
	defer cancel()
	r.lock, err = r.state.Store.Lock(lockCtx, state.LockRequest{
		Operation: r.result.Operation, Timeout: r.LockTimeout,
		OnWait: func(holder string) {
			r.stale = true
			r.say(engine.EventWaiting, "the lock, held by %s", holder)
		},
	})
	if err != nil || r.stale {
		return err
	}
	return r.bounded(ctx, func(ctx context.Context) (err error) {
		r.stale, err = r.state.Store.ChangedSinceLoad(ctx)
		return err
	})
}

// stopOnLostLock ends a run that loses its lock, unless that went with a namespace which the run deleted.
func stopOnLostLock(ctx context.Context, lock *state.Lock, j *journal.Journal, stop context.CancelCauseFunc) {
	if lock == nil {
		return
	}
	select {
	case <-lock.Lost():
		if !j.Detached() {
			stop(state.ErrLockLost)
		}
	case <-ctx.Done():
	}
}

func (r *run) releaseLock(ctx context.Context) {
	if r.lock != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		r.lock.Release(ctx)
	}
}
