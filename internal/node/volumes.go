package node

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/kube"
)

// A Volume is the volume of a protected claim.
type Volume struct {
	Claim kube.ID
	spec  corev1.PersistentVolumeSpec
}

// ProtectedVolumes lists the volumes of the cluster's protected claims.
func ProtectedVolumes(ctx context.Context, client *kube.Client) ([]Volume, error) {
	claims, err := client.List(ctx, kube.Claims, "", "")
	if err != nil {
		return nil, err
	}
	claimOf := map[string]kube.ID{} // by volume
	for _, claim := range claims {
		if volumes.IsProtected(claim) {
			claimOf[kube.Field[string](claim, "spec", "volumeName")] = kube.IDOf(claim)
		}
	}
	all, err := client.List(ctx, kube.Volumes, "", "")
	var volumes []Volume
	for _, volume := range all {
		if claim, protected := claimOf[volume.GetName()]; protected {
			volumes = append(volumes, Volume{claim, kube.Decode[corev1.PersistentVolumeSpec](volume, "spec")})
		}
	}
	return volumes, err
}

// isLocal reports whether the volume is known to be on a node's own disk.
func (v Volume) isLocal() bool { return v.spec.HostPath != nil || v.spec.Local != nil }

// IsLocalWithoutAffinity reports whether the volume is on a node's disk, but has no node affinity.
// A pod that mounts it may start on any other node, and finds it empty there.
func (v Volume) IsLocalWithoutAffinity() bool { return v.isLocal() && v.AffinityNodes(nil) == nil }

// AffinityNodes returns the values in the volume's node affinity, which include the
// names of its nodes: each driver has its own label key, but the value is the node's name.
// For a local volume it adds the nodes that match any other label, such as a zone.
func (v Volume) AffinityNodes(nodes []*kube.Object) (names []string) {
	if v.spec.NodeAffinity == nil || v.spec.NodeAffinity.Required == nil {
		return nil
	}
	for _, term := range v.spec.NodeAffinity.Required.NodeSelectorTerms {
		for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if requirement.Operator != corev1.NodeSelectorOpIn {
				continue
			}
			names = append(names, requirement.Values...)
			for _, node := range nodes {
				if v.isLocal() && slices.Contains(requirement.Values, node.GetLabels()[requirement.Key]) {
					names = append(names, node.GetName())
				}
			}
		}
	}
	return names
}

// MountedBy reports whether the pod uses the volume's claim.
func (v Volume) MountedBy(pod *kube.Object) bool {
	return pod.GetNamespace() == v.Claim.Namespace && slices.ContainsFunc(kube.Decode[corev1.PodSpec](pod, "spec").Volumes, func(mount corev1.Volume) bool {
		return mount.PersistentVolumeClaim != nil && mount.PersistentVolumeClaim.ClaimName == v.Claim.Name
	})
}
