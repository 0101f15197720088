package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
)

// Up names a run of [Deployer.Converge] until it has chosen its operation.
const Up = "up"

// Converge runs init if the instance is not installed or reinit is set, update if
// its inputs have changed or it has drifted, and otherwise nothing. In a dry run,
// pending names a service that would have changed first.
func (d Deployer) Converge(ctx context.Context, b *bundle.Bundle, reinit bool, pending string) (Result, error) {
	r := d.newRun(b.Instance, Up, nil)
	r.converging, r.pending = true, pending
	if d.ReadOnly || d.Save != nil {
		r.Awaits = pending // a reviewer has to see its objects, even unchecked
	}
	r.choose = func(ctx context.Context, s *pass.State) (bundle.Task, error) {
		last := s.Record.LastDeploy()
		halfDone := last != nil && last.Status != engine.Done && (last.Operation == bundle.Init || last.Operation == bundle.Delete)
		if !s.Record.Installed || halfDone || reinit {
			b, err := r.render(ctx, s, b, bundle.Init)
			return b.Task(bundle.Init), err
		}
		b, err := r.render(ctx, s, b, bundle.Init, bundle.Update)
		if err != nil {
			return bundle.Task{}, err
		}
		return b.Task(bundle.Update), r.skipIfUpToDate(ctx, s, b)
	}
	return r.perform(ctx)
}

// skipIfUpToDate returns a [skipped] if update has nothing to do. Either way, it
// warns of the drift that update would leave as it is.
func (r *run) skipIfUpToDate(ctx context.Context, s *pass.State, b *bundle.Bundle) error {
	byUpdate, byInit := driftSteps(s.Record, b.Task(bundle.Init), b.Task(bundle.Update))
	known := r.knowsInputs(b)
	unchanged := s.Record.HasDeployed(b.Inputs) || !known // if so, only the objects can tell
	if !unchanged {
		byUpdate = nil // it runs anyway
	}
	plan := *b.Task(bundle.Init).Plan
	plan.Operation, plan.Steps = Up, slices.Concat(byUpdate, byInit)
	task := bundle.Task{Bundle: b, Operation: bundle.NewOperation(&plan, r.Actions(&plan))}
	p, drifts, err := r.findDrift(ctx, s, task)
	if err != nil {
		return err
	}

	mended, lasting := map[string]bool{}, false
	for _, drift := range drifts {
		switch {
		case !drift.differs():
		case drift.step.Index < len(byUpdate):
			mended[drift.object] = true
		case !mended[drift.object] || drift.fault != nil:
			lasting = true
			r.say(engine.EventWarning, "%s; update cannot mend that, but `planrun up --init` can", drift)
		}
	}
	if !unchanged || len(mended) > 0 {
		return nil
	}
	if due, err := r.hasOtherWork(ctx, p, b); due || err != nil {
		return err
	}
	if lasting {
		return skipped{reason: "drifted in a way that update cannot mend", differs: r.DryRun}
	}
	if r.uncheckedDrift(drifts) || !known {
		return skipped{reason: "no differences in what could be checked"}
	}
	return skipped{reason: "up to date"}
}

// hasOtherWork looks for a restart that is due, or something to prune. If there
// is neither, it reports the leftovers that stay.
func (r *run) hasOtherWork(ctx context.Context, p *pass.Preview, b *bundle.Bundle) (bool, error) {
	if err := p.RefuseLosses(ctx); err != nil {
		return false, err
	}
	due, err := p.Rollouts.RestartIsDue(ctx, b.Task(bundle.Update).Operation)
	if err = p.Excuse(ctx, "whether a restart is due", err); due || err != nil || !b.Complete() {
		return due, err
	}
	leftovers, err := p.Deleter.Leftovers(ctx)
	if err != nil || slices.ContainsFunc(leftovers, func(change engine.Change) bool { return change.Verb.Differs() }) {
		return true, err
	}
	r.leftovers(leftovers)
	return false, nil
}

// unlessPending passes over a dry run's refusal that may rest on what an earlier
// service would have done: brought a kind or a namespace, or left one.
func (r *run) unlessPending(err error) error {
	until, excusable := "up", kube.IsUnknownKind(err) || apierrors.IsNotFound(err)
	if !r.converging {
		refusal, refused := errors.AsType[*guard.Refusal](err)
		until, excusable = "down", refused && refusal.Reason == guard.HoldsOthers
	}
	if r.pending == "" || !excusable || r.Save != nil {
		return err
	}
	return skipped{reason: fmt.Sprintf("would run %s, which cannot be checked until %s is %s", r.result.Operation, r.pending, until), differs: true}
}
