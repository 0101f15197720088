package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/kube"
)

var errNoCluster = errors.New("this action needs a cluster; run its plan with planrun.Apply or actions.OnCluster")

// A stepRun is one step in one pass over a plan.
type stepRun struct {
	*pass.Pass
	step *bundle.Step
	call *engine.Call
}

// stepRunOf finds a call's pass. It takes the effects from the action that is at
// work, since one that wraps it may not have declared them.
func stepRunOf(call *engine.Call, effects engine.Effects) (stepRun, error) {
	p, onCluster := call.Target.(*pass.Pass)
	if !onCluster {
		return stepRun{}, errNoCluster
	}
	step := *p.Task.Step(call.Step)
	if step.Objects != effects.Objects {
		step.Manifests = bundle.ManifestsIn(effects.Objects, p.Task.Namespace)
	}
	step.Step, step.Effects = call.Step, effects
	return stepRun{Pass: p, step: &step, call: call}, nil
}

func anyObject(kube.ID) bool { return true }

// objects returns those of the step's objects that match.
func (s stepRun) objects(ctx context.Context, matches func(kube.ID) bool) ([]*apply.Object, error) {
	objects, err := s.Resolver.Objects(ctx, s.step)
	return apply.Only(objects, matches), err
}

func (s stepRun) apply(ctx context.Context, object *apply.Object, live *kube.Object) (engine.Change, error) {
	return s.Applier.Apply(ctx, s.step, object, live)
}

// earlier returns the steps that run before this one.
func (s stepRun) earlier() []*bundle.Step { return s.Task.Steps[:s.step.Index] }

// eachExisting does the work on objects that another step, or another run, has made.
func (s stepRun) eachExisting(ctx context.Context, objects []*apply.Object, verb engine.Verb, work pass.Work) ([]engine.Change, error) {
	return s.Each(ctx, objects, func(ctx context.Context, object *apply.Object, live *kube.Object) (engine.Change, error) {
		switch pending := s.Pending(s.step); {
		case live != nil:
		case len(pending) > 0 && s.Task.CreatedBefore(object.ID, s.step.Index), bundle.AnyOpaque(pending):
			return engine.Unchecked("", verb, "an earlier step creates it"), nil
		case !s.isDeletedLater(object.ID):
			return engine.Change{}, fmt.Errorf("%s does not exist; is %s installed?", object.ID, s.Task.Instance)
		case verb == engine.Ran && s.State.Record.Installed:
			// An exec may be the last backup, so it is passed over only if nothing is installed.
			return engine.Change{}, fmt.Errorf("%s has gone, so the command cannot run: bring it back with init, or take this step out of the plan", object.ID)
		default:
			return engine.Change{Verb: engine.Absent}, nil
		}
		if err := s.Journal.Inventory.RefuseOthers(live); err != nil {
			return engine.Change{}, err
		}
		return work(ctx, object, live)
	})
}

// isDeletedLater reports whether a later step deletes an object that no earlier
// one creates. If it is absent, an earlier attempt has got that far.
func (s stepRun) isDeletedLater(id kube.ID) bool {
	return !s.Task.CreatedBefore(id, s.step.Index) && s.Task.DeletesFrom(id, s.step.Index+1)
}

// changesWorkloads selects the steps after which their objects may not be ready. A Job's step waits for it itself.
func changesWorkloads(step *bundle.Step) bool {
	return step.Creates && !step.Opaque || step.Restarts || step.Scales
}

// isChangedEarlier reports whether an earlier step applies, restarts or scales an object.
func (s stepRun) isChangedEarlier(id kube.ID) bool {
	return slices.ContainsFunc(s.Task.StepsFor(id), func(step *bundle.Step) bool { return step.Index < s.step.Index && changesWorkloads(step) })
}

// mayCreateClaim reports whether one of the steps, or a controller that it sets to work, may create a claim.
func mayCreateClaim(steps []*bundle.Step, claim kube.ID) bool {
	return bundle.AnyOpaque(steps) || bundle.AnyCreates(steps, func(m bundle.Manifest) bool {
		return m.ID == claim || volumes.Makes(m.Object, claim.Name) || (kube.Resource{Group: m.Group}).IsCustom()
	})
}
