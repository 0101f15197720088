package secret

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// Within lists, in order, the known secrets that text holds in any spelling, as
// they were added. That includes the values of Secret objects, except ordinary
// words: given to [Mask.Add] in a later run, those would hide objects' names.
//
// A part of a secret does not count: a rotated key shares its first line with
// the key that replaced it.
func (m *Mask) Within(text string) []string {
	return m.within(text, func(entry) bool { return true })
}

// WithinValue is [Mask.Within] for the strings of a JSON value.
func (m *Mask) WithinValue(value any) []string { return m.Within(joinStrings(value)) }

func joinStrings(value any) string { return strings.Join(stringsIn(value), "\n") }

func (m *Mask) within(text string, wanted func(entry) bool) []string {
	var candidates []string
	m.mu.Lock()
	for value, e := range m.known {
		if !e.ordinary && wanted(e) {
			candidates = append(candidates, value)
		}
	}
	m.mu.Unlock()
	if len(candidates) == 0 {
		return nil
	}
	slices.Sort(candidates)
	text += decodeBase64Runs(text)
	var found []string
	for _, value := range candidates {
		if holds(text, value) {
			found = append(found, value)
		}
	}
	return found
}

// holds reports whether text has each line of value, however they are indented.
func holds(text, value string) bool {
	has := func(part string) bool {
		return slices.ContainsFunc(wholeSpellings(part), func(form string) bool { return occurs(text, form) })
	}
	if has(value) {
		return true
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); line != "" && !has(line) {
			return false
		}
	}
	return true
}

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{8,}`)

// decodeBase64Runs decodes whatever in text may be base64, a line for each.
func decodeBase64Runs(text string) string {
	var decoded []byte
	for _, run := range base64Run.FindAllString(text, -1) {
		// The run may begin with other letters, such as the n of a \n.
		for skip := range 4 {
			decoded, _ = base64.RawStdEncoding.AppendDecode(append(decoded, '\n'), []byte(run[skip:])) // what decodes is enough
		}
	}
	return string(decoded)
}
