package text

import "slices"

// Union returns the strings of both lists, sorted and each once.
func Union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
