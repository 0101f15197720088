package node

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// syncPod takes a pod one step along: scheduled, mounted, running, gone.
func (n *Node) syncPod(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	again, err := n.advance(ctx, pod)
	if current, ok := n.pods.get(pod.Namespace, pod.Name); !ok || current.UID != pod.UID {
		n.tracker.forget(pod.UID) // deleted meanwhile, perhaps before it was tracked
	}
	return again, err
}

func (n *Node) advance(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	switch {
	case pod.DeletionTimestamp != nil:
		return 0, n.finishDeleting(ctx, pod)
	case hasEnded(pod):
		n.tracker.forget(pod.UID)
		return 0, nil
	case pod.Spec.NodeName == "":
		return n.schedule(ctx, pod)
	}
	n.tracker.share(pod, hostPorts(pod, pod.Spec.NodeName)...)
	if isManual(pod) {
		for _, claim := range n.singleNodeClaims(pod) {
			n.tracker.share(pod, string(claim.UID))
		}
		return 0, nil
	}
	return n.run(ctx, pod)
}

// run does the kubelet's work for a scheduled pod.
func (n *Node) run(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	before := pod.Status.DeepCopy()
	behaviour := behaviourOf(pod)
	refs := references{core: n.core, namespace: pod.Namespace}

	blocked, err := n.mount(ctx, pod, behaviour, refs)
	if err != nil {
		return 0, err
	}
	var result outcome
	if blocked != nil {
		result = notMounted(pod, *blocked)
	} else {
		started, ip := n.tracker.start(pod)
		pod.Status.PodIP, pod.Status.PodIPs = ip, []corev1.PodIP{{IP: ip}}
		if result, err = simulateContainers(ctx, pod, behaviour, started, refs); err != nil {
			return 0, err
		}
	}
	summarize(pod)

	// Events go first, so that whoever sees the status finds its explanation.
	for _, e := range result.events {
		n.record(ctx, pod, e)
	}
	if equality.Semantic.DeepEqual(before, &pod.Status) {
		return result.again, nil
	}
	return result.again, n.pods.updateStatus(ctx, pod)
}

func (n *Node) finishDeleting(ctx context.Context, pod *corev1.Pod) error {
	n.tracker.forget(pod.UID)
	if len(pod.Finalizers) > 0 && !hasEnded(pod) && !isManual(pod) {
		// The Job controller may keep its finalizer until the pod has ended.
		pod.Status.Phase = corev1.PodFailed
		return n.pods.updateStatus(ctx, pod)
	}
	if grace := pod.DeletionGracePeriodSeconds; grace == nil || *grace == 0 {
		return nil // only finalizers keep it now
	}
	return n.pods.remove(ctx, pod)
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isManual(pod *corev1.Pod) bool {
	return behaviourOf(pod).manual || statusTakenOver(pod)
}

// summarize derives the phase and conditions from the containers' states.
func summarize(pod *corev1.Pod) {
	status := &pod.Status
	status.HostIP, status.HostIPs = address, []corev1.HostIP{{IP: address}}
	status.ObservedGeneration = pod.Generation
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.Phase = phase(status.ContainerStatuses)

	ready := corev1.PodCondition{Status: corev1.ConditionTrue}
	switch unready := unreadyNames(status.ContainerStatuses); {
	case status.Phase == corev1.PodSucceeded:
		ready = corev1.PodCondition{Status: corev1.ConditionFalse, Reason: "PodCompleted"}
	case status.Phase == corev1.PodFailed:
		ready = corev1.PodCondition{Status: corev1.ConditionFalse, Reason: "PodFailed"}
	case unready != "":
		ready = corev1.PodCondition{Status: corev1.ConditionFalse, Reason: "ContainersNotReady", Message: "containers with unready status: " + unready}
	}
	initialized := corev1.PodCondition{Status: corev1.ConditionTrue}
	if unready := unreadyNames(status.InitContainerStatuses); unready != "" {
		initialized = corev1.PodCondition{Status: corev1.ConditionFalse, Reason: "ContainersNotInitialized", Message: "containers with incomplete status: " + unready}
	}
	setCondition(pod, corev1.PodScheduled, corev1.PodCondition{Status: corev1.ConditionTrue})
	setCondition(pod, corev1.PodInitialized, initialized)
	setCondition(pod, corev1.ContainersReady, ready)
	setCondition(pod, corev1.PodReady, ready)
}

// setCondition reports whether it changed anything.
func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, next corev1.PodCondition) bool {
	next.Type, next.LastTransitionTime = kind, metav1.Now()
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		pod.Status.Conditions = append(pod.Status.Conditions, next)
		return true
	}
	last := pod.Status.Conditions[i]
	if last.Status == next.Status {
		next.LastTransitionTime = last.LastTransitionTime
	}
	pod.Status.Conditions[i] = next
	return last != next
}
