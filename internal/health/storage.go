package health

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/kube"
)

func claimStatus(claim *kube.Object) Status {
	status := kube.Decode[corev1.PersistentVolumeClaimStatus](claim, "status")
	resize := status.AllocatedResourceStatuses[corev1.ResourceStorage]
	switch modify := status.ModifyVolumeStatus; {
	case status.Phase == corev1.ClaimLost:
		return stalled("it is Lost: its volume %s is gone, or is bound to another claim", kube.Field[string](claim, "spec", "volumeName"))
	case resize == corev1.PersistentVolumeClaimControllerResizeInfeasible, resize == corev1.PersistentVolumeClaimNodeResizeInfeasible:
		return stalled("its volume cannot be resized: %s", resize)
	case modify != nil && modify.Status == corev1.PersistentVolumeClaimModifyVolumeInfeasible:
		return stalled("its volume cannot be given the attributes class %s", modify.TargetVolumeAttributesClassName)
	}
	return genericStatus(claim)
}

func volumeStatus(volume *kube.Object) Status {
	switch status := kube.Decode[corev1.PersistentVolumeStatus](volume, "status"); status.Phase {
	case corev1.VolumeAvailable, corev1.VolumeBound:
		return ready()
	case corev1.VolumeFailed:
		return stalled("it could not be reclaimed: %s", status.Message)
	case corev1.VolumeReleased:
		return waiting("it is Released: its claim was deleted, and no other can bind it")
	}
	return waiting("it is Pending")
}

// WaitsForFirstConsumer reports whether a claim is Pending only because no pod has
// asked for it yet. Such a claim may never bind, so it counts as ready.
func WaitsForFirstConsumer(ctx context.Context, client *kube.Client, claim *kube.Object) bool {
	className := kube.Field[string](claim, "spec", "storageClassName")
	if className == "" || kube.Field[string](claim, "status", "phase") != "Pending" ||
		kube.Annotation(claim, "volume.kubernetes.io/selected-node") != "" {
		return false
	}
	if class, err := client.Get(ctx, kube.StorageClasses.Ref("", className)); err == nil {
		return kube.Field[string](class, "volumeBindingMode") == "WaitForFirstConsumer"
	}
	// A user confined to a namespace cannot read the class, but can read events.
	found := false
	match := metav1.ListOptions{FieldSelector: "reason=WaitForFirstConsumer,involvedObject.uid=" + string(claim.GetUID())}
	_, err := client.Each(ctx, kube.Events, claim.GetNamespace(), match, func(*kube.Object) { found = true })
	return found && err == nil
}
