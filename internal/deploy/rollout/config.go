package rollout

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/internal/kube"
)

// Digests that stand for no content.
const (
	// unreadable is for an object that the user may not read, and so has not changed.
	unreadable = ""
	// uncertain is for one that changed while the pods ran: some may have started
	// with one version, and some with another.
	uncertain = "changed"
)

// A configuration holds a digest of each ConfigMap and Secret that a workload's pods use.
type configuration map[string]string

// differsFrom is false if the earlier configuration is unknown.
func (c configuration) differsFrom(earlier configuration) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(c)), func(id string) bool { return c.differsAt(id, earlier) })
}

func (c configuration) differsAt(id string, earlier configuration) bool {
	was, used := earlier[id]
	return earlier != nil && (!used || was != c[id] && was != unreadable && c[id] != unreadable)
}

// since returns what is known of pods that started with earlier, or at any time up to c.
func (c configuration) since(earlier configuration) configuration {
	known := configuration{}
	for id, digest := range c {
		known[id] = cmp.Or(digest, earlier[id])
		if c.differsAt(id, earlier) {
			known[id] = uncertain
		}
	}
	return known
}

// configOf lists the ConfigMaps and Secrets that a workload's pods use.
func configOf(workload *kube.Object) []kube.Ref {
	used := map[kube.Ref]bool{}
	configMap := func(name string) { used[kube.ConfigMaps.Ref(workload.GetNamespace(), name)] = true }
	secret := func(name string) { used[kube.Secrets.Ref(workload.GetNamespace(), name)] = true }

	spec := kube.PodSpec(workload)
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, source := range container.EnvFrom {
			if source.ConfigMapRef != nil {
				configMap(source.ConfigMapRef.Name)
			}
			if source.SecretRef != nil {
				secret(source.SecretRef.Name)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				configMap(from.ConfigMapKeyRef.Name)
			} else if from != nil && from.SecretKeyRef != nil {
				secret(from.SecretKeyRef.Name)
			}
		}
	}
	for _, volume := range spec.Volumes {
		var projections []corev1.VolumeProjection
		switch {
		case volume.ConfigMap != nil:
			configMap(volume.ConfigMap.Name)
		case volume.Secret != nil:
			secret(volume.Secret.SecretName)
		case volume.Projected != nil:
			projections = volume.Projected.Sources
		}
		for _, source := range projections {
			if source.ConfigMap != nil {
				configMap(source.ConfigMap.Name)
			}
			if source.Secret != nil {
				secret(source.Secret.Name)
			}
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(used)), func(ref kube.Ref) bool { return ref.Name == "" })
}
