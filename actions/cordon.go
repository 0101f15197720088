package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
)

type cordonParams struct {
	onNode
	Undo bool `json:"undo"`
}

func cordonAction() engine.Action {
	return nodeAction[cordonParams]{do: cordon, preview: previewCordon}
}

func previewCordon(_ context.Context, _ *kube.Client, call *engine.Call, params cordonParams, live *kube.Object) ([]engine.Change, error) {
	return []engine.Change{previewEdit(call, live, node.Unschedulable(!params.Undo))}, nil
}

func cordon(ctx context.Context, client *kube.Client, call *engine.Call, params cordonParams) (engine.Result, error) {
	verb, err := node.Cordon(ctx, client, params.Node, !params.Undo)
	return editedNode(call, params.ref(), verb, err)
}
