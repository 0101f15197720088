package secret

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/planrun/planrun/internal/text"
)

// shortestNumber is the length of a PIN. Masking a shorter number would hide every count and step number.
const shortestNumber = 4

// AddValue marks the strings and the numbers of a JSON value as secret.
func (m *Mask) AddValue(value any) {
	m.Add(stringsIn(value)...)
	mapNumbers(value, func(spelling string, number any) any {
		if len(spelling) >= shortestNumber {
			asFloat, _ := strconv.ParseFloat(spelling, 64) // a chart prints a large number as 1.2345678e+07
			m.add(entry{number: true}, spelling, fmt.Sprint(asFloat))
		}
		return number
	})
}

// Value returns a copy of a JSON value with every string in it masked, and the numbers of [Mask.AddValue].
func (m *Mask) Value(value any) any {
	return m.mapSecretNumbers(text.MapStrings(value, m.Text), func(string) any { return Placeholder })
}

// Among lists, in order, the strings and numbers of a JSON value that are secret as a whole.
func (m *Mask) Among(value any) []string {
	found := slices.DeleteFunc(stringsIn(value), func(text string) bool { return m.Text(text) != Placeholder })
	m.mapSecretNumbers(value, func(spelling string) any {
		found = append(found, spelling)
		return nil
	})
	return text.Union(found)
}

func (m *Mask) mapSecretNumbers(value any, change func(spelling string) any) any {
	if !m.hasNumbers.Load() {
		return value
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return mapNumbers(value, func(spelling string, number any) any {
		if m.known[spelling].number {
			return change(spelling)
		}
		return number
	})
}

func mapNumbers(value any, change func(spelling string, number any) any) any {
	return text.MapScalars(value, func(scalar any) any {
		switch scalar.(type) {
		case json.Number, int64, float64:
			return change(fmt.Sprint(scalar), scalar)
		}
		return scalar
	})
}

func stringsIn(value any) (found []string) {
	text.MapStrings(value, func(text string) string {
		found = append(found, text)
		return text
	})
	return found
}
