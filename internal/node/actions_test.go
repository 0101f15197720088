package node_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { os.Exit(sandboxtest.Main(m)) }

type params = map[string]any

// A fixture is a Node of the test's own, on a real API server.
type fixture struct {
	*kube.Client
	t    *testing.T
	name string
	// onWait hears what a step waits for.
	onWait func(string)
}

func newFixture(t *testing.T) *fixture {
	client, err := kube.New(sandboxtest.Shared(t).Config)
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{Client: client, t: t, name: sandboxtest.CreateNamespace(t)}
	f.create(`{apiVersion: v1, kind: Node, metadata: {name: NAME, labels: {theirs: x}}, spec: {taints: [{key: theirs, effect: NoSchedule}]}}`)
	return f
}

func (f *fixture) must(_ any, err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) create(manifest string) kube.Ref {
	f.t.Helper()
	object := &kube.Object{}
	f.must(nil, yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "NAME", f.name)), object))
	resource, err := f.Resource(f.t.Context(), object.GroupVersionKind())
	f.must(nil, err)
	ref := resource.Ref(f.name, object.GetName())
	f.must(f.Create(f.t.Context(), ref, object, kube.Write{}))
	return ref
}

func (f *fixture) get(ref kube.Ref) *kube.Object {
	f.t.Helper()
	object, err := f.Get(f.t.Context(), ref)
	f.must(nil, err)
	return object
}

func (f *fixture) node() *kube.Object { return f.get(kube.Nodes.Ref("", f.name)) }

func (f *fixture) setStatus(ref kube.Ref, status params) {
	f.must(f.Merge(f.t.Context(), ref, params{"status": status}, kube.Write{Subresource: "status"}))
}

func (f *fixture) String() string { return f.name }

func (f *fixture) Cluster(context.Context) (*kube.Client, error) { return f.Client, nil }

func (f *fixture) run(action string, timeout time.Duration, given params) error {
	given["node"] = f.name
	runner := engine.Runner{Actions: actions.Builtin(), Timeout: timeout, Target: f, Report: func(event engine.Event) {
		if event.Type == engine.EventWaiting && f.onWait != nil {
			f.onWait(event.Message)
		}
	}}
	return runner.Run(f.t.Context(), &engine.Plan{Steps: []engine.Step{{Action: action, Params: given}}})
}

func TestWaitNodeWaitsForTheVersionAndForReady(t *testing.T) {
	f := newFixture(t)
	ref := kube.Nodes.Ref("", f.name)
	f.onWait = func(awaited string) {
		if strings.Contains(awaited, "to run v1.34.0") {
			f.setStatus(ref, params{"nodeInfo": params{"kubeletVersion": "v1.34.0"}})
		} else {
			f.setStatus(ref, params{"conditions": []params{{"type": "Ready", "status": "True"}}})
		}
	}
	f.must(nil, f.run("wait-node", time.Minute, params{"version": "v1.34.0"}))
	if status := node.StatusOf(f.node()); !status.Ready || status.Version != "v1.34.0" {
		t.Errorf("it stopped waiting at %+v", status)
	}
	if err := f.run("wait-node", time.Second, params{"provider_id": "planrun://a/b"}); err == nil {
		t.Error("a Node with another provider ID was taken for the machine's")
	}
}

func TestLabelNodeRemovesOnlyWhatItSetBefore(t *testing.T) {
	f := newFixture(t)
	f.must(nil, f.run("label-node", time.Minute, params{
		"labels": params{"a": "1", "b": "2"}, "annotations": params{"note": "x"}, "taints": []any{"gpu=yes:NoExecute", "spot:NoSchedule"},
	}))
	second := params{"labels": params{"a": "3"}, "taints": []any{"gpu:NoExecute"}}
	f.must(nil, f.run("label-node", time.Minute, second))
	live := f.node()
	got := []any{live.GetLabels(), kube.Annotation(live, "note"), kube.Field[[]any](live, "spec", "taints"), node.Managed(live).Taints}
	want := []any{
		map[string]string{"a": "3", "theirs": "x"}, "",
		[]any{params{"key": "theirs", "effect": "NoSchedule"}, params{"key": "gpu", "effect": "NoExecute"}}, []string{"gpu:NoExecute"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	f.must(nil, f.run("label-node", time.Minute, second))
	if f.node().GetResourceVersion() != live.GetResourceVersion() {
		t.Error("the same labels again wrote to the Node")
	}
}

func (f *fixture) evicted(pod kube.Ref) bool {
	live := f.get(pod)
	return live == nil || live.GetDeletionTimestamp() != nil
}

func TestDrainLeavesAPodThatWouldMoveAwayFromItsProtectedData(t *testing.T) {
	const affinity = `, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [NAME]}]}]}}`
	for name, c := range map[string]struct {
		source, protected string
		evicted           bool
	}{
		"loose":       {"hostPath: {path: /data}", "true", false},
		"unprotected": {"hostPath: {path: /data}", "false", true},
		"tied":        {"hostPath: {path: /data}" + affinity, "true", true},
		"remote":      {"nfs: {server: files.example, path: /data}", "true", true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.create(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: NAME}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], ` + c.source + `}}`)
			f.create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {planrun/protected: "` + c.protected + `"}},
  spec: {volumeName: NAME, storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
			pod := f.create(`{apiVersion: v1, kind: Pod, metadata: {name: db, annotations: {sandbox.planrun/simulate: manual}},
  spec: {nodeName: NAME, containers: [{name: c, image: i}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}`)
			f.must(nil, f.run("drain", 2*time.Minute, params{}))
			if got := f.evicted(pod); got != c.evicted {
				t.Errorf("evicted is %t, want %t", got, c.evicted)
			}
		})
	}
}

func TestDrainHonoursABudgetAndLeavesStaticPods(t *testing.T) {
	f := newFixture(t)
	pod := func(metadata string) kube.Ref {
		ref := f.create(`{apiVersion: v1, kind: Pod, metadata: ` + metadata + `, spec: {nodeName: NAME, containers: [{name: c, image: i}]}}`)
		f.setStatus(ref, params{"phase": "Running", "conditions": []params{{"type": "Ready", "status": "True"}}})
		return ref
	}
	guarded := pod(`{name: guarded, labels: {app: db}, annotations: {sandbox.planrun/simulate: manual}}`)
	free := pod(`{name: free, annotations: {sandbox.planrun/simulate: manual}}`)
	static := pod(`{name: static, annotations: {kubernetes.io/config.mirror: x, sandbox.planrun/simulate: manual}}`)
	budget := f.create(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}}`)

	waited := false
	f.onWait = func(awaited string) {
		if strings.Contains(awaited, "the disruption budget of") && !waited {
			if waited = true; f.evicted(guarded) || !f.evicted(free) {
				t.Errorf("under the budget, guarded is evicted: %t, and free: %t", f.evicted(guarded), f.evicted(free))
			}
			f.must(f.Merge(t.Context(), budget, params{"spec": params{"minAvailable": 0}}, kube.Write{}))
		}
	}
	f.must(nil, f.run("drain", 2*time.Minute, params{}))
	if !waited || !f.evicted(guarded) || f.evicted(static) || !kube.Field[bool](f.node(), "spec", "unschedulable") {
		t.Errorf("waited: %t, guarded evicted: %t, static evicted: %t, Node: %v", waited, f.evicted(guarded), f.evicted(static), f.node())
	}
	f.must(nil, f.run("cordon", time.Minute, params{"undo": true}))
	if kube.Field[bool](f.node(), "spec", "unschedulable") {
		t.Error("the Node is still cordoned")
	}
}
