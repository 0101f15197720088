package operation

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/instance"
	"github.com/planrun/planrun/internal/kube"
)

// UpOperation names a run of [Operator.Converge] until it has chosen what to do.
const UpOperation = "up"

// A needless ends a run that has found nothing to do, before its preflight.
type needless struct {
	reason string
	result error // what the run returns instead
}

func (n needless) Error() string { return n.reason }

// A Convergence is the terms of [Operator.Converge].
type Convergence struct {
	// Init runs init even if the instance is installed.
	Init bool
	// Pending names, in a dry run, a service that would have changed first.
	Pending string
}

// Converge runs init if the instance is not installed, update if its inputs have
// changed or it has drifted, and otherwise nothing. The declaration must have both.
func (o Operator) Converge(ctx context.Context, declaration instance.Declaration, terms Convergence) error {
	r := o.start(declaration.Plan.Namespace, declaration.Plan.Name, UpOperation, nil)
	r.converging, r.pending = true, terms.Pending
	r.declare = func(ctx context.Context, site *instance.Site) (instance.Declaration, error) {
		last := site.Record.LastDeploy()
		halfDone := last != nil && last.Status != engine.Done && (last.Operation == "init" || last.Operation == "delete")
		if !site.Record.Installed || halfDone || terms.Init {
			return declaration.Of("init"), nil
		}
		return declaration.Of("update"), r.needsUpdate(ctx, declaration)
	}
	return r.perform(ctx)
}

// needsUpdate returns a [needless] if update has nothing to do. Either way, it
// warns of what update would leave as it is.
func (r *run) needsUpdate(ctx context.Context, declaration instance.Declaration) error {
	found, err := r.findDrift(ctx, declaration)
	if err != nil {
		return err
	}
	for _, lasting := range found.lasting {
		r.say(engine.EventWarning, "%s; update cannot mend that, but `planrun up --init` can", lasting)
	}
	if found.mendable || !r.site.HasDeployed(declaration.Inputs) {
		return nil
	}
	r.reportLeftovers(found.leftovers)
	if len(found.lasting) == 0 {
		return needless{reason: "up to date"}
	}
	drifted := needless{reason: "drifted in a way that update cannot mend"}
	if r.DryRun {
		drifted.result = ErrDiffers
	}
	return drifted
}

// excuse passes over a dry run's refusal that may rest on what an earlier service
// would have done: brought a kind or a namespace, or left one.
func (r *run) excuse(err error) error {
	until, excusable := "up", kube.IsUnknownKind(err) || apierrors.IsNotFound(err)
	if !r.converging {
		refusal, guarded := errors.AsType[*instance.GuardError](err)
		until, excusable = "down", guarded && refusal.IsForOthers()
	}
	if r.pending == "" || !excusable {
		return err
	}
	return needless{reason: fmt.Sprintf("would run %s, which cannot be checked until %s is %s", r.operation, r.pending, until), result: ErrDiffers}
}

// Retire runs delete, unless nothing of the instance is installed: the steps of a
// delete, such as a last backup, may need the service that they remove. What an
// earlier delete left over can still be pruned. pending is as in [Convergence].
func (o Operator) Retire(ctx context.Context, declaration instance.Declaration, pending string) error {
	plan := declaration.Plan
	r := o.start(plan.Namespace, plan.Name, plan.Operation, func(ctx context.Context, site *instance.Site) (instance.Declaration, error) {
		switch {
		case site.IsPresent():
			return declaration, nil
		case o.Prune && len(site.Record.Leftovers) > 0:
			return declaration.WithoutSteps(), nil
		case site.Record.Last() == nil:
			// The record may be lost, or have gone with the namespace halfway through.
			s, err := instance.Open(ctx, site, declaration, instance.Options{}, o.Mask)
			if err != nil {
				return declaration, err
			}
			if remains, err := s.HasRemains(ctx); remains || err != nil {
				return declaration, err
			}
		}
		return declaration, needless{reason: "not installed"}
	})
	r.pending = pending
	return r.perform(ctx)
}

// IsPresent reports whether an instance is installed, wholly or in part.
func (o Operator) IsPresent(ctx context.Context, namespace, name string) (present bool, err error) {
	err = o.bounded(ctx, func(ctx context.Context) error {
		site, err := instance.Survey(ctx, o.Client, namespace, name)
		present = err == nil && site.IsPresent()
		return err
	})
	return present, err
}
