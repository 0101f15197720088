package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
)

func applyAction() engine.Action {
	return kubeAction[noParams]{effects: always[noParams](engine.Effects{Creates: true}), do: applyObjects}
}

func applyObjects(ctx context.Context, s stepRun, _ noParams) ([]engine.Change, error) {
	return s.Applier.All(ctx, s.step, s.apply)
}
