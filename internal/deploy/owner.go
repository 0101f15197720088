package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/state"
)

// An OwnerError is a refusal to change an instance that belongs to another environment or workspace.
type OwnerError struct {
	Instance bundle.Instance
	Owner    state.Owner
	advice   string
}

func (e *OwnerError) Error() string {
	return fmt.Sprintf("%s belongs to %s; %s", e.Instance, e.Owner, e.advice)
}

// An ownerRequest is a run's wish to act on an instance. Its owner is nil outside a workspace.
type ownerRequest struct {
	instance       bundle.Instance
	owner          *state.Owner
	deletes, adopt bool
}

// decide says whether the instance is the run's own, or becomes so. If the run
// may not act on it at all, it returns an [*OwnerError].
func (q ownerRequest) decide(record *state.Record) (owns bool, err error) {
	held := record.Owner
	refuse := func(advice string) (bool, error) {
		return false, &OwnerError{Instance: q.instance, Owner: *held, advice: advice}
	}
	switch {
	case held == nil:
		return q.owner != nil, nil
	case q.owner != nil && q.owner.Is(*held):
		return true, nil
	case held.Protected && (q.owner == nil || q.owner.EnvironmentName != held.EnvironmentName):
		return refuse("only a run from its planrun.ncl with --env " + held.EnvironmentName + " may change it")
	case q.owner == nil:
		return false, nil
	case q.deletes:
		return refuse("only a run for that one deletes it")
	case q.adopt:
		return true, nil
	case !held.IsExplicit() && !q.owner.IsExplicit():
		return !record.IsPresent(), nil // environments that declare nothing may share an instance
	case !record.IsPresent():
		return refuse("it is deleted, but its data and keys may be kept: purge it there, or take them over with --adopt")
	}
	return refuse("give the service another name or namespace here, mark it `external = true`, or take it over with --adopt")
}

// checkOwner refuses another environment's instance, and finds whether the run records its own owner.
func (r *run) checkOwner() error {
	record := r.state.Record
	owns, err := ownerRequest{instance: r.instance, owner: r.Owner, deletes: r.deletes, adopt: r.Adopt}.decide(record)
	r.recordsOwner = owns && r.Owner.Service != ""
	switch {
	case err != nil && r.skipsOthers && !record.Owner.Protected:
		r.say(engine.EventWarning, "%s is not deleted, as it belongs to %s", r.instance, record.Owner)
		return skipped{reason: "belongs to " + record.Owner.String()}
	case err == nil && !owns && r.Owner != nil:
		r.say(engine.EventWarning, "%s belongs to %s, so `down` here would leave it; --adopt takes it over", r.instance, record.Owner)
	}
	return err
}

// RefuseOthers returns an [*OwnerError] if a run would be refused the instance, and leaves any other
// fault to that run. The run reads the record again, as it may start much later.
func (d Deployer) RefuseOthers(ctx context.Context, instance bundle.Instance) (refusal error) {
	_ = d.bounded(ctx, func(ctx context.Context) error {
		record, err := state.NewStore(d.Client, instance).Load(ctx)
		if err == nil {
			_, refusal = ownerRequest{instance: instance, owner: d.Owner, adopt: d.Adopt}.decide(record)
		}
		return err
	})
	return refusal
}

// showOwnerChange adds to the outcome of a dry run, so that a reviewer sees protection come or go.
func (r *run) showOwnerChange(outcome error) error {
	skip, idle := errors.AsType[skipped](outcome)
	if outcome != nil && !idle || !r.ownerIsOutdated() || idle && !r.converging {
		return outcome
	}
	if held := r.state.Record.Owner; held != nil && held.Protected && !r.Owner.Protected {
		r.say(engine.EventWarning, "%s would no longer be protected", r.instance)
	} else {
		r.say(engine.EventWarning, "%s would belong to %s, as the service %s", r.instance, r.Owner, r.Owner.Service)
	}
	if !idle {
		return nil
	}
	return skipped{reason: skip.reason + ", but for its owner", differs: true}
}

// ownerIsOutdated reports whether a run with nothing else to do must still record its owner.
// The defaults alone are not worth a write to an instance that has no such record.
func (r *run) ownerIsOutdated() bool {
	held := r.state.Record.Owner
	return r.recordsOwner && r.state.Record.Last() != nil && !held.Equal(r.Owner) && (held != nil || r.Owner.IsExplicit())
}

// recordOwnerOnly ends a run that has nothing else to do. It stores the owner, so that protection holds at once.
func (r *run) recordOwnerOnly(ctx context.Context) error {
	if r.ownerOnly == nil {
		return nil
	}
	r.say(engine.EventNote, "%s now belongs to %s", r.instance, r.Owner)
	record := r.state.Record.Clone()
	record.Owner = r.Owner
	if err := r.state.Store.Save(ctx, record); err != nil {
		return err
	}
	return *r.ownerOnly
}
