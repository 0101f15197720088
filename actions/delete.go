package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
)

func deleteAction() engine.Action {
	return kubeAction[noParams]{effects: always[noParams](engine.Effects{Deletes: true}), do: deleteObjects}
}

func deleteObjects(ctx context.Context, s stepRun, _ noParams) ([]engine.Change, error) {
	objects, err := s.objects(ctx, anyObject)
	for i := 0; i < len(objects) && err == nil; i++ {
		// An object is not gone just because the API version in its manifest is.
		if objects[i].UnknownKind != nil {
			objects[i], err = s.Resolver.ByID(ctx, objects[i].ID)
		}
	}
	if err != nil {
		return nil, err
	}
	return s.Deleter.All(ctx, objects, s.Deleter.ByStep)
}
