package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
)

type labelNodeParams struct {
	onNode
	node.Metadata
}

func labelNodeAction() engine.Action {
	return nodeAction[labelNodeParams]{check: labelNodeParams.Check, do: labelNode, preview: previewLabels}
}

func previewLabels(_ context.Context, _ *kube.Client, call *engine.Call, params labelNodeParams, live *kube.Object) ([]engine.Change, error) {
	return []engine.Change{previewEdit(call, live, params.Apply)}, nil
}

// labelNode waits for the Node, so that a new one gets its taints before it is Ready.
func labelNode(ctx context.Context, client *kube.Client, call *engine.Call, params labelNodeParams) (engine.Result, error) {
	err := client.WaitUntil(ctx, []kube.Ref{params.ref()}, func(ref kube.Ref, object *kube.Object) (bool, string) {
		return object != nil, ref.String() + " to register"
	})
	if err != nil {
		return engine.Result{}, err
	}
	verb, err := node.Edit(ctx, client, params.Node, params.Apply)
	return editedNode(call, params.ref(), verb, err)
}
