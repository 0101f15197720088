package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
	"github.com/planrun/planrun/internal/text"
)

func drainAction() engine.Action { return nodeAction[onNode]{do: drain} }

func drain(ctx context.Context, client *kube.Client, call *engine.Call, params onNode) (engine.Result, error) {
	if live, err := client.Get(ctx, params.ref()); live == nil {
		return engine.Result{Skipped: true, Summary: "there is no such Node"}, err
	}
	evicted, err := node.Drain(ctx, client, call, params.Node)
	return engine.Result{Summary: text.Count(evicted, "pod") + " evicted"}, err
}
