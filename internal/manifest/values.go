package manifest

import (
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/planrun/planrun/internal/manifest/scalar"
	"github.com/planrun/planrun/templates"
)

// The suggested fixes for a value that YAML would misread.
const (
	fixQuote     = "add | quote, or | safe if it is meant as YAML"
	fixWhole     = `put the whole scalar through | quote, as in {{ (a ~ ":" ~ b) | quote }}`
	fixHandQuote = "drop the quotes around it and add | quote"
	fixIndent    = "add | indent(N) to keep its lines in the block, or drop the block and add | quote"
	fixHeader    = "state the block's indentation, as in |2, or drop the block and add | quote"
	fixFolded    = "use a | block with | indent(N), or drop the block and add | quote"
	fixComment   = "add | quote, or take it out of the comment"
)

// valueError reports a printed value by its tag. The value itself may be secret.
func valueError(span templates.Span, what, fix string) error {
	return fmt.Errorf("%s: a value printed here %s; %s\n  %d | %s", span.At, what, fix, span.At.Line, span.At.Source)
}

// A valueCheck walks the scalars and the printed values of a file side by side,
// and makes sure that each value lies intact in a string or a comment.
type valueCheck struct {
	src *source
	// pending are the values not yet placed, and floor is where the last scalar ended.
	pending []templates.Span
	floor   int
	// searched is how far comments were looked for, and commentLine is the
	// number, from 1, of the last line found to have one.
	searched, commentLine int
	// literals are those not yet placed, and encodedEnd is where the last one that is read as YAML ends.
	literals   []templates.Literal
	encodedEnd int
}

func newValueCheck(src *source) *valueCheck {
	return &valueCheck{src: src, pending: src.spans, literals: src.literals}
}

// visit checks the values up to the end of n.
func (c *valueCheck) visit(n *yaml.Node) error {
	for _, child := range n.Content {
		if err := c.visit(child); err != nil {
			return err
		}
	}
	if n.Kind != yaml.ScalarNode || len(c.pending)+len(c.literals) == 0 {
		return nil
	}
	e := c.src.extent(n)
	if isEmpty(n) {
		return c.null(e.start)
	}
	for ; len(c.pending) > 0 && c.pending[0].Start <= e.end; c.pending = c.pending[1:] {
		var err error
		switch span := c.pending[0]; {
		case span.Start >= e.start && span.Start < e.end:
			err = c.inside(span, n, e)
		case span.Start == e.end && span.End == e.end: // nothing, at the scalar's end
		case span.Start == e.end && n.Style&quoteStyle != 0:
			err = valueError(span, "holds a quote, which would end the string", fixHandQuote)
		case span.Start == e.end && n.Style&blockStyle != 0:
			err = valueError(span, "has a line that would leave the block scalar", fixIndent)
		default:
			err = c.outside(span)
		}
		if err != nil {
			return err
		}
	}
	c.floor = e.end
	return c.literalsIn(n, e)
}

// finish checks the values after the last scalar.
func (c *valueCheck) finish() error { return c.before(len(c.src.text) + 1) }

// before checks the values that start before offset, and in no scalar.
func (c *valueCheck) before(offset int) error {
	for ; len(c.pending) > 0 && c.pending[0].Start < offset; c.pending = c.pending[1:] {
		if err := c.outside(c.pending[0]); err != nil {
			return err
		}
	}
	return nil
}

// null checks a place where nothing was written: no empty value may be the reason.
func (c *valueCheck) null(offset int) error {
	if err := c.before(offset); err != nil {
		return err
	}
	if err := c.strayBlock(offset); err != nil || len(c.pending) == 0 {
		return err
	}
	span, text := c.pending[0], c.src.text
	key := c.src.lineUpTo(offset)
	if span.Start < span.End || strings.TrimLeft(text[offset:span.Start], whiteSpace) != "" || strings.TrimLeft(key, blanks) == "" {
		return nil
	}
	// On a line of its own, the value belongs to the key only if it is further in.
	keyColumn := len(key) - len(strings.TrimLeft(key, blanks+"-"))
	if c.src.lineAt(span.Start) == c.src.lineAt(offset) || !span.NoItems && len(c.src.lineUpTo(span.Start)) > keyColumn {
		return valueError(span, "is empty, which YAML would read as null", fixQuote)
	}
	return nil
}

