package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
	"github.com/planrun/planrun/internal/text"
)

func drainAction() engine.Action { return nodeAction[onNode]{do: drain, preview: previewDrain} }

func previewDrain(ctx context.Context, client *kube.Client, call *engine.Call, params onNode, live *kube.Object) ([]engine.Change, error) {
	changes := []engine.Change{previewEdit(call, live, node.Unschedulable(true))}
	pods, err := node.Evictable(ctx, client, call, params.Node)
	if err != nil { // an earlier step may remove the pod that is in the way
		return append(changes, engine.Unchecked(params.ref().String(), engine.Ran, err.Error())), nil
	}
	for _, pod := range pods {
		changes = append(changes, engine.Change{Object: pod.String(), Verb: engine.Deleted, Note: "evicted from " + pod.Namespace})
	}
	return changes, nil
}

func drain(ctx context.Context, client *kube.Client, call *engine.Call, params onNode) (engine.Result, error) {
	if live, err := client.Get(ctx, params.ref()); live == nil {
		return engine.Result{Skipped: true, Summary: "there is no such Node"}, err
	}
	evicted, err := node.Drain(ctx, client, call, params.Node)
	return engine.Result{Summary: text.Count(evicted, "pod") + " evicted"}, err
}
