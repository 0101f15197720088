package actions

import (
	"context"
	"errors"
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/instance"
	"github.com/planrun/planrun/internal/kube"
)

type protectParams struct {
	Claim string `json:"pvc"`
}

func protectAction() engine.Action {
	return kubeAction[protectParams]{
		file: hasNoFile,
		check: func(_ *engine.Step, params protectParams) error {
			if params.Claim == "" {
				return errors.New("it needs params.pvc")
			}
			return nil
		},
		do: protectVolume,
	}
}

func protectVolume(ctx context.Context, s *instance.Session, call *engine.Call, params protectParams) ([]engine.Change, error) {
	ref := kube.Claims.Ref(s.Namespace, params.Claim)
	unchecked := []engine.Change{{Object: ref.String(), Verb: engine.Updated, Note: instance.Unchecked + ": an earlier step provides it"}}
	if _, unresolved := call.Params["pvc"].(engine.OutputRef); unresolved {
		return unchecked, nil
	}
	claim, err := s.LiveOne(ctx, ref)
	if err != nil {
		return nil, err
	}
	if claim == nil {
		makesIt := func(object *instance.Object) bool {
			_, _, made := instance.ClaimOf(object.Manifest, ref.Name)
			return made || object.ID == ref.ID || object.Resource.IsCustom()
		}
		if !s.Preceded(call.Step, makesIt) {
			return nil, fmt.Errorf("%s does not exist, and no earlier step creates it", ref.ID)
		}
		if s.Previewing() {
			return unchecked, nil
		}
		// A controller makes it, a moment after its StatefulSet or custom resource.
		err := s.Client.WaitUntil(ctx, []kube.Ref{ref}, func(_ kube.Ref, live *kube.Object) (bool, string) {
			claim = live
			return live != nil, ref.String() + " to exist"
		})
		if err != nil {
			return nil, err
		}
	}
	return s.Protect(ctx, claim)
}
