package apply

import (
	"slices"

	"github.com/planrun/planrun/internal/kube"
)

// The waves in which a file's objects are created. Each has what the next may need.
const (
	definitions = iota
	configuration
	bindings
	workloads
	customResources
	// Webhooks come last, as they refuse everything until their server runs.
	admission
	waveCount
)

func waveOf(object *Object) int {
	switch {
	case object.Is(kube.Namespaces, kube.CRDs):
		return definitions
	case object.Group == "admissionregistration.k8s.io", object.Group == "apiregistration.k8s.io":
		return admission
	case object.UnknownKind != nil, object.Resource.IsCustom():
		return customResources
	case object.RunsPods(), object.Kind == "CronJob", object.Kind == "ReplicationController", object.Kind == "Ingress":
		return workloads
	case object.Is(kube.Claims, kube.Services), object.Kind == "RoleBinding", object.Kind == "ClusterRoleBinding":
		return bindings
	}
	return configuration
}

// Waves groups objects in the order in which to create them. They are deleted in
// reverse, so that a custom resource goes while its operator still runs.
func Waves(objects []*Object) [][]*Object {
	waves := make([][]*Object, waveCount)
	for _, object := range objects {
		waves[waveOf(object)] = append(waves[waveOf(object)], object)
	}
	return slices.DeleteFunc(waves, func(wave []*Object) bool { return wave == nil })
}
