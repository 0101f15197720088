package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/revision"
)

// A PreflightError is what a preview found would stop a run. None of the steps has run.
type PreflightError struct {
	Err error
	// outcome says what became of the cluster.
	outcome string
}

func (e *PreflightError) Error() string {
	return fmt.Sprintf("%v\nthe preflight stopped %s", e.Err, e.outcome)
}
func (e *PreflightError) Unwrap() error { return e.Err }

// preflightUnlessLocked puts the preflight off while another run is changing what it would see.
func (r *run) preflightUnlessLocked(ctx context.Context) error {
	if r.stale = r.state.Holder != "" && !r.state.NamespaceGone(); r.stale {
		return nil
	}
	return r.preflight(ctx)
}

func (r *run) preflightAgainIfStale(ctx context.Context) error {
	if !r.stale {
		return nil
	}
	return inOrder(ctx, r.readState, r.preflight)
}

// preflight chooses the task, and has the server try every step without effect.
func (r *run) preflight(ctx context.Context) error {
	r.ownerOnly = nil
	err := r.bounded(ctx, r.chooseTask)
	if skip, idle := errors.AsType[skipped](err); idle && r.converging && !r.DryRun && r.ownerIsOutdated() {
		r.ownerOnly = &skip
		return nil
	}
	if err != nil {
		return err
	}
	var loading sync.WaitGroup
	defer loading.Wait()
	if r.Checkout != nil && !r.DryRun {
		go r.Checkout() // git answers while the server does
	}
	if r.task.Installs() && !r.DryRun {
		// The end of the run needs to know, and here it costs no time.
		options := r.Options // a copy, as NoResume may be set meanwhile
		loading.Go(func() {
			_ = options.bounded(ctx, func(ctx context.Context) error { revision.IsIntact(ctx, r.state); return nil })
		})
	}
	err = r.preview(ctx)
	if err == nil && r.changes != nil && r.changes.Outdated {
		r.NoResume = true
		err = r.preview(ctx)
	}
	return r.refusal(ctx, err)
}

func (r *run) chooseTask(ctx context.Context) (err error) {
	if err := r.checkOwner(); err != nil {
		return err
	}
	if r.task, err = r.choose(ctx, r.state); err != nil {
		return err
	}
	r.setOperation(r.task.Plan.Operation)
	mayStart := r.task.Plan.Operation == bundle.Init || r.task.Uninstalls() || r.task.Creator(r.instance.NamespaceRef().ID) != nil
	if r.state.NamespaceMissing && !mayStart && len(r.task.Plan.Steps) > 0 {
		return fmt.Errorf("%s is not installed: the namespace %s does not exist; run init first", r.instance, r.instance.Namespace)
	}
	return nil
}

// preview sets the run's changes. With NoPreflight it only looks for lost data and keys.
func (r *run) preview(ctx context.Context) error {
	purpose := pass.Preflight
	if r.DryRun {
		purpose = pass.Diff
	}
	p, err := r.newPreview(ctx, r.state, r.task, purpose)
	if err != nil {
		return err
	}
	p.SSH = r.hosts
	if r.DryRun || !r.NoPreflight {
		if r.changes, err = p.Steps(ctx, r.runner()); err != nil {
			return err
		}
	}
	return r.bounded(ctx, func(ctx context.Context) (err error) {
		if r.changes != nil && r.checksLeftovers() && (r.Prune || r.DryRun) {
			if r.changes.Leftovers, err = p.Deleter.Leftovers(ctx); err != nil {
				return err
			}
		}
		if r.task.Uninstalls() || r.instead != nil {
			return nil
		}
		return p.RefuseLosses(ctx)
	})
}

func (d Deployer) newPreview(ctx context.Context, s *pass.State, task bundle.Task, purpose pass.Purpose) (p *pass.Preview, err error) {
	err = d.bounded(ctx, func(ctx context.Context) (err error) {
		p, err = pass.NewPreview(ctx, s, task, d.Options.Options, purpose)
		return err
	})
	return p, err
}

func (r *run) refusal(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || r.rollingBack {
		return pass.Summarize(err)
	}
	outcome := "the run; nothing was changed"
	switch {
	case r.createdNamespace:
		outcome = "the run; only the namespace was created"
	case r.Service != "":
		outcome = "this service before its first step"
	}
	return &PreflightError{Err: r.Mask.Error(pass.Summarize(err)), outcome: outcome}
}

// showChanges is all of a dry run.
func (r *run) showChanges(ctx context.Context) error {
	if r.state.NamespaceTerminating && r.result.Operation != bundle.Delete {
		if r.Save != nil {
			return fmt.Errorf("the namespace %s is being deleted; save the plan once it has gone", r.instance.Namespace)
		}
		r.say(engine.EventNote, "the namespace %s is being deleted; the run would wait for that, and start afresh", r.instance.Namespace)
		r.state = r.state.WithNewNamespace(nil)
	}
	if err := r.preflight(ctx); err != nil {
		return r.unlessPending(err)
	}
	r.warnOfDroppedValues()
	r.changeSet(r.changes, r.ForceConflicts)
	if r.converging && !r.result.Differs {
		r.result.Differs, r.result.Message = true, "would run, though no object would change"
	}
	return nil
}

func (r *run) warnOfDroppedValues() {
	record := r.state.Record
	if !r.Prune && !r.task.Installs() || r.task.Restores != 0 || !record.Installed {
		return
	}
	dropped := slices.DeleteFunc(slices.Clone(record.UserValues), func(then string) bool {
		return then == "namespace" || then == "name" || slices.ContainsFunc(r.task.UserValues, func(now string) bool {
			return strings.HasPrefix(now+".", then+".") || strings.HasPrefix(then+".", now+".")
		})
	})
	if len(dropped) > 0 {
		r.say(engine.EventWarning, "the last run set %s, and this one does not: values are not remembered, so the default applies",
			strings.Join(dropped, ", "))
	}
}
