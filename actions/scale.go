package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/kube"
)

type scaleParams struct {
	Replicas *int64 `json:"replicas"`
}

func scaleAction() engine.Action {
	return kubeAction[scaleParams]{
		effects: always[scaleParams](engine.Effects{Scales: true}),
		check: func(_ *engine.Step, params scaleParams) error {
			if params.Replicas == nil || *params.Replicas < 0 {
				return errors.New("it needs params.replicas, 0 or more")
			}
			return nil
		},
		do: scale,
	}
}

func scale(ctx context.Context, s stepRun, params scaleParams) ([]engine.Change, error) {
	objects, err := s.objects(ctx, anyObject)
	if err != nil {
		return nil, err
	}
	workloads := slices.DeleteFunc(objects, func(o *apply.Object) bool {
		return !o.Is(kube.Deployments, kube.StatefulSets, kube.ReplicaSets) && kube.Field[any](o.Manifest, "spec", "replicas") == nil
	})
	return s.eachExisting(ctx, workloads, engine.Scaled, func(ctx context.Context, workload *apply.Object, live *kube.Object) (engine.Change, error) {
		from := kube.Field[int64](live, "spec", "replicas")
		if from == *params.Replicas {
			return engine.Change{Verb: engine.Unchanged}, nil
		}
		if err := s.Guard.CheckScale(ctx, kube.With(live, *params.Replicas, "spec", "replicas"), live); err != nil {
			return engine.Change{}, err
		}
		patch := map[string]any{
			"metadata": map[string]any{"annotations": map[string]any{apply.ScaledFrom: strconv.FormatInt(from, 10)}},
			"spec":     map[string]any{"replicas": *params.Replicas},
		}
		// Through the scale subresource, a count of zero would have no manager.
		_, err := s.Writer.Merge(ctx, workload.Ref, patch, apply.ScaleManager)
		return engine.Change{Verb: engine.Scaled, Note: fmt.Sprintf("from %d to %d", from, *params.Replicas)}, err
	})
}
