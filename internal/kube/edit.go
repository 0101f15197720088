package kube

import "maps"

// With returns a copy of an object with the field at a path set, or removed if
// value is nil. The two share all that is not on that path.
func With(object *Object, value any, path ...string) *Object {
	return &Object{Object: with(object.Object, value, path)}
}

func with(fields map[string]any, value any, path []string) map[string]any {
	copied := make(map[string]any, len(fields)+1)
	maps.Copy(copied, fields)
	switch inner, _ := fields[path[0]].(map[string]any); {
	case len(path) > 1:
		copied[path[0]] = with(inner, value, path[1:])
	case value == nil:
		delete(copied, path[0])
	default:
		copied[path[0]] = value
	}
	return copied
}

// WithoutServerMetadata returns a shallow copy of an object without the metadata
// that only the server sets, as the output of `kubectl get` has it.
func WithoutServerMetadata(object *Object) *Object {
	metadata := maps.Clone(Field[map[string]any](object, "metadata"))
	for _, field := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		delete(metadata, field)
	}
	return With(object, metadata, "metadata")
}

// Patch returns a JSON merge patch that sets the field at a path.
func Patch(value any, path ...string) map[string]any { return with(nil, value, path) }
