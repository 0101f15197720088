package scaffold

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/kube"
)

// isExported reports whether the object was read from a cluster, as by `kubectl get -o yaml`.
func isExported(manifest *kube.Object) bool { return manifest.GetUID() != "" }

// creator names the controller that creates the object, if one does.
func (o object) creator() string {
	if owner := metav1.GetControllerOf(o.Object); owner != nil {
		return owner.Kind + "/" + owner.Name
	}
	if isExported(o.Object) && (o.id.Is(kube.ConfigMaps) && o.id.Name == "kube-root-ca.crt" ||
		o.id.Kind == "ServiceAccount" && o.id.Name == "default") {
		return "Kubernetes"
	}
	return ""
}

// withoutServerFields copies an exported object, without the fields that its cluster set.
// In another cluster, an owner reference would get it garbage-collected, and the
// server would refuse the other fields.
func withoutServerFields(exported *kube.Object) *kube.Object {
	manifest := exported.DeepCopy()
	delete(manifest.Object, "status")
	metadata, spec := kube.Field[map[string]any](manifest, "metadata"), kube.Field[map[string]any](manifest, "spec")
	drop(metadata, "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink", "ownerReferences")

	switch id := kube.IDOf(manifest); {
	case id.Is(kube.Services) && spec["clusterIP"] != "None":
		drop(spec, "clusterIP", "clusterIPs")
	case id.Is(kube.Claims) && kube.Annotation(manifest, "pv.kubernetes.io/bound-by-controller") != "":
		drop(spec, "volumeName")
	case id.Is(kube.Jobs) && spec["manualSelector"] != true:
		drop(spec, "selector")
		for _, labels := range []map[string]any{
			kube.Field[map[string]any](manifest, "metadata", "labels"),
			kube.Field[map[string]any](manifest, "spec", "template", "metadata", "labels"),
		} {
			drop(labels, "controller-uid", "batch.kubernetes.io/controller-uid")
		}
	}

	annotations := kube.Field[map[string]any](manifest, "metadata", "annotations")
	drop(annotations, "kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision",
		"deprecated.daemonset.template.generation", "volume.kubernetes.io/selected-node",
		"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller")
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return manifest
}

func drop(record map[string]any, keys ...string) {
	for _, key := range keys {
		delete(record, key)
	}
}
