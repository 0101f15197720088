package purge

import (
	"context"
	"errors"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
)

// Task returns the purge of what is left of an instance, with the actions that its steps name.
func Task(ctx context.Context, s *pass.State) (bundle.Task, engine.Actions, error) {
	found, err := find(ctx, s)
	if err != nil {
		return bundle.Task{}, nil, err
	}
	var objects, data, keys, containers []kube.Ref
	b := &bundle.Bundle{Instance: s.Instance}
	for _, ref := range found.owned {
		// As these are declared, one that loses the instance's mark meanwhile is kept.
		b.OtherObjects = append(b.OtherObjects, ref.ID)
		switch {
		case ref.Is(kube.Claims, kube.Volumes):
			data = append(data, ref)
		case ref.Is(kube.Secrets) && s.IsKeySecret(ref.Name):
			keys = append(keys, ref)
		case ref.Is(kube.CRDs, kube.Namespaces):
			containers = append(containers, ref)
		default:
			objects = append(objects, ref)
		}
	}

	plan, actions := &engine.Plan{Name: s.Name, Namespace: s.Namespace, Operation: bundle.Purge}, engine.Actions{}
	add := func(name string, refs []kube.Ref, do action, needed bool) {
		step := engine.Step{Action: "purge-" + name}
		if len(refs) > 0 {
			step.File = &engine.File{}
		}
		for _, ref := range refs {
			step.File.Documents = append(step.File.Documents, engine.Document{Content: ref.New().Object})
		}
		if needed || len(refs) > 0 {
			plan.Steps, actions[step.Action] = append(plan.Steps, step), do
		}
	}
	add("objects", objects, deleteAll, false)
	add("data", slices.Concat(data, found.setClaims), deleteData(found.volumes), len(found.volumes) > 0)
	add("keys", keys, deleteAll, false)
	add("definitions", containers, deleteUnlessShared, false)
	add("state", nil, deleteState, true)
	b.Operations = []*bundle.Operation{bundle.NewOperation(plan, actions)}
	b.Operations[0].Purges = true
	return b.Task(bundle.Purge), actions, nil
}

// An action deletes a step's objects. It is its own preview, as a preview's writes are dry runs.
type action func(ctx context.Context, p *pass.Pass, objects []*apply.Object) ([]engine.Change, error)

func (action) Check(*engine.Step) error { return nil }

func (action) Effects(_ *engine.Plan, step *engine.Step) engine.Effects {
	return engine.Effects{Objects: step.File, Deletes: true}
}

func (a action) Preview(ctx context.Context, call *engine.Call) ([]engine.Change, error) {
	p := call.Target.(*pass.Pass)
	return a(ctx, p, p.Resolver.Resolved(p.Task.Step(call.Step)))
}

func (a action) Run(ctx context.Context, call *engine.Call) (engine.Result, error) {
	changes, err := a.Preview(ctx, call)
	for _, change := range changes {
		call.Changed(change)
	}
	return engine.Result{}, err
}

func deleteAll(ctx context.Context, p *pass.Pass, objects []*apply.Object) ([]engine.Change, error) {
	return p.Deleter.All(ctx, objects, p.Deleter.ByStep)
}

// deleteUnlessShared is for CRDs and namespaces, which others may have come to use.
func deleteUnlessShared(ctx context.Context, p *pass.Pass, objects []*apply.Object) ([]engine.Change, error) {
	return p.Deleter.All(ctx, objects, func(ctx context.Context, object *apply.Object, live *kube.Object) (engine.Change, error) {
		return keptIfRefused(p.Deleter.ByStep(ctx, object, live))
	})
}

func keptIfRefused(change engine.Change, err error) (engine.Change, error) {
	if refusal, refused := errors.AsType[*guard.Refusal](err); refused {
		return engine.Change{Verb: engine.Kept, Note: refusal.Detail}, nil
	}
	return change, err
}
