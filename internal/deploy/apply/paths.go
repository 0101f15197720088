package apply

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/planrun/planrun/internal/kube"
)

// lookup follows a path into an object, which may be nil. It returns how many
// elements of the path exist, and the value if all do.
func lookup(object *kube.Object, path fieldpath.Path) (found any, depth int) {
	if object != nil {
		found = object.Object
	}
	for _, element := range path {
		exists := false
		switch container := found.(type) {
		case map[string]any:
			if element.FieldName != nil {
				found, exists = container[*element.FieldName]
			}
		case []any:
			if i := indexOf(container, element); i >= 0 {
				found, exists = container[i], true
			}
		}
		if !exists {
			return nil, depth
		}
		depth++
	}
	return found, depth
}

func valueAt(object *kube.Object, path fieldpath.Path) any {
	found, _ := lookup(object, path)
	return found
}

// indexOf finds the item of a list that a path element names.
func indexOf(items []any, element fieldpath.PathElement) int {
	return slices.IndexFunc(items, func(item any) bool {
		if element.Key == nil {
			return element.Value != nil && agrees((*element.Value).Unstructured(), item)
		}
		fields, _ := item.(map[string]any)
		return !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
			// A manifest may leave a key to its default, as with a port's protocol.
			return fields[key.Name] != nil && !agrees(fields[key.Name], key.Value.Unstructured())
		})
	})
}

// remove deletes the value at a path, in place, and returns the container.
func remove(container any, path fieldpath.Path) any {
	switch container := container.(type) {
	case map[string]any:
		if name := path[0].FieldName; name != nil && len(path) == 1 {
			delete(container, *name)
		} else if name != nil && container[*name] != nil {
			container[*name] = remove(container[*name], path[1:])
		}
	case []any:
		if i := indexOf(container, path[0]); i >= 0 && len(path) == 1 {
			return slices.Delete(container, i, i+1)
		} else if i >= 0 {
			container[i] = remove(container[i], path[1:])
		}
	}
	return container
}

// agrees reports whether live is what the server could have made of declared: it
// adds defaults, and writes quantities in its own way.
func agrees(declared, live any) bool {
	switch declared := declared.(type) {
	case map[string]any:
		fields, isRecord := live.(map[string]any)
		for key, field := range declared {
			if field != nil && !agrees(field, fields[key]) {
				return false
			}
		}
		return isRecord
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(declared, items, agrees)
	}
	a, errA := resource.ParseQuantity(fmt.Sprint(declared))
	b, errB := resource.ParseQuantity(fmt.Sprint(live))
	return fmt.Sprint(declared) == fmt.Sprint(live) || errA == nil && errB == nil && a.Equal(b)
}

// covers reports whether a set has a path, or anything below it.
func covers(set *fieldpath.Set, path fieldpath.Path) bool {
	below := set
	for _, element := range path {
		below = below.WithPrefix(element)
	}
	return set.Has(path) || !below.Empty()
}

func pathOf(names ...string) (path fieldpath.Path) {
	for _, name := range names {
		path = append(path, fieldpath.PathElement{FieldName: &name})
	}
	return path
}
