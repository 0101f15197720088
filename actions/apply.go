package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/instance"
	"github.com/planrun/planrun/internal/kube"
)

func applyAction() engine.Action {
	return kubeAction[noParams]{
		do: func(ctx context.Context, s *instance.Session, call *engine.Call, _ noParams) ([]engine.Change, error) {
			return inOrder(ctx, s, call.Step, func(ctx context.Context, object *instance.Object, live *kube.Object) (engine.Change, error) {
				return s.Apply(ctx, call.Step, object, live)
			})
		},
	}
}

func isFoundation(object *instance.Object) bool { return object.Is(kube.Namespaces, kube.CRDs) }

// inOrder does the work for a file's namespaces and CRDs, and once the cluster
// serves those, for the rest.
func inOrder(ctx context.Context, s *instance.Session, step *engine.Step, work instance.Work) ([]engine.Change, error) {
	foundations, err := objectsOf(ctx, s, step, isFoundation)
	if err != nil {
		return nil, err
	}
	changes, err := s.Each(ctx, foundations, work)
	if err != nil {
		return changes, err
	}
	if err := awaitCRDs(ctx, s, only(foundations, func(o *instance.Object) bool { return o.Is(kube.CRDs) })); err != nil {
		return changes, err
	}
	rest, err := objectsOf(ctx, s, step, func(o *instance.Object) bool { return !isFoundation(o) })
	if err != nil {
		return changes, err
	}
	more, err := s.Each(ctx, rest, work)
	return append(changes, more...), err
}

func awaitCRDs(ctx context.Context, s *instance.Session, crds []*instance.Object) error {
	if s.Previewing() || len(crds) == 0 {
		return nil
	}
	if err := await(ctx, s, health.Waiter{}, instance.Refs(crds)); err != nil {
		return err
	}
	for _, crd := range crds {
		if err := s.Client.WaitForDiscovery(ctx, crd.Manifest); err != nil {
			return err
		}
	}
	return nil
}
