package instance

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/internal/kube"
)

// maxOwnerDepth ends the walk up a cycle of owners.
const maxOwnerDepth = 8

// descendsFrom reports whether the garbage collector would reach the object
// from the ancestor. An owner that the user may not read ends a line of descent.
func (s *Session) descendsFrom(ctx context.Context, object, ancestor *kube.Object, depth int) (bool, error) {
	for _, reference := range object.GetOwnerReferences() {
		if reference.UID == ancestor.GetUID() {
			return true, nil
		}
		var owner *kube.Object
		resource, err := s.Client.Resource(ctx, schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind))
		if err == nil {
			owner, err = s.LiveOne(ctx, resource.Ref(object.GetNamespace(), reference.Name))
		}
		if err != nil && !kube.IsUnknownKind(err) && !apierrors.IsForbidden(err) {
			return false, err
		}
		if owner == nil || depth == 0 {
			continue
		}
		if descends, err := s.descendsFrom(ctx, owner, ancestor, depth-1); descends || err != nil {
			return descends, err
		}
	}
	return false, nil
}

// objectionToCRD judges a CRD by its objects, in all namespaces: they go with it.
func (s *Session) objectionToCRD(ctx context.Context, crd *kube.Object) (string, error) {
	var objects []*kube.Object
	resource, err := s.Client.Resource(ctx, kube.DefinedBy(crd).WithVersion(""))
	if err == nil {
		objects, err = s.Client.List(ctx, resource, "", "")
	}
	if err != nil && !kube.IsUnknownKind(err) && !apierrors.IsNotFound(err) {
		return fmt.Sprintf("its objects cannot be checked (%v)", err), nil
	}
	var foreign []string
	for _, object := range objects {
		if why, err := s.objectionFromClaims(ctx, object, ByStep); why != "" || err != nil {
			return why, err
		}
		id := kube.IDOf(object)
		letGo := s.Adopt || len(object.GetOwnerReferences()) > 0 || s.deletes(id) && !s.outline.declared[id]
		if !s.Owns(object) && (s.owner(object) != "" || !letGo) {
			foreign = append(foreign, id.String())
		}
	}
	return s.objectionToForeign(foreign), nil
}

const holdsForeign = "it holds objects that are not"

func (s *Session) objectionToForeign(objects []string) string {
	if len(objects) == 0 {
		return ""
	}
	if slices.Sort(objects); len(objects) > 5 {
		objects = append(objects[:5], fmt.Sprintf("and %d more", len(objects)-5))
	}
	return fmt.Sprintf("%s %s's: %s; remove them, or the 'delete step", holdsForeign, s, strings.Join(objects, ", "))
}
