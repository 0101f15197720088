package secret

import (
	"cmp"
	"slices"
	"strings"
)

// Anything shorter than this turns up inside ordinary words, so it is masked
// only where it stands alone.
const shortestFragment = 6

// A matcher finds a fixed set of spellings.
type matcher struct {
	long  *strings.Replacer
	short []string
}

func newMatcher(sets ...valueSet) *matcher {
	var all, short []string
	for _, set := range sets {
		for _, spellings := range set {
			all = append(all, spellings...)
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	// The placeholder maps to itself, so that masking twice changes nothing.
	pairs := []string{Placeholder, Placeholder}
	for _, form := range slices.Compact(all) {
		if len(form) >= shortestFragment {
			pairs = append(pairs, form, Placeholder)
		} else {
			short = append(short, form)
		}
	}
	return &matcher{strings.NewReplacer(pairs...), short}
}

func (m *matcher) replace(text string) string {
	text = m.long.Replace(text)
	for _, form := range m.short {
		text = replaceAlone(text, form)
	}
	return text
}

// occurs reports whether a matcher would find form in text.
func occurs(text, form string) bool {
	return strings.Contains(text, form) && (len(form) >= shortestFragment || replaceAlone(text, form) != text)
}

// replaceAlone masks form wherever it is not part of a longer word.
func replaceAlone(text, form string) string {
	var masked strings.Builder
	done := 0
	for from := 0; ; {
		i := strings.Index(text[from:], form)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(form)
		if from = start + 1; (start == 0 || !isWordByte(text[start-1])) && (end == len(text) || !isWordByte(text[end])) {
			masked.WriteString(text[done:start] + Placeholder)
			done, from = end, end
		}
	}
	if done == 0 {
		return text
	}
	return masked.String() + text[done:]
}

func isWordByte(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
