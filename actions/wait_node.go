package actions

import (
	"context"
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
)

type waitNodeParams struct {
	onNode
	Version    string `json:"version"`
	ProviderID string `json:"provider_id"`
}

func waitNodeAction() engine.Action { return nodeAction[waitNodeParams]{do: waitNode} }

func waitNode(ctx context.Context, client *kube.Client, _ *engine.Call, params waitNodeParams) (engine.Result, error) {
	err := client.WaitUntil(ctx, []kube.Ref{params.ref()}, func(ref kube.Ref, object *kube.Object) (bool, string) {
		switch live := node.StatusOf(object); {
		case object == nil:
			return false, fmt.Sprintf("%s to register", ref.ID)
		case params.ProviderID != "" && live.ProviderID != params.ProviderID:
			return false, fmt.Sprintf("%s to have the provider ID %s, not %q", ref.ID, params.ProviderID, live.ProviderID)
		case params.Version != "" && live.Version != params.Version:
			return false, fmt.Sprintf("%s to run %s, not %s", ref.ID, params.Version, live.Version)
		default:
			return live.Ready, fmt.Sprintf("%s to be Ready: %s", ref.ID, live.NotReadyReason)
		}
	})
	return engine.Result{Summary: params.Node + " is Ready"}, err
}
