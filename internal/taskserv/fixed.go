package taskserv

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/planrun/planrun/internal/values"
)

// checkFixedValues refuses a value that had no effect. A contract may rewrite a
// value, so one counts as ignored only if the result is the same without it.
func (l Loader) checkFixedValues(ctx context.Context, request Request, q query, a answer) error {
	ignored := ignoredPaths(nil, q.Values, a.Taskserv)
	if q.Want == "instance" {
		ignored = slices.DeleteFunc(ignored, func(path values.Path) bool { return a.Taskserv[path[0]] == nil })
	}
	// A fixed value also stops the other fields of its record from being set,
	// so each is tried without the others.
	withoutIgnored := q
	for _, path := range ignored {
		withoutIgnored = withoutIgnored.without(path)
	}
	for _, path := range ignored {
		given, _ := path.In(q.Values)
		without := withoutIgnored
		without.Want, without.Path = "value", path
		with := without
		with.Values = values.Set{}.With("", without.Values).With("", path.Record(given)).Record()

		answers, err := l.evaluate(ctx, with)
		if err == nil && sameJSON(answers[0].Value, given) {
			continue
		}
		// There is no value at the path if it has a fixed parent that is not a record.
		got, blocked := any(nil), err != nil && a.hasScalarParent(path)
		if err == nil {
			got = answers[0].Value
			answers, err = l.evaluate(ctx, without) // which fails if the value is required
		}
		if blocked || err == nil && sameJSON(got, answers[0].Value) {
			if _, isRecord := got.(map[string]any); isRecord {
				return fmt.Errorf("%s: %q is a record that cannot be replaced; set its fields, or leave it out", request.Values.Origin(path), path.String())
			}
			return fmt.Errorf("%s: %q is fixed by %s/%s; give it `| default` there to let users set it",
				request.Values.Origin(path), path.String(), request.Folder.Path, ValuesFile)
		}
	}
	return nil
}

// hasScalarParent reports whether a parent of the path is not a record.
func (a answer) hasScalarParent(path values.Path) bool {
	for i := 1; i < len(path); i++ {
		if value, found := path[:i].In(a.Taskserv); found {
			if _, isRecord := value.(map[string]any); !isRecord {
				return true
			}
		}
	}
	return false
}

// ignoredPaths lists the paths of the given values that the result does not show.
func ignoredPaths(parent values.Path, given, result map[string]any) (paths []values.Path) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		path := append(slices.Clip(parent), key)
		got, exported := result[key]
		inner, isRecord := given[key].(map[string]any)
		if gotInner, gotRecord := got.(map[string]any); isRecord && (gotRecord || len(inner) > 0) {
			paths = append(paths, ignoredPaths(path, inner, gotInner)...)
		} else if !exported || !sameJSON(given[key], got) {
			paths = append(paths, path)
		}
	}
	return paths
}

// sameJSON compares values whose numbers may be of different types or spellings.
func sameJSON(a, b any) bool {
	plain := func(value any) (decoded any) {
		encoded, _ := json.Marshal(value) // both came from JSON or YAML
		_ = json.Unmarshal(encoded, &decoded)
		return decoded
	}
	return reflect.DeepEqual(plain(a), plain(b))
}
