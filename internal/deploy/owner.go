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
	owner          *state.Owner
	deletes, adopt bool
}

// decide says whether the instance is the run's own, or becomes so. If the run
// may not act on it at all, it returns what the user can do instead.
func (q ownerRequest) decide(record *state.Record) (owns bool, advice string) {
	held := record.Owner
	switch {
	case held == nil:
		return q.owner != nil, ""
	case q.owner != nil && q.owner.Is(*held):
		return true, ""
	case held.Protected && (q.owner == nil || q.owner.EnvironmentName != held.EnvironmentName):
		return false, "only a run from its planrun.ncl with --env " + held.EnvironmentName + " may change it"
	case q.owner == nil:
		return false, ""
	case q.deletes:
		return false, "only a run for that one deletes it"
	case q.adopt:
		return true, ""
	case !held.IsExplicit() && !q.owner.IsExplicit():
		return !record.IsPresent(), "" // environments that declare nothing have always been able to share an instance
	case !record.IsPresent():
		return false, "it is deleted, but its data and keys may be kept: purge it there, or take them over with --adopt"
	}
	return false, "give the service another name or namespace here, mark it `external = true`, or take it over with --adopt"
}

// checkOwner refuses another environment's instance, and finds what to record as its owner.
func (r *run) checkOwner() error {
	record := r.state.Record
	owns, advice := ownerRequest{owner: r.Owner, deletes: r.deletes, adopt: r.Adopt}.decide(record)
	r.claims = owns && r.Owner.Service != ""
	switch {
	case advice != "" && r.passesOverOthers && !record.Owner.Protected:
		r.say(engine.EventWarning, "%s is not deleted, as it belongs to %s", r.instance, record.Owner)
		return skipped{reason: "belongs to " + record.Owner.String()}
	case advice != "":
		return &OwnerError{Instance: r.instance, Owner: *record.Owner, advice: advice}
	case !owns && r.Owner != nil:
		r.say(engine.EventWarning, "%s belongs to %s, so `down` here would leave it; --adopt takes it over", r.instance, record.Owner)
	}
	return nil
}

// RefuseOthers returns an [*OwnerError] if a run would be refused the instance. It leaves any other fault to that run.
func (d Deployer) RefuseOthers(ctx context.Context, instance bundle.Instance) error {
	var refusal error
	_ = d.bounded(ctx, func(ctx context.Context) error {
		record, err := (&state.Store{Client: d.Client, Namespace: instance.Namespace, Name: instance.Name}).Load(ctx)
		if err != nil {
			return err
		}
		if _, advice := (ownerRequest{owner: d.Owner, adopt: d.Adopt}).decide(record); advice != "" {
			refusal = &OwnerError{Instance: instance, Owner: *record.Owner, advice: advice}
		}
		return nil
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
	return r.claims && r.state.Record.Last() != nil && (held == nil && r.Owner.IsExplicit() || held != nil && !held.Equal(r.Owner))
}

// recordOwner stores the owner of an instance that is otherwise up to date, so that protection holds at once.
func (r *run) recordOwner(ctx context.Context) error {
	if r.lock == nil {
		if err := inOrder(ctx, r.acquireLock, r.readState); err != nil {
			return err
		}
	}
	if err := r.checkOwner(); err != nil || !r.ownerIsOutdated() {
		return err
	}
	r.say(engine.EventNote, "%s now belongs to %s", r.instance, r.Owner)
	record := r.state.Record.Clone()
	record.Owner = r.Owner
	return r.bounded(ctx, func(ctx context.Context) error { return r.state.Store.Save(ctx, record) })
}
