package actions

import (
	"context"
	"errors"
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

type protectParams struct {
	Claim string `json:"pvc"`
}

func protectAction() engine.Action {
	return kubeAction[protectParams]{
		file:    hasNoFile,
		effects: func(_ *engine.Plan, params protectParams) engine.Effects { return engine.Effects{Claim: params.Claim} },
		check: func(_ *engine.Step, params protectParams) error {
			if params.Claim == "" {
				return errors.New("it needs params.pvc")
			}
			return nil
		},
		do: protectVolume,
	}
}

func protectVolume(ctx context.Context, s stepRun, params protectParams) ([]engine.Change, error) {
	ref := kube.Claims.Ref(s.Task.Namespace, params.Claim)
	unchecked := []engine.Change{engine.Unchecked(ref.String(), engine.Updated, "an earlier step provides it")}
	if _, unresolved := s.call.Params["pvc"].(engine.OutputRef); unresolved {
		return unchecked, nil
	}
	claim, err := s.Live.Get(ctx, ref)
	switch {
	case err != nil || claim != nil:
	case mayCreateClaim(s.Pending(s.step), ref.ID):
		return unchecked, nil
	case mayCreateClaim(s.earlier(), ref.ID):
		// A controller makes it, a moment after its StatefulSet or custom resource.
		err = s.Client.WaitUntil(ctx, []kube.Ref{ref}, func(_ kube.Ref, live *kube.Object) (bool, string) {
			claim = live
			return live != nil, ref.String() + " to exist"
		})
	default:
		err = fmt.Errorf("%s does not exist, and no earlier step creates it", ref.ID)
	}
	if err != nil {
		return nil, err
	}
	return s.Volumes.Protect(ctx, claim)
}
