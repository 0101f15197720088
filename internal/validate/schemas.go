package validate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/internal/kube"
)

// Schemas judges objects as the API server would, as far as their schemas go: with
// their required fields and allowed values, and with custom resources' CRDs.
type Schemas struct {
	crds map[schema.GroupKind]*kube.Object
}

// NewSchemas knows the built-in kinds, and those of the CRDs among the objects. Later ones win.
func NewSchemas(objects ...*kube.Object) *Schemas {
	s := &Schemas{crds: map[schema.GroupKind]*kube.Object{}}
	for _, object := range objects {
		if kube.IDOf(object).Is(kube.CRDs) {
			s.crds[kube.DefinedBy(object)] = object
		}
	}
	return s
}

// Check lists an object's problems. A value that holds one of the placeholders is taken to be right.
func (s *Schemas) Check(object *kube.Object, placeholders ...string) []string {
	c := fieldCheck{strict: true, placeholders: placeholders}
	problems := slices.DeleteFunc(c.object(object), func(problem string) bool { return problem == "" })
	kind := object.GroupVersionKind()
	if crd := s.crds[kind.GroupKind()]; crd != nil {
		return append(problems, c.custom(object, crd)...)
	}
	// A group may have CRDs from several places, so only another spelling of the same name is a fault.
	for _, known := range slices.SortedFunc(maps.Keys(s.crds), func(a, b schema.GroupKind) int { return strings.Compare(a.Kind, b.Kind) }) {
		if known.Group == kind.Group && strings.EqualFold(strings.TrimSuffix(kind.Kind, "s"), strings.TrimSuffix(known.Kind, "s")) {
			problems = append(problems, fmt.Sprintf("%s has no such kind; did you mean %q?", kind.Group, known.Kind))
		}
	}
	return problems
}

// lacksCRD reports whether an object is a custom resource of which only the metadata can be checked.
func (s *Schemas) lacksCRD(object *kube.Object) bool {
	kind := object.GroupVersionKind()
	isBuiltin := builtin().kinds[kind] != "" || !strings.Contains(kind.Group, ".") || kind.Group == kube.CRDs.Group || kind.Group == "apiregistration.k8s.io"
	return !isBuiltin && s.crds[kind.GroupKind()] == nil
}
