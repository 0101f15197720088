package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

// storeGenerated keeps what a chart has generated, which its file holds as a Secret.
// Only a chart's source makes such a step.
type storeGenerated struct{ kubeAction[noParams] }

func storeGeneratedAction() engine.Action {
	return storeGenerated{kubeAction[noParams]{
		effects: func(plan *engine.Plan, _ noParams) engine.Effects {
			return engine.Effects{Secret: bundle.Instance{Name: plan.Name}.GeneratedSecret()}
		},
		do: func(ctx context.Context, s stepRun, _ noParams) ([]engine.Change, error) {
			changes, err := s.EnsureSecret(ctx, s.step, func(map[string][]byte) (map[string][]byte, error) {
				return kube.SecretData(s.step.Manifests[0].Object), nil
			})
			for i := range changes {
				if !changes[i].Unchecked {
					changes[i].Note = "" // the keys are digests
				}
			}
			return changes, err
		},
	}}
}

// Effects declares no objects: the Secret is guarded as a key, and is no part of a revision.
func (a storeGenerated) Effects(plan *engine.Plan, _ *engine.Step) engine.Effects {
	return a.effects(plan, noParams{})
}
