package text

// MapStrings copies a JSON value, passing each string other than a key through change.
func MapStrings[T any](value any, change func(string) T) any {
	return MapScalars(value, func(scalar any) any {
		if text, isText := scalar.(string); isText {
			return change(text)
		}
		return scalar
	})
}

// MapScalars copies a JSON value, passing all that is neither a list nor a record through change.
func MapScalars(value any, change func(any) any) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = MapScalars(item, change)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key] = MapScalars(field, change)
		}
		return fields
	}
	return change(value)
}
