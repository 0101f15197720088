package operation

import (
	"cmp"
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// secure gets the run a namespace and the lock. It reports whether the
// preflight has yet to be done, or must be done again.
func (r *run) secure(ctx context.Context) (stale bool, err error) {
	if r.site.Homeless || r.site.Ending {
		if r.session == nil {
			if err := r.preflight(ctx); err != nil {
				return false, err
			}
		}
		if r.session.Removes() || len(r.session.Plan.Steps) == 0 {
			r.session.Detach()
			return false, nil
		}
		if err := r.bounded(ctx, r.found); err != nil {
			return false, err
		}
		// Much that could not be checked now can.
		if stale = !r.founded; r.founded {
			if err := r.preflight(ctx); err != nil {
				return false, err
			}
		}
	}

	lockCtx, cancel := context.WithTimeout(ctx, r.LockTimeout+cmp.Or(r.Timeout, engine.DefaultTimeout))
	defer cancel()
	r.lock, err = r.site.Lock(lockCtx, state.LockRequest{
		Operation: r.operation, Timeout: r.LockTimeout, LeaseDuration: r.Lease,
		OnWait: func(holder string) {
			stale = true
			r.say(engine.EventWaiting, "the lock, held by %s", holder)
		},
	})
	if err != nil || stale || r.session == nil {
		return true, err
	}
	err = r.bounded(ctx, func(ctx context.Context) (err error) {
		stale, err = r.site.ChangedSinceLoad(ctx)
		return err
	})
	return stale, err
}

// found creates the namespace, after an old one of its name has gone.
func (r *run) found(ctx context.Context) error {
	home := r.site.Home()
	if r.site.Ending {
		err := r.Client.WaitUntil(ctx, []kube.Ref{home}, func(_ kube.Ref, live *kube.Object) (bool, string) {
			return live == nil || live.GetDeletionTimestamp() == nil, home.String() + " to finish being deleted"
		})
		if err != nil {
			return err
		}
	}
	site, err := r.session.Found(ctx)
	if site == nil {
		return err
	}
	if r.site, r.founded = site, true; r.session.HomeStep() == nil {
		r.say(engine.EventNote, "created the namespace %s, which no step does", r.namespace)
	}
	return nil
}

// fence returns a context under which nothing is written unless the lock is
// certainly held, and that ends if the lock is lost.
func (r *run) fence(ctx context.Context) (_ context.Context, release func()) {
	if r.lock == nil {
		return ctx, func() {}
	}
	// A run that deletes its own namespace deletes the lock too, and carries on.
	lock, session := r.lock, r.session
	ctx, cancel := context.WithCancelCause(ctx)
	r.Client, _ = r.Client.Fenced(func(ctx context.Context) error {
		if session.Detached() {
			return nil
		}
		return lock.Check(ctx)
	})
	r.site.Client = r.Client
	go func() {
		select {
		case <-lock.Lost():
			if !session.Detached() {
				cancel(state.ErrLockLost)
			}
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

func (r *run) unlock(ctx context.Context) {
	if r.lock != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
		defer cancel()
		r.lock.Release(ctx)
	}
}
