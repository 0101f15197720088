package kube

// Share makes an object use the memory of a manifest wherever the two are equal.
// Neither may be changed in place afterwards.
func Share(object, manifest *Object) {
	if object == nil || manifest == nil {
		return
	}
	for key, field := range object.Object {
		if like, has := manifest.Object[key]; has && key != "metadata" && share(field, like) {
			object.Object[key] = like
		}
	}
}

// share reports whether two values are equal. If they are not, it shares their equal parts.
func share(value, like any) bool {
	switch value := value.(type) {
	case map[string]any:
		fields, equal := like.(map[string]any)
		equal = equal && len(fields) == len(value)
		for key, field := range value {
			if other, has := fields[key]; has && share(field, other) {
				value[key] = other
			} else {
				equal = false
			}
		}
		return equal
	case []any:
		items, equal := like.([]any)
		equal = equal && len(items) == len(value)
		for i := range min(len(value), len(items)) {
			if share(value[i], items[i]) {
				value[i] = items[i]
			} else {
				equal = false
			}
		}
		return equal
	case string, int64, float64, bool, nil:
		return value == like
	}
	return false
}