// inside checks a value that starts in the scalar n.
func (c *valueCheck) inside(span templates.Span, n *yaml.Node, e extent) error {
	if n.Style&blockStyle != 0 {
		return c.inBlock(span, n, e)
	}
	value, fix := c.src.text[span.Start:span.End], fixQuote
	switch {
	case value == "":
		return nil
	case n.Style&quoteStyle != 0:
		fix = fixHandQuote
	case span.Start > e.start || span.End < e.end:
		fix = fixWhole
	}
	lead, trail := c.src.around(span)
	switch {
	case strings.ContainsAny(value, breaks):
		return valueError(span, "holds a line break, which YAML would not keep", fix)
	case n.Style&yaml.SingleQuotedStyle != 0 && strings.Contains(value, "'"),
		n.Style&yaml.DoubleQuotedStyle != 0 && (strings.ContainsAny(value, `"\`) || endsInEscape(lead)):
		return valueError(span, "would be changed by the quotes or escapes of the string around it", fix)
	case span.End > e.end:
		return valueError(span, "would be cut short, or change the structure of the YAML", fix)
	case strings.ContainsAny(value[:1], blanks) && endsLine(lead),
		strings.ContainsAny(value[len(value)-1:], blanks) && startsWithBreak(trail):
		return valueError(span, "has white space at an end, which YAML would drop", fix)
	case n.Style&quoteStyle != 0, n.Tag == "!!str" && n.Style&yaml.TaggedStyle != 0:
		return nil
	case isMergeKey(n):
		return valueError(span, "would be read as a merge key", fix)
	}
	switch resolved, err := scalar.Resolve(n.Value); {
	case err != nil:
		return valueError(span, "is a string, but YAML would read a number", fix)
	case resolved != n.Value:
		return valueError(span, "is a string, but YAML would read "+describe(resolved), fix)
	default:
		return nil
	}
}

func (c *valueCheck) inBlock(span templates.Span, n *yaml.Node, e extent) error {
	text := c.src.text
	value := text[span.Start:span.End]
	switch {
	case value == "":
		return nil
	case span.End > e.end:
		return valueError(span, "has a line that would leave the block scalar", fixIndent)
	case strings.ContainsAny(value, "\r\u0085"):
		return valueError(span, "holds a line ending that a block scalar would change", "drop the block and add | quote")
	case n.Style&yaml.FoldedStyle != 0 && strings.ContainsAny(value, breaks) &&
		c.src.lineStart(c.src.lineAt(span.Start)+1) < e.contentEnd:
		return valueError(span, "holds a line break, which a > block would fold", fixFolded)
	}
	for i := c.src.lineAt(span.Start); c.src.lineStart(i) < span.End; i++ {
		lineStart := c.src.lines[i]
		start := max(span.Start, lineStart)
		if start-lineStart >= e.indent || strings.IndexAny(text[start:span.End], breaks) == 0 {
			continue
		}
		if start == span.Start && start > lineStart {
			return valueError(span, "starts with white space, which YAML would take for indentation", fixHeader)
		}
		if start < span.End {
			return valueError(span, "has a line that would lose its indentation", fixIndent)
		}
	}
	return nil
}

// outside checks a value that starts in no scalar.
func (c *valueCheck) outside(span templates.Span) error {
	value := c.src.text[span.Start:span.End]
	lead, trail := c.src.around(span)
	switch {
	case c.inComment(span.Start):
		trail = strings.TrimLeft(trail, blanks)
		// A break may end the value, if what follows is a comment again.
		line, broken := strings.CutSuffix(value, "\n")
		if strings.ContainsAny(line, breaks) || broken && trail != "" && !strings.ContainsAny(trail[:1], "#\n") {
			return valueError(span, "holds a line break, which would end the comment", fixComment)
		}
		return nil
	case span.NoItems, value != "" && namesAnchor(lead, value):
		return nil
	case value != "":
		return valueError(span, "would be read as YAML syntax, not as a string", fixQuote)
	}
	lead = strings.TrimRight(lead, whiteSpace)
	if (strings.HasSuffix(lead, "[") || strings.HasSuffix(lead, ",")) && span.Start > c.floor &&
		strings.HasPrefix(strings.TrimLeft(trail, whiteSpace), "]") {
		return valueError(span, "is empty, so YAML would drop it from the list", fixQuote)
	}
	return nil
}

// inComment reports whether a # comes before offset, on its line and after the last scalar.
func (c *valueCheck) inComment(offset int) bool {
	line := c.src.lineAt(offset)
	from := min(offset, max(c.floor, c.src.lines[line], c.searched))
	c.searched = offset
	if strings.Contains(c.src.text[from:offset], "#") {
		c.commentLine = line + 1
	}
	return c.commentLine == line+1
}

// namesAnchor reports whether value is a part of a name such as &defaults-web.
func namesAnchor(lead, value string) bool {
	inName := func(r rune) bool { return r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	lead = strings.TrimRightFunc(lead, inName)
	return strings.TrimFunc(value, inName) == "" && (strings.HasSuffix(lead, "&") || strings.HasSuffix(lead, "*"))
}

// endsInEscape reports whether text ends with a backslash that is not itself escaped.
func endsInEscape(text string) bool { return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1 }

// endsLine reports whether only blanks follow the last line break of text.
func endsLine(text string) bool {
	text = strings.TrimRight(text, blanks)
	return strings.TrimRight(text, breaks) != text
}

func startsWithBreak(text string) bool {
	text = strings.TrimLeft(text, blanks)
	return strings.TrimLeft(text, breaks) != text
}
