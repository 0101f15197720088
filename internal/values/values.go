// Package values gathers what a user sets on a taskserv, from files and flags,
// into one record.
package values

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/sops"
)

// maxDepth bounds the nesting of a value.
const maxDepth = 64

// A Set is layers of values, merged: later wins, and records merge deeply.
// The zero Set is empty.
type Set struct {
	layers []layer
}

type layer struct {
	source string // a file's path, or a flag
	text   string // the file's content, to find a field's line in
	record map[string]any
	// coerced is the layer's part of [Set.Coerced].
	coerced []Path
	// secret marks a SOPS file, which stays sealed while the record holds placeholders.
	secret bool
	sealed *sops.File
}

// With returns the set with a record on top. source names where it came from.
func (s Set) With(source string, record map[string]any) Set {
	return s.with(layer{source: source, record: record})
}

func (s Set) with(top layer) Set { return Set{layers: append(slices.Clip(s.layers), top)} }

// Then returns the set with all of another on top.
func (s Set) Then(other Set) Set { return Set{layers: slices.Concat(s.layers, other.layers)} }

// Record returns the merged values, as a copy.
func (s Set) Record() map[string]any {
	merged := map[string]any{}
	for _, layer := range s.layers {
		merge(merged, layer.record)
	}
	return merged
}

func merge(into, from map[string]any) {
	for key, value := range from {
		record, isRecord := value.(map[string]any)
		if !isRecord {
			into[key] = value
			continue
		}
		target, ok := into[key].(map[string]any)
		if !ok {
			target = map[string]any{}
			into[key] = target
		}
		merge(target, record)
	}
}

// Origin names the file and line, or the flag, that last set the path.
func (s Set) Origin(path Path) string {
	for _, layer := range slices.Backward(s.layers) {
		if _, set := path.In(layer.record); set {
			return layer.source + lineOf(layer.text, path)
		}
	}
	return "values"
}

// lineOf returns ":N" for the line on which the path's last key seems to be set.
func lineOf(text string, path Path) string {
	offset := 0
	for _, key := range path {
		at := regexp.MustCompile(`(?m)^[^#\n]*?\b` + regexp.QuoteMeta(key) + `["']?\s*[=:|.\]]`).FindStringIndex(text[offset:])
		if at == nil {
			return ""
		}
		offset += at[1] - 1
	}
	return fmt.Sprintf(":%d", strings.Count(text[:offset], "\n")+1)
}

// Leaves lists, in order, the path of every value that is not itself a record.
func Leaves(record map[string]any) []Path {
	var paths []Path
	for _, key := range slices.Sorted(maps.Keys(record)) {
		inner, isRecord := record[key].(map[string]any)
		if !isRecord {
			paths = append(paths, Path{key})
		}
		for _, path := range Leaves(inner) {
			paths = append(paths, append(Path{key}, path...))
		}
	}
	return paths
}

var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d{3}`)

// check refuses values that Nickel cannot represent exactly, or in bounded space.
func check(value any, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("values nest deeper than the limit of %d levels", maxDepth)
	}
	var inner []any
	switch value := value.(type) {
	case map[string]any:
		inner = slices.Collect(maps.Values(value))
	case []any:
		inner = value
	case json.Number:
		if _, err := value.Int64(); err != nil && !strings.ContainsAny(string(value), ".eE") {
			return errors.New("an integer does not fit in 64 bits; give it as a string")
		}
		// Nickel's numbers are exact, so it would spell out 1e999999999.
		if _, err := value.Float64(); err != nil || hugeExponent.MatchString(string(value)) {
			return errors.New("a number is out of range; if it is text, give it as a string")
		}
	}
	for _, item := range inner {
		if err := check(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}
