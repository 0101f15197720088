package secret

import (
	"slices"
	"strings"
	"unicode"
)

// AddDerived covers the secrets that a template has changed, as by hashing them.
// It marks as secret each line, among the strings of rendered, that still has a
// word after masking which is not in public, the same output without its secrets.
func (m *Mask) AddDerived(rendered any, public string) {
	known := map[string]bool{}
	for _, word := range words(public + Placeholder) {
		known[word] = true
	}
	leaks := func(text string) bool {
		return slices.ContainsFunc(words(m.Text(text)), func(word string) bool { return !known[word] })
	}
	var derived []string
	for _, text := range slices.DeleteFunc(stringsIn(rendered), func(text string) bool { return !leaks(text) }) {
		for line := range strings.Lines(text) {
			if leaks(line) {
				derived = append(derived, strings.TrimSpace(line))
			}
		}
	}
	m.add(entry{derived: true}, derived...)
}

// DerivedWithin lists the lines, among the strings of a JSON value, that
// [Mask.AddDerived] has marked.
func (m *Mask) DerivedWithin(value any) (found []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, text := range stringsIn(value) {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); m.known[line].derived {
				found = append(found, line)
			}
		}
	}
	return found
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
