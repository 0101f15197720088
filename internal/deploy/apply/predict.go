package apply

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/planrun/planrun/internal/kube"
)

// This file works out what an apply does, for when the server cannot show it.

// pruned returns the live object without the fields that the apply is to remove.
func (r Request) pruned() *kube.Object {
	return without(r.Live, fieldsOf(managersOf(r.Live, manager.isApplier)).Union(r.fields), r.keepingReplicas(), fieldsOf(r.otherManagers(r.Live)))
}

// predicted returns the object as the apply will leave it, less new defaults.
func (r Request) predicted() *kube.Object {
	merged := overlay(r.pruned().Object, r.Manifest.DeepCopy().Object, fieldsOf(managersOf(r.Live, anyManager)))
	return &kube.Object{Object: merged.(map[string]any)}
}

// without returns a copy of an object that lacks those of the fields which
// neither the manifest nor another manager has. As on the server, a record that
// nobody has a part of goes too.
func without(object *kube.Object, fields *fieldpath.Set, manifest *kube.Object, others *fieldpath.Set) *kube.Object {
	object = object.DeepCopy()
	for path := range fields.All() {
		for _, depth := lookup(manifest, path); depth < len(path); depth++ {
			if !covers(others, path[:depth+1]) {
				remove(object.Object, path[:depth+1])
				break
			}
		}
	}
	return object
}

// overlay merges a declared value into a live one, in place. The fields that are
// managed below it show which lists merge by a key, and which records are atomic.
func overlay(live, declared any, managed *fieldpath.Set) any {
	switch declared := declared.(type) {
	case map[string]any:
		fields, isRecord := live.(map[string]any)
		if !isRecord {
			return declared
		}
		for name, field := range declared {
			element := fieldpath.PathElement{FieldName: &name}
			below := managed.WithPrefix(element)
			if managed.Members.Has(element) && below.Empty() {
				fields[name] = field
			} else {
				fields[name] = overlay(fields[name], field, below)
			}
		}
		return fields
	case []any:
		items, _ := live.([]any)
		return overlayItems(items, declared, managed)
	}
	return declared
}

// overlayItems returns the declared items, and after them those that others have added.
func overlayItems(live, declared []any, managed *fieldpath.Set) []any {
	var elements []fieldpath.PathElement
	for path := range managed.All() {
		if !slices.ContainsFunc(elements, path[0].Equals) {
			elements = append(elements, path[0])
		}
	}
	for _, element := range elements {
		from, to := indexOf(live, element), indexOf(declared, element)
		switch {
		case from < 0:
		case to < 0:
			declared = append(declared, live[from])
		default:
			declared[to] = overlay(live[from], declared[to], managed.WithPrefix(element))
		}
	}
	return declared
}
