package node

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// mount returns what keeps a pod's volumes from being mounted, if anything.
func (n *Node) mount(ctx context.Context, pod *corev1.Pod, b behaviour, refs references) (*event, error) {
	if n.tracker.hasStarted(pod) {
		return nil, nil
	}
	for _, claim := range n.singleNodeClaims(pod) {
		if !b.multiAttach {
			n.tracker.share(pod, string(claim.UID))
		} else if holder := n.tracker.reserve(pod, string(claim.UID)); holder != "" {
			return &event{
				source:  "attachdetach-controller",
				reason:  "FailedAttachVolume",
				message: fmt.Sprintf("Multi-Attach error for volume %q Volume is already used by pod(s) %s", claim.Spec.VolumeName, holder),
			}, nil
		}
	}
	for _, volume := range pod.Spec.Volumes {
		problem, err := refs.checkVolume(ctx, volume)
		if err != nil {
			return nil, err
		}
		if problem != "" {
			return new(kubeletWarning("FailedMount", fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", volume.Name, problem))), nil
		}
	}
	return nil, nil
}

// singleNodeClaims returns the pod's claims that only one node can attach.
func (n *Node) singleNodeClaims(pod *corev1.Pod) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for _, name := range claimNames(pod) {
		claim, ok := n.claims.get(pod.Namespace, name)
		if ok && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) && !slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany) {
			claims = append(claims, claim)
		}
	}
	return claims
}

func claimNames(pod *corev1.Pod) []string {
	var names []string
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		} else if volume.Ephemeral != nil {
			names = append(names, pod.Name+"-"+volume.Name)
		}
	}
	return names
}
