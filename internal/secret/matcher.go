package secret

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Anything shorter than this turns up inside ordinary words, so it is masked
// only where it stands alone.
const shortestFragment = 6

// A matcher finds a fixed set of spellings.
type matcher struct {
	// forms are the spellings, longest first. The replacer has all but the short ones.
	forms, short []string
	replacer     *strings.Replacer
}

func newMatcher(forms []string) *matcher {
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	m := &matcher{forms: slices.Compact(forms)}
	// The placeholder maps to itself, so that masking twice changes nothing.
	pairs := []string{Placeholder, Placeholder}
	for _, form := range m.forms {
		if len(form) >= shortestFragment {
			pairs = append(pairs, form, Placeholder)
		} else {
			m.short = append(m.short, form)
		}
	}
	m.replacer = strings.NewReplacer(pairs...)
	return m
}

func (m *matcher) replace(text string) string {
	text = m.replacer.Replace(text)
	for _, form := range m.short {
		var masked strings.Builder
		done := 0
		for start := range occurrences(text, form) {
			masked.WriteString(text[done:start] + Placeholder)
			done = start + len(form)
		}
		if done > 0 {
			text = masked.String() + text[done:]
		}
	}
	return text
}

func (m *matcher) locate(text string) (joined [][2]int) {
	var found [][2]int
	for _, form := range m.forms {
		for start := range occurrences(text, form) {
			found = append(found, [2]int{start, start + len(form)})
		}
	}
	slices.SortFunc(found, func(a, b [2]int) int { return a[0] - b[0] })
	for _, part := range found {
		if last := len(joined) - 1; last >= 0 && part[0] <= joined[last][1] {
			joined[last][1] = max(joined[last][1], part[1])
		} else {
			joined = append(joined, part)
		}
	}
	return joined
}

// occurrences yields where form starts in text. A short form counts only where
// it is not part of a longer word.
func occurrences(text, form string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; {
			i := strings.Index(text[from:], form)
			if i < 0 {
				return
			}
			start, end := from+i, from+i+len(form)
			inWord := start > 0 && isWordByte(text[start-1]) || end < len(text) && isWordByte(text[end])
			if len(form) < shortestFragment && inWord {
				from = start + 1
				continue
			}
			if !yield(start) {
				return
			}
			from = end
		}
	}
}

func occurs(text, form string) bool {
	for range occurrences(text, form) {
		return true
	}
	return false
}

func isWordByte(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
