package node

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An event explains why a pod is held up. Healthy pods get none, which spares
// the server several writes a pod.
type event struct {
	source, reason, message string
	normal                  bool // not a warning
}

func kubeletWarning(reason, message string) event {
	return event{source: "kubelet", reason: reason, message: message}
}

// record publishes an event once for each pod. As in a real cluster, one that
// the server refuses is lost.
func (n *Node) record(ctx context.Context, pod *corev1.Pod, e event) {
	if !n.tracker.firstOccurrence(pod, e.message) {
		return
	}
	kind := corev1.EventTypeWarning
	if e.normal {
		kind = corev1.EventTypeNormal
	}
	now := metav1.Now()
	n.core.Post().Namespace(pod.Namespace).Resource("events").Body(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Source:         corev1.EventSource{Component: e.source},
		Type:           kind,
		Reason:         e.reason,
		Message:        e.message,
		Count:          1,
		FirstTimestamp: now,
		LastTimestamp:  now,
	}).Do(ctx)
}
