package cluster_test

import (
	"context"
	"net/http"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/tumblebug/tumblebugtest"
)

func served(t *testing.T, hosts int, fields string) *front {
	f := newFixture(t, hosts)
	f.declare(fields)
	f.must(f.tryApply(t.Context()))
	f.wantLog()
	return f.serve()
}

func (f *fixture) node(machine string) *kube.Object {
	object, err := f.kube.Get(f.t.Context(), kube.Nodes.Ref("", f.name+"-"+machine))
	f.must(err)
	return object
}

func (f *fixture) wantPlan(want string) {
	f.t.Helper()
	plan, err := f.open().Plan(f.t.Context())
	if f.must(err); plan.String() != want {
		f.t.Fatalf("got the plan\n%swant\n%s", plan, want)
	}
}

func TestAddingANodeAppliesNoEditOfTheFileAndALaterApplyKeepsIt(t *testing.T) {
	f := served(t, 3, "pools.web.replicas = 1")
	f.declare(`version = "v1.34.0", values.flavour = "new", control_plane.labels.a = "b"`)
	f.wantListed(f.post(oneWorker), "control-plane-1 Running, web-2 Running, added-1-3 Running +")
	f.wantLog("", "", "join added-1-3")
	// The digests cover the version and the flavour.
	_, old, _ := strings.Cut(kube.Annotation(f.node("web-2"), "planrun/applied"), `"format":1`)
	if got := kube.Annotation(f.node("added-1-3"), "planrun/applied"); !strings.HasPrefix(got, `{"format":2`+strings.TrimSuffix(old, "}")) {
		t.Errorf("the new Node has %s, and the old one %s", got, old)
	}
	f.want(http.StatusBadRequest, "in the cluster's file", f.delete("web-2"))
	f.want(http.StatusConflict, "needs 1 more free host", f.post(oneWorker))
	f.must(os.Remove(f.stateFile("applied.json")))
	f.want(http.StatusConflict, "configured with other values", f.post(oneWorker))

	f.must(f.tryApply(t.Context()))
	f.wantLog("update control-plane-1", "delete web-2", "update added-1-3")
	if m := f.status().Machines; len(m) != 2 || m[0].Added || !m[1].Added || m[1].Version != "v1.34.0" {
		t.Errorf("got %+v", m)
	}
}

func TestAddedNodesOutliveALostOrStaleState(t *testing.T) {
	const kept = "Added over HTTP: 2 machines in added-1 (default)\nNothing to change.\n"
	f := served(t, 3, "")
	before := f.keepState()
	const two = `{"worker": [{"count": 1}, {"count": 1}]}`
	const all = "control-plane-1 Running, added-1-2 Running +, added-1-3 Running +"
	f.wantListed(f.post(two, "Idempotency-Key", "k"), all)
	grown := f.keepState()
	before()
	f.wantPlan(kept)

	f.loseState()
	f.wantListed(f.get(f.nodes), all)
	f.wantListed(f.post(two, "Idempotency-Key", "k"), all)
	f.want(http.StatusUnprocessableEntity, "another request", f.post(oneWorker, "Idempotency-Key", "k"))

	f.loseState()
	f.must(f.kube.Delete(t.Context(), kube.ConfigMaps.Ref("kube-system", "planrun.cluster."+f.name), metav1.DeleteOptions{}))
	f.wantPlan(kept)

	f.want(http.StatusOK, "removed", f.delete("added-1-2"))
	f.want(http.StatusNotFound, "no node", f.delete("added-1-2"))
	f.stop()
	grown()
	f.must(f.tryApply(t.Context()))
	f.wantLog("", "join added-1-2, delete added-1-2", "join added-1-3")
}

func TestAChangeOutlastsItsClientAndItsServer(t *testing.T) {
	f := served(t, 3, "")
	client, hangUp := context.WithCancel(t.Context())
	done := f.sendHeld(1, "join", func() answer { return send(client, http.MethodPost, f.nodes, oneWorker) })
	hangUp()
	<-done
	f.wantListed(f.get(f.nodes), "control-plane-1 Running, added-1-2 Provisioned +")
	f.want(http.StatusConflict, "another change is running", f.post(oneWorker))
	f.wantError(f.tryApply(t.Context()), "another planrun is changing this cluster")
	f.remove(f.hosts[1], "hold-join")
	f.settled()

	done = f.sendHeld(2, "join", func() answer { return f.post(oneWorker) })
	f.stop()
	f.want(http.StatusServiceUnavailable, "stopping", <-done)
	f.remove(f.hosts[2], "hold-join")
	f.loseState()
	f = f.serve()
	f.until(func() bool { return strings.Count(f.hosts[2].Read("log"), "join") == 2 })
	f.settled()
	f.wantListed(f.get(f.nodes), "control-plane-1 Running, added-1-2 Running +, added-1-3 Running +")

	done = f.sendHeld(1, "delete", func() answer { return f.delete("added-1-2") })
	f.stop()
	<-done
	f.remove(f.hosts[1], "hold-delete")
	f.serve().settled()
	f.wantNodes("added-1-3", "control-plane-1")
}

