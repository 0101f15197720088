package builtin

import (
	"errors"
	"io"
	"iter"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const maxPattern = 10_000

// A pattern searches one subject as Python's re does, on Go's engine. Where the
// two would disagree about that subject, it refuses.
type pattern struct {
	*call
	subject string
	*regexp.Regexp
	// resumed is the pattern behind one character of context, which is the way
	// to search from an offset without ^ and \b taking it for the start.
	resumed *regexp.Regexp
	// size is the number of instructions, any of which may run for a character.
	size int
}

// pattern compiles the call's "pattern" argument. It returns nil after an error.
func (c *call) pattern(subject string) *pattern {
	source, flags := c.textArg("pattern", "").S, ""
	if c.flag("ignorecase") {
		flags += "(?i)"
	}
	if c.flag("multiline") {
		flags += "(?m)"
	}
	if len(source) > maxPattern {
		c.check(errors.New("the pattern is too long"))
	}
	source = c.translate(flags+source, subject)
	if !c.check(c.Scan(len(subject) + 200*(len(source)+8))) {
		return nil
	}
	size := programSize(source)
	if !c.check(c.Scan(200 * size)) {
		return nil
	}
	re, err := regexp.Compile(source)
	resumed, errResumed := regexp.Compile(`(?s:.)(` + source + `)`)
	if err != nil || errResumed != nil { // the library's errors quote the pattern, which may be a value
		c.check(errors.New("the pattern is malformed, or uses lookaround or a backreference, which are not supported"))
		return nil
	}
	return &pattern{c, subject, re, resumed, size}
}

// programSize returns 0 for a pattern that does not compile.
func programSize(source string) int {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return 0
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return 0
	}
	return len(program.Inst)
}

// translate rewrites a Python pattern for Go.
func (c *call) translate(source, subject string) string {
	var out strings.Builder
	multiline, inClass := hasMultilineFlag(source), false
	for i := 0; i < len(source); i++ {
		piece := source[i : i+1]
		switch rest := source[i:]; {
		case piece == `\` && len(rest) > 1:
			piece = c.translateEscape(rest[:2], subject)
			i++
		case inClass && strings.HasPrefix(rest, "[:"):
			piece = `\[`
		case inClass:
			inClass = piece != "]" || strings.HasSuffix(source[:i], "[") && !strings.HasSuffix(source[:i], `\[`) ||
				strings.HasSuffix(source[:i], "[^")
		case piece == "[":
			inClass = true
		case strings.HasPrefix(rest, "{,") && strings.HasPrefix(strings.TrimLeft(rest[2:], "0123456789"), "}"):
			piece = "{0"
		case piece == "$" && !multiline && strings.HasSuffix(subject, "\n"):
			c.check(errors.New(`$ is ambiguous on text that ends with a line break; write \\Z, or add | trim first`))
		}
		out.WriteString(piece)
	}
	return out.String()
}

func hasMultilineFlag(source string) bool {
	for strings.HasPrefix(source, "(?") {
		flags, rest, _ := strings.Cut(source[2:], ")")
		if strings.Trim(flags, "ims") != "" {
			break
		}
		source = rest
		if strings.Contains(flags, "m") {
			return true
		}
	}
	return false
}

func (c *call) translateEscape(escape, subject string) string {
	unusual := func(r rune) bool { return r >= utf8.RuneSelf || r == '\v' || '\x1c' <= r && r <= '\x1f' }
	switch {
	case escape == `\Z`:
		return `\z`
	case strings.ContainsAny(escape, "dDwWsSbB") && strings.ContainsFunc(subject, unusual):
		c.check(errors.New(escape + " is supported only on ASCII text; spell out the characters, as in [a-z0-9]"))
	case strings.ContainsAny(escape, "123456789"):
		c.check(errors.New("backreferences are not supported in a pattern"))
	}
	return escape
}

// A meter charges the budget for each character that a search reads, and ends the search
// when the budget does. Nothing else can interrupt one.
type meter struct {
	pattern *pattern
	rest    string
}

func (m *meter) ReadRune() (r rune, size int, err error) {
	if p := m.pattern; m.rest == "" || !p.check(p.Scan(16+4*p.size)) {
		return 0, 0, io.EOF
	}
	r, size = utf8.DecodeRuneInString(m.rest)
	m.rest = m.rest[size:]
	return r, size, nil
}

// from returns the offsets of the first match at or after start, and of its groups.
func (p *pattern) from(start int) []int {
	if start == 0 {
		return p.FindReaderSubmatchIndex(&meter{p, p.subject})
	}
	_, size := utf8.DecodeLastRuneInString(p.subject[:start])
	match := p.resumed.FindReaderSubmatchIndex(&meter{p, p.subject[start-size:]})
	if match == nil {
		return nil
	}
	for i, offset := range match {
		if offset >= 0 {
			match[i] += start - size
		}
	}
	return match[2:]
}

// matches differs from Go's FindAll in allowing an empty match right after another match.
func (p *pattern) matches() iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		var longest *pattern
		for start := 0; start <= len(p.subject) && p.check(p.Scan(512)); {
			match := p.from(start)
			if match == nil || !yield(match) {
				return
			}
			start = match[1]
			if match[0] < start {
				continue
			}
			if longest == nil {
				if longest = p.pattern(p.subject); longest == nil {
					return
				}
				longest.Longest()
				longest.resumed.Longest()
			}
			if other := longest.from(start); other != nil && other[1] > start {
				p.check(errors.New("the pattern prefers matching nothing to matching something, which is not supported"))
			}
			_, size := utf8.DecodeRuneInString(p.subject[start:])
			start += max(1, size)
		}
	}
}
