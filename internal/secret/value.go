package secret

import (
	"slices"

	"github.com/planrun/planrun/internal/text"
)

// Value returns a copy of a JSON value with every string in it masked.
func (m *Mask) Value(value any) any { return text.MapStrings(value, m.Text) }

// Among lists, in order, the strings of a JSON value that are secret as a whole.
func (m *Mask) Among(value any) []string {
	found := slices.DeleteFunc(stringsIn(value), func(text string) bool { return m.Text(text) != Placeholder })
	slices.Sort(found)
	return slices.Compact(found)
}

func stringsIn(value any) (found []string) {
	text.MapStrings(value, func(text string) string {
		found = append(found, text)
		return text
	})
	return found
}