func TestARequestThatFailsIsTakenBackWhole(t *testing.T) {
	f := served(t, 3, "")
	f.hosts[2].Write("fail-join", "")
	const two = `{"worker": [{"count": 2}]}`
	f.want(http.StatusInternalServerError, "told to fail", f.post(two, "Idempotency-Key", "k"))
	f.wantLog("", "join added-1-2, delete added-1-2", "join added-1-3, delete added-1-3")
	f.wantPlan("Nothing to change.\n")

	f.remove(f.hosts[2], "fail-join")
	f.wantListed(f.post(two, "Idempotency-Key", "k"), "control-plane-1 Running, added-1-4 Running +, added-1-5 Running +")
	f.protect("added-1-4")
	f.want(http.StatusConflict, "protected claim", f.delete("added-1-4"))
	f.wantPlan("Added over HTTP: 2 machines in added-1 (default)\nNothing to change.\n")
}

func TestServersAreAddedIfTheirNumberStaysOdd(t *testing.T) {
	f := served(t, 3, "")
	f.want(http.StatusBadRequest, "needs an odd number", f.post(`{"controlPlane": [{"count": 1}]}`))
	f.wantListed(f.post(`{"controlPlane": [{"count": 2}]}`), "control-plane-1 Running, control-plane-2 Running +, control-plane-3 Running +")
	f.loseState()
	f.wantPlan("Added over HTTP: 2 machines in control-plane\nNothing to change.\n")
	f.want(http.StatusBadRequest, "in the cluster's file", f.delete("control-plane-1"))
	f.hosts[0].Write("fail-backup", "")
	f.want(http.StatusInternalServerError, "told to fail", f.delete("control-plane-2"))
	f.remove(f.hosts[0], "fail-backup")
	f.want(http.StatusOK, "", f.delete("control-plane-2"))
	if saved := f.automaticBackups(); len(saved) != 1 {
		t.Errorf("the backups are %q", saved)
	}
	if status := f.status(); status.Steps == 0 {
		t.Errorf("two servers pass for a whole control plane: %+v", status)
	}
	f.want(http.StatusOK, "", f.delete("control-plane-3"))
	f.wantPlan("Nothing to change.\n")
}

func TestAWorkerIsAddedWhileTheFirstServersAPIIsDown(t *testing.T) {
	f := newFixture(t, 4)
	f.declare("control_plane.replicas = 3")
	f.must(f.tryApply(t.Context()))
	f.admin.Host = f.gate(f.admin.Host, func() bool { return false })
	f.writeKubeconfig(f.hosts[0])
	f.hosts[0].Write("installed", f.hosts[0].Read("admin.conf"))
	f.notReady("control-plane-1")

	ctx, cancel := context.WithTimeout(t.Context(), f.options.Timeout)
	defer cancel()
	f.must(f.open().Add(ctx, cluster.Request{Workers: []cluster.Set{{Count: 1}}}, func(topology.Plan) {}))
	f.wantNodes("added-1-4", "control-plane-1", "control-plane-2", "control-plane-3")
}

func TestASetNamesTheInstanceTypeOnACloud(t *testing.T) {
	cloud := newCloudFixture(t, 2)
	cloud.declare("")
	cloud.must(cloud.tryApply(t.Context()))
	f := cloud.serve()
	if !strings.Contains(f.nodes, "/mcks/ns/team/") {
		t.Errorf("the nodes are at %s", f.nodes)
	}
	f.want(http.StatusBadRequest, "share one network", f.post(oneWorker))
	f.want(http.StatusBadRequest, "all alike", f.post(`{"controlPlane": [{"count": 2, "spec": "t3.large"}]}`))
	got := f.post(strings.Replace(oneWorker, "any", tumblebugtest.Connection, 1))
	f.wantListed(got, "control-plane-1 Running, added-1-2 Running +")
	if node := got.Items[1]; node.Role != "worker" || node.Spec != "t3.large" || node.CSP != "lab" || node.CreatedTime == "" {
		t.Errorf("got %+v", node)
	}
	f.wantPlan("Added over HTTP: 1 machine in added-1 (t3.large)\nNothing to change.\n")
	f.want(http.StatusOK, "", f.delete("added-1-2"))
	cloud.wantVMs("control-plane-1-1")
}
