package builtin

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/planrun/planrun/templates/internal/value"
)

// nextLine returns where the line at start ends and the next begins, by Python's breaks.
func nextLine(s string, start int) (end, next int) {
	i := strings.IndexAny(s[start:], "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
	if i < 0 {
		return len(s), len(s)
	}
	end = start + i
	if strings.HasPrefix(s[end:], "\r\n") {
		return end, end + 2
	}
	_, size := utf8.DecodeRuneInString(s[end:])
	return end, end + size
}

func indent(c *call) (any, error) {
	text, first, blank := c.asText(c.in), c.flag("first"), c.flag("blank")
	prefix, isText := c.arg("width").(value.Text)
	if !isText {
		prefix = c.spaces(c.intArg("width", 4))
	}
	var out value.Builder
	padded := text.S + "\n" // as Jinja does, so that a final empty line counts
	for start := 0; start < len(padded) && c.check(c.Step()); {
		end, next := nextLine(padded, start)
		if start == 0 && first || start > 0 && (blank || start < end) {
			out.AddText(prefix)
		}
		switch {
		case next == len(padded):
			addSlice(&out, text, start, end)
		case padded[end] == '\n':
			addSlice(&out, text, start, next)
		default:
			line := text.Slice(start, next)
			out.AddText(line.Derive(text.S[start:end] + "\n").WithSecrets(text.Slice(start, end).Secrets))
		}
		start = next
	}
	return rewritten(&out, text)
}

func (c *call) spaces(count int) value.Text {
	var out value.Builder
	out.Pad(" ", count)
	c.check(c.Allocate(out.Len()))
	text, err := out.Text()
	c.check(err)
	return text
}

func center(c *call) (any, error) {
	text, width := c.text(), c.intArg("width", 80)
	gap := max(0, width-utf8.RuneCountInString(text.S))
	left := gap/2 + gap&width&1
	return c.pad(text, left, gap-left)
}

func (c *call) pad(text value.Text, left, right int) (any, error) {
	fill := c.textArg("fillchar", " ").S
	if utf8.RuneCountInString(fill) != 1 {
		return nil, errors.New("the fill must be one character")
	}
	var out value.Builder
	out.Pad(fill, left)
	out.AddText(text)
	out.Pad(fill, right)
	return out.Text()
}

func truncate(c *call) (any, error) {
	text, length, end := c.asText(c.in), c.intArg("length", 255), c.textArg("end", "...")
	room, leeway := length-utf8.RuneCountInString(end.S), c.intArg("leeway", 5)
	if room < 0 || leeway < 0 {
		return nil, errors.New("the length is shorter than the end, or the leeway is negative")
	}
	if utf8.RuneCountInString(text.S) <= length+leeway {
		return text, nil
	}
	text = text.Head(room)
	if i := strings.LastIndexByte(text.S, ' '); i >= 0 && !c.flag("killwords") {
		text = text.Slice(0, i)
	}
	return c.Join([]any{text, end}, value.Text{})
}
