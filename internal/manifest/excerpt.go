package manifest

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	// linesAround is how many lines an excerpt shows on each side of the fault.
	linesAround = 3
	// maxExcerptLine is the longest line shown. A longer one is left out whole:
	// part of a secret could no longer be masked by its value.
	maxExcerptLine = 2000
	masked         = "(secret)"
)

// excerpt returns the rendered lines around the one with index fault.
func (s *source) excerpt(fault int) string {
	first, last := max(0, fault-linesAround), min(len(s.lines)-1, fault+linesAround)
	for last > fault && s.line(last) == "" {
		last--
	}
	var out strings.Builder
	for i, line := range s.maskedLines(first, last) {
		marker := " "
		if first+i == fault {
			marker = ">"
		}
		if len(line) > maxExcerptLine {
			line = fmt.Sprintf("(a line of %d bytes)", len(line))
		}
		fmt.Fprintf(&out, "\n%s %*d | %s", marker, len(fmt.Sprint(last+1)), first+i+1, line)
	}
	return out.String()
}

// maskedLines returns the lines from first to last without the data of Secrets. The
// YAML may be invalid, so it works line by line, and errs towards hiding too much.
func (s *source) maskedLines(first, last int) []string {
	var lines []string
	start := first
	for start > 0 && !s.separates(start) {
		start--
	}
	mask := newMask()
	for i := start; i <= last; i++ {
		if i == start || s.separates(i) {
			mask.enter(s.document(i))
		}
		if line := mask.apply(s.line(i), s.continuesValue(i)); i >= first {
			lines = append(lines, line)
		}
	}
	return lines
}

// continuesValue reports whether line i was begun by a line break in a value.
func (s *source) continuesValue(i int) bool {
	span, ok := s.spanAt(s.lines[i] - 1)
	if !ok || span.End > s.lines[i] {
		return ok
	}
	return s.line(i) != ""
}

func (s *source) separates(i int) bool { return isSeparator(s.line(i)) && !s.continuesValue(i) }

// document returns the text of the document that starts at line i.
func (s *source) document(i int) string {
	end := i + 1
	for end < len(s.lines) && !s.separates(end) {
		end++
	}
	return s.text[s.lines[i]:s.lineStart(end)]
}

// A mask hides data and stringData, line by line.
type mask struct {
	secretKind, anyKind, dataKey, otherField, entry *regexp.Regexp

	active bool
	// dataIndent and entryIndent are the columns of the data key that the line
	// is under and of its entries, or -1.
	dataIndent, entryIndent int
}

func newMask() *mask {
	return &mask{
		secretKind: regexp.MustCompile(`\bkind["']?\s*:?[^\n\w]*\s*(\w+\s+)?["']?Secret`),
		anyKind:    regexp.MustCompile(`\bkind["']?\s*:\s*["']?\w`),
		dataKey:    regexp.MustCompile(`(^|[\s{,])["']?(data|stringData)["']?\s*(:|$)`),
		otherField: regexp.MustCompile(`^[\s-]*(apiVersion|kind|metadata|type|immutable):(\s|$)`),
		entry:      regexp.MustCompile(`^\s*["']?[\w.-]+["']?:(\s|$)`),
	}
}

// enter starts a document. One that names no kind may be a Secret too.
func (m *mask) enter(document string) {
	m.active = m.secretKind.MatchString(document) || !m.anyKind.MatchString(document)
	m.dataIndent, m.entryIndent = -1, -1
}

func (m *mask) apply(line string, continuesValue bool) string {
	content := strings.TrimLeft(line, blanks)
	if !m.active || content == "" {
		return line
	}
	indent := len(line) - len(content)
	if indent <= m.dataIndent && !continuesValue && m.otherField.MatchString(line) {
		m.dataIndent = -1
	}
	if indent <= m.dataIndent && !continuesValue || m.dataIndent < 0 {
		if key := m.dataKey.FindStringIndex(line); key != nil {
			m.dataIndent, m.entryIndent = len(line)-len(strings.TrimLeft(line, blanks+"-")), -1
			return hideFrom(line, key[1])
		}
	}
	if m.dataIndent < 0 {
		return line
	}
	if m.entryIndent < 0 {
		m.entryIndent = indent
	}
	if key := m.entry.FindString(line); key != "" && indent == m.entryIndent && !continuesValue {
		return hideFrom(line, len(strings.TrimRight(key, blanks)))
	}
	return line[:indent] + masked
}

func hideFrom(line string, offset int) string {
	if strings.TrimSpace(line[offset:]) == "" {
		return line
	}
	return line[:offset] + " " + masked
}
