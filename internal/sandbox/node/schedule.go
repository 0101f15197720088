package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The real scheduler's messages.
const (
	cordoned     = "node(s) were unschedulable"
	wrongLabels  = "node(s) didn't match Pod's node affinity/selector"
	portsTaken   = "node(s) didn't have free ports for the requested pod ports"
	unboundClaim = "pod has unbound immediate PersistentVolumeClaims"
	noVictims    = "No preemption victims found for incoming pod"
	noPreemption = "Preemption is not helpful for scheduling"
)

// schedule binds a pod to the first node that fits. Besides the sandbox's own,
// that can be any Node object that a user adds.
func (n *Node) schedule(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	if len(pod.Spec.SchedulingGates) > 0 {
		return 0, nil
	}
	nodes := n.nodes.list()
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })

	late, problem := n.checkClaims(pod)
	if problem != "" {
		return n.unschedulable(ctx, pod, len(nodes), problem, tally{noPreemption: len(nodes)})
	}
	refusals, preemption := tally{}, tally{}
	for _, node := range nodes {
		switch {
		case node.Spec.Unschedulable:
			refusals[cordoned]++
			preemption[noPreemption]++
		case !selects(pod, node):
			refusals[wrongLabels]++
			preemption[noPreemption]++
		case n.tracker.reserve(pod, hostPorts(pod, node.Name)...) != "":
			refusals[portsTaken]++
			preemption[noVictims]++
		case len(late) > 0:
			return retryPeriod, n.requestVolumes(ctx, late, node.Name)
		default:
			return 0, n.bind(ctx, pod, node.Name)
		}
	}
	return n.unschedulable(ctx, pod, len(nodes), refusals.String(), preemption)
}

// checkClaims returns the pod's claims that wait for a consumer, or what is
// wrong with one of the others.
func (n *Node) checkClaims(pod *corev1.Pod) (late []*corev1.PersistentVolumeClaim, problem string) {
	for _, name := range claimNames(pod) {
		claim, ok := n.claims.get(pod.Namespace, name)
		switch {
		case !ok:
			return nil, fmt.Sprintf("persistentvolumeclaim %q not found", name)
		case claim.DeletionTimestamp != nil:
			return nil, fmt.Sprintf("persistentvolumeclaim %q is being deleted", name)
		case claim.Status.Phase == corev1.ClaimBound:
		case waitsForFirstConsumer(n.classOf(claim)):
			late = append(late, claim)
		default:
			return nil, unboundClaim
		}
	}
	return late, ""
}

// requestVolumes tells the provisioner where the claims' first consumer will run.
func (n *Node) requestVolumes(ctx context.Context, claims []*corev1.PersistentVolumeClaim, node string) error {
	for _, claim := range claims {
		if claim.Annotations[selectedNodeAnnotation] != "" {
			continue
		}
		claim = claim.DeepCopy()
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, selectedNodeAnnotation, node)
		if err := n.claims.update(ctx, claim); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) bind(ctx context.Context, pod *corev1.Pod, node string) error {
	return n.pods.at(n.core.Post(), pod).SubResource("binding").Body(&corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}).Do(ctx).Error()
}

func (n *Node) unschedulable(ctx context.Context, pod *corev1.Pod, nodes int, why string, preemption tally) (time.Duration, error) {
	message := fmt.Sprintf("0/%[1]d nodes are available: %[2]s. preemption: 0/%[1]d nodes are available: %[3]s.", nodes, why, preemption)
	if nodes == 0 {
		message = "no nodes available to schedule pods"
	}
	condition := corev1.PodCondition{Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message}
	if isManual(pod) || !setCondition(pod, corev1.PodScheduled, condition) {
		return retryPeriod, nil
	}
	n.record(ctx, pod, event{source: "default-scheduler", reason: "FailedScheduling", message: message})
	return retryPeriod, n.pods.updateStatus(ctx, pod)
}

// hostPorts names the ports that the pod would take on a node.
func hostPorts(pod *corev1.Pod, node string) []string {
	var ports []string
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				ports = append(ports, fmt.Sprintf("%s:%d/%s", node, port.HostPort, port.Protocol))
			}
		}
	}
	return ports
}

// A tally counts the nodes that each reason applies to.
type tally map[string]int

func (t tally) String() string {
	var parts []string
	for reason, count := range t {
		parts = append(parts, fmt.Sprintf("%d %s", count, reason))
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}
