package manifest

import (
	"sort"
	"strconv"
	"strings"

	"github.com/planrun/planrun/internal/manifest/scalar"
	"github.com/planrun/planrun/templates"
)

// syntaxError explains why the document that follows offset does not parse: by
// the value that broke it, or else with the rendered lines around the fault.
func (s *source) syntaxError(offset int, err error) error {
	if span, ok := s.offendingValue(offset); ok {
		value := s.text[span.Start:span.End]
		switch lead := s.text[:span.Start]; {
		case strings.ContainsAny(value, breaks):
			return valueError(span, "holds a line break, which breaks the YAML", "add | quote, or | indent(N) in a block scalar")
		case strings.HasSuffix(lead, `"`), strings.HasSuffix(lead, "'"):
			return valueError(span, "breaks the quoted string around it", fixHandQuote)
		default:
			return valueError(span, "breaks the YAML", fixQuote)
		}
	}
	line, what := splitError(err)
	if name, ok := strings.CutPrefix(what, "unknown anchor '"); ok {
		// The name is left out: it may be a password that starts with *.
		name, _, _ = strings.Cut(name, "'")
		at := offset + max(0, strings.Index(s.text[offset:], "*"+name))
		return s.errorAt(at, "invalid YAML: an alias has no anchor; quote text that starts with *")
	}
	line = s.errorLine(offset, line, what)
	return s.errorAt(s.lines[line]+len(s.line(line))-len(strings.TrimLeft(s.line(line), blanks)), "invalid YAML: %s", what)
}

// splitError takes apart "yaml: line 3: what".
func splitError(err error) (line int, what string) {
	what = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(what, "line "); ok {
		number, rest, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		return line, rest
	}
	return 0, what
}

// errorLine returns the index of the line at fault. The library often names the
// line where the enclosing mapping starts, so look from there for the shortest
// part of the document that fails in the same way.
func (s *source) errorLine(offset, reported int, what string) int {
	last := len(s.lines) - 1
	first := min(max(s.lineAt(offset), reported-1), last)
	failsBy := func(line int) bool {
		err := firstError(s.text[offset:max(offset, s.lineStart(line+1))])
		if err == nil {
			return false
		}
		_, got := splitError(err)
		return got == what
	}
	if found := first + sort.Search(last-first+1, func(i int) bool { return failsBy(first + i) }); found <= last {
		return found
	}
	return first
}

// offendingValue finds the value that breaks the parse after offset, by replacing more
// and more of the values with a placeholder.
func (s *source) offendingValue(offset int) (templates.Span, bool) {
	var suspects []templates.Span
	for _, span := range s.spans {
		value := s.text[span.Start:span.End]
		if span.Start >= offset && (!scalar.Plain(value) || strings.ContainsAny(value, `"'\,[]{}?:`)) && !s.printsNothing(span) {
			suspects = append(suspects, span)
		}
	}
	keepBreaks := false
	parsesKeeping := func(kept int) bool {
		var text strings.Builder
		from := offset
		for _, span := range suspects[kept:] {
			text.WriteString(s.text[from:span.Start] + "x")
			from = span.End
			if keepBreaks && strings.HasSuffix(s.text[span.Start:from], "\n") {
				text.WriteByte('\n')
			}
		}
		return firstError(text.String()+s.text[from:]) == nil
	}
	if len(suspects) == 0 {
		return templates.Span{}, false
	}
	// The template may count on the line break that ends a value, as after | indent.
	if keepBreaks = !parsesKeeping(0); keepBreaks && !parsesKeeping(0) {
		return templates.Span{}, false
	}
	return suspects[sort.Search(len(suspects)-1, func(i int) bool { return !parsesKeeping(i + 1) })], true
}

// printsNothing reports whether span adds nothing to an empty line, where a placeholder
// would itself break the parse.
func (s *source) printsNothing(span templates.Span) bool {
	lead, trail := s.around(span)
	return span.NoItems || strings.Trim(s.text[span.Start:span.End], "\n") == "" && endsLine(lead) &&
		(startsWithBreak(trail) || strings.HasPrefix(trail, " "))
}

// firstError parses the first two documents of text: the last valid one, and the next.
func firstError(text string) error {
	parsed := 0
	for _, err := range roots(text) {
		if parsed++; err != nil || parsed == 2 {
			return err
		}
	}
	return nil
}
