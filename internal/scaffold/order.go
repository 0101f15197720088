package scaffold

import (
	"cmp"
	"slices"

	"github.com/planrun/planrun/internal/kube"
)

// A phase is an object's place in an install. The order is Helm's, in outline.
type phase int

const (
	// prerequisites are namespaces, CRDs and storage, which even a hook may need.
	prerequisites phase = iota
	claims
	configuration
	workloads
	jobs
	// webhooks follow the workloads, whose creation they could block, and precede
	// any wait, as a workload or a hook may need to patch them.
	webhooks
	// customResources, of the manifests' own CRDs, may need the workloads to be ready.
	customResources
)

func phaseOf(o object, crds []*kube.Object) phase {
	switch {
	case o.id.Is(kube.Namespaces, kube.CRDs, kube.StorageClasses, kube.Volumes):
		return prerequisites
	case o.id.Is(kube.Claims):
		return claims
	case o.id.Is(kube.Jobs):
		return jobs
	case o.id.RunsPods():
		return workloads
	case o.id.Group == "admissionregistration.k8s.io" || o.id.Kind == "APIService":
		return webhooks
	case slices.ContainsFunc(crds, func(crd *kube.Object) bool { return kube.Defines(crd, o.id.GroupKind()) }):
		return customResources
	}
	return configuration
}

func crdsAmong(objects []object) (crds []*kube.Object) {
	for _, o := range objects {
		if o.id.Is(kube.CRDs) {
			crds = append(crds, o.Object)
		}
	}
	return crds
}

// sortByPhase gives each object its phase, and keeps their order within one.
func sortByPhase(objects []object) {
	crds := crdsAmong(objects)
	for i := range objects {
		objects[i].phase = phaseOf(objects[i], crds)
	}
	slices.SortStableFunc(objects, func(a, b object) int { return cmp.Compare(a.phase, b.phase) })
}

// sortHooks puts hooks in Helm's order: by weight, then kind, then name.
func sortHooks(hooks []object) []object {
	slices.SortStableFunc(hooks, func(a, b object) int {
		return cmp.Or(cmp.Compare(kube.HookWeight(a.Object), kube.HookWeight(b.Object)), cmp.Compare(a.phase, b.phase), cmp.Compare(a.id.Name, b.id.Name))
	})
	return hooks
}

func filter(objects []object, keep func(object) bool) []object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return !keep(o) })
}
