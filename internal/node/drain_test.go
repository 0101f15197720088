package node_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
)

// pod creates a pod on the fixture's Node, in the given phase.
func (f *fixture) pod(name, phase, metadata string) kube.Ref {
	f.t.Helper()
	ref := f.create(`{apiVersion: v1, kind: Pod, spec: {nodeName: NAME, containers: [{name: c, image: i}]},
  metadata: {name: ` + name + `, labels: {app: db}, annotations: {sandbox.planrun/simulate: manual}, ` + metadata + `}}`)
	f.setStatus(ref, params{"phase": phase, "conditions": []params{{"type": "Ready", "status": "True"}}})
	return ref
}

func (f *fixture) budget(name string) kube.Ref {
	f.t.Helper()
	return f.create(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: ` + name + `}, spec: {minAvailable: 9, selector: {matchLabels: {app: db}}}}`)
}

func TestDrainLeavesAPodThatArrivesAfterTheCordon(t *testing.T) {
	f := newFixture(t)
	first, budget := f.pod("first", "Running", ""), f.budget("db")
	var late kube.Ref
	f.onWait = func(string) {
		if late.Name == "" {
			late = f.pod("late", "Running", "")
			f.must(nil, f.Delete(t.Context(), budget, metav1.DeleteOptions{}))
		}
	}
	f.must(nil, f.run("drain", 2*time.Minute, params{}))
	if !f.evicted(first) || f.evicted(late) {
		t.Errorf("the first pod is evicted: %t, and the late one: %t", f.evicted(first), f.evicted(late))
	}
}

func TestDrainWaitsForThePodsOfATerminatingNamespace(t *testing.T) {
	f := newFixture(t)
	pod := f.pod("db", "Running", "")
	f.must(nil, f.Delete(t.Context(), kube.Namespaces.Ref("", f.name), metav1.DeleteOptions{}))
	f.must(nil, f.run("drain", 2*time.Minute, params{}))
	if !f.evicted(pod) {
		t.Error("the pod still runs")
	}
}

func TestDrainDoesNotRetryAPodWithTwoBudgets(t *testing.T) {
	f := newFixture(t)
	f.pod("db", "Running", "")
	f.budget("one")
	f.budget("two")
	err := f.run("drain", 20*time.Second, params{})
	if err == nil || !strings.Contains(err.Error(), "more than one PodDisruptionBudget") || strings.Contains(err.Error(), "timed out") {
		t.Errorf("got %v, want the server's refusal before the timeout", err)
	}
}

func TestEvictableListsThePodsAndChangesNothing(t *testing.T) {
	f := newFixture(t)
	// An owner of an unknown group keeps the DaemonSet controller and the garbage collector away.
	const owner = `ownerReferences: [{apiVersion: other.example/v1, kind: DaemonSet, name: agent, controller: true, uid: u}]`
	f.pod("agent", "Running", owner)
	finished, plain := f.pod("finished", "Failed", owner), f.pod("plain", "Running", "")

	got, err := node.Evictable(t.Context(), f.Client, &engine.Call{}, f.name)
	f.must(nil, err)
	if diff := cmp.Diff([]kube.ID{finished.ID, plain.ID}, got); diff != "" {
		t.Error(diff)
	}
	if f.evicted(plain) || kube.Field[bool](f.node(), "spec", "unschedulable") {
		t.Error("it evicted a pod or cordoned the Node")
	}
}
