// Package node reads and edits Kubernetes Nodes.
package node

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// A Status is what a Node says about its machine.
type Status struct {
	ProviderID, Version string
	// Address is its internal IP address.
	Address string
	Ready   bool
	// NotReadyReason is why it is not Ready.
	NotReadyReason string
}

// StatusOf returns the status of a Node, which may be nil.
func StatusOf(object *kube.Object) Status {
	status := Status{
		ProviderID:     kube.Field[string](object, "spec", "providerID"),
		Version:        kube.Field[string](object, "status", "nodeInfo", "kubeletVersion"),
		NotReadyReason: "it has not reported",
	}
	reported := kube.Decode[corev1.NodeStatus](object, "status")
	for _, address := range reported.Addresses {
		if address.Type == corev1.NodeInternalIP && status.Address == "" {
			status.Address = address.Address
		}
	}
	for _, condition := range reported.Conditions {
		if condition.Type == corev1.NodeReady {
			status.Ready, status.NotReadyReason = condition.Status == corev1.ConditionTrue, condition.Message
		}
	}
	return status
}

// Edit changes a Node, and returns Updated, Unchanged or Absent. Taints are an atomic
// list with many writers, so it updates and retries on a conflict instead of applying.
func Edit(ctx context.Context, client *kube.Client, name string, edit func(*kube.Object)) (engine.Verb, error) {
	ref := kube.Nodes.Ref("", name)
	for {
		live, err := client.Get(ctx, ref)
		if live == nil {
			return engine.Absent, err
		}
		edited := live.DeepCopy()
		if edit(edited); equality.Semantic.DeepEqual(live, edited) {
			return engine.Unchanged, nil
		}
		if _, err := client.Update(ctx, ref, edited); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return engine.Updated, err
		}
	}
}

// MarkUnknown makes a Node not Ready until its kubelet next reports, as Kubernetes does after a silence.
func MarkUnknown(ctx context.Context, client *kube.Client, name, message string) error {
	now := metav1.Now()
	condition := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Reason: "NodeStatusUnknown", Message: message, LastHeartbeatTime: now, LastTransitionTime: now,
	}
	patch := map[string]any{"status": map[string]any{"conditions": []any{condition}}}
	_, err := client.Merge(ctx, kube.Nodes.Ref("", name), patch, kube.Write{Subresource: "status"})
	return err
}

// Cordon marks a Node unschedulable, or schedulable again.
func Cordon(ctx context.Context, client *kube.Client, name string, unschedulable bool) (engine.Verb, error) {
	return Edit(ctx, client, name, Unschedulable(unschedulable))
}

// Unschedulable returns the edit that cordons a Node, or uncordons it.
func Unschedulable(unschedulable bool) func(*kube.Object) {
	return func(object *kube.Object) {
		if kube.Field[bool](object, "spec", "unschedulable") != unschedulable {
			_ = unstructured.SetNestedField(object.Object, unschedulable, "spec", "unschedulable") // spec is a record
		}
	}
}

// A Target is the target of a plan that acts on Nodes. Its cluster may not exist until it is asked for.
type Target interface {
	Cluster(ctx context.Context) (*kube.Client, error)
}
