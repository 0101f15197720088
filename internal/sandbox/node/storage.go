package node

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The node acts as an external provisioner. The real controller manager requests,
// binds and releases its volumes through these annotations.
const (
	provisioner             = "sandbox.planrun"
	provisionerAnnotation   = "volume.kubernetes.io/storage-provisioner"
	provisionedByAnnotation = "pv.kubernetes.io/provisioned-by"
	selectedNodeAnnotation  = "volume.kubernetes.io/selected-node"
)

func storageClasses() []*storagev1.StorageClass {
	return []*storagev1.StorageClass{{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "sandbox",
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:          provisioner,
		AllowVolumeExpansion: new(true),
	}, {
		ObjectMeta:           metav1.ObjectMeta{Name: "sandbox-late"},
		Provisioner:          provisioner,
		AllowVolumeExpansion: new(true),
		VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
	}}
}

// classOf returns nil if the claim has no class, or one that does not exist.
func (n *Node) classOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	if claim.Spec.StorageClassName == nil {
		return nil
	}
	class, _ := n.classes.get("", *claim.Spec.StorageClassName)
	return class
}

func waitsForFirstConsumer(class *storagev1.StorageClass) bool {
	return class != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

func (n *Node) syncClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) (time.Duration, error) {
	if claim.DeletionTimestamp != nil || claim.Annotations[provisionerAnnotation] != provisioner {
		return 0, nil
	}
	if claim.Spec.VolumeName == "" {
		return n.provision(ctx, claim)
	}
	size := claim.Spec.Resources.Requests.Storage()
	if claim.Status.Phase == corev1.ClaimBound && size.Cmp(*claim.Status.Capacity.Storage()) > 0 {
		return n.expand(ctx, claim)
	}
	return 0, nil
}

func (n *Node) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) (time.Duration, error) {
	class := n.classOf(claim)
	if class == nil {
		return retryPeriod, nil
	}
	name := "pvc-" + string(claim.UID)
	err := n.volumes.create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedByAnnotation: provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      capacityFor(claim),
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: provisioner, VolumeHandle: name}},
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
		},
	})
	if apierrors.IsAlreadyExists(err) {
		return 0, nil
	}
	return 0, err
}

func (n *Node) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) (time.Duration, error) {
	volume, ok := n.volumes.get("", claim.Spec.VolumeName)
	if !ok {
		return retryPeriod, nil
	}
	volume = volume.DeepCopy()
	volume.Spec.Capacity = capacityFor(claim)
	if err := n.volumes.update(ctx, volume); err != nil {
		return 0, err
	}
	claim.Status.Capacity = volume.Spec.Capacity
	return 0, n.claims.updateStatus(ctx, claim)
}

func capacityFor(claim *corev1.PersistentVolumeClaim) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()}
}

// syncVolume reclaims a volume whose claim is gone, unless it is to be retained.
func (n *Node) syncVolume(ctx context.Context, volume *corev1.PersistentVolume) (time.Duration, error) {
	if volume.Annotations[provisionedByAnnotation] != provisioner || volume.DeletionTimestamp != nil ||
		volume.Status.Phase != corev1.VolumeReleased || volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return 0, nil
	}
	return 0, n.volumes.remove(ctx, volume)
}
