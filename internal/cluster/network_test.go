package cluster_test

import (
	"strings"
	"testing"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// Only the lab has a pod network to probe. Here a Node claims a runtime, and cannot pull the toy's image.
func TestTheNetworkIsCheckedAfterAChangeUntilItPassesOrIsTurnedOff(t *testing.T) {
	f := newFixture(t, 2)
	f.declare("pools.web.replicas = 1")
	f.apply()
	runtime := map[string]any{"status": map[string]any{"nodeInfo": map[string]any{"containerRuntimeVersion": "toy://1"}}}
	_, err := f.kube.Merge(t.Context(), kube.Nodes.Ref("", f.name+"-web-2"), runtime, kube.Write{Subresource: "status"})
	f.must(err)
	f.must(f.tryApplyBriefly())

	const changed = `pools.web = { replicas = 1, labels.tier = "new" },`
	f.declare(changed)
	f.wantError(f.tryApplyBriefly(), f.name+"-web-2 is Ready, but pods do not start on it", "network_check = false")
	if pods, err := f.kube.List(t.Context(), kube.Pods, "kube-system", "planrun/network-check="+f.name); err != nil || len(pods) > 0 {
		t.Errorf("%d pods are left: %v", len(pods), err)
	}
	if status := f.status(); status.Steps > 0 || !strings.Contains(status.Trouble, "has not passed its check") {
		t.Errorf("got %+v", status)
	}
	f.wantError(f.applyUntil(func(event engine.Event) bool { return event.Operation == "network-check" }), "context canceled")

	f.declare(changed + "network_check = false")
	f.apply()
	f.wantLog("found control-plane-1", "join web-2")
}
