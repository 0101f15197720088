package text

import "slices"

// Union returns the strings of the lists, sorted and each once.
func Union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
