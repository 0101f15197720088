package templates

import (
	"fmt"
	"sort"
	"strings"

	"github.com/planrun/planrun/templates/internal/eval"
	"github.com/planrun/planrun/templates/internal/value"
)

// Output is a rendered template, and where its parts came from.
// Output{Text: s} stands for a file that is not a template.
type Output struct {
	Text string

	marks    []value.Mark
	literals []value.Literal
	secrets  []value.Extent
	origins  []eval.Origin
}

// A Position is a line of a template.
type Position struct {
	File string
	Line int
	// Source is the text of that line.
	Source string
}

// String returns "file:line".
func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// A Span is a part of [Output.Text] that came from a string among the values,
// and that the template neither quoted nor marked safe. It may be empty.
type Span struct {
	Start, End int
	// At is the tag that printed it.
	At *Position
	// NoItems says that the span is empty because a list was, and not a string.
	NoItems bool
}

// Spans returns the parts of Text that are data and not syntax, in order.
func (o *Output) Spans() []Span {
	spans := make([]Span, len(o.marks))
	for i, m := range o.marks {
		spans[i] = Span{Start: m.Start, End: m.End, At: (*Position)(m.At), NoItems: m.NoItems}
	}
	return spans
}

// A Literal is a part of [Output.Text] that is YAML already: a number, or one
// line from quote or from a JSON or YAML filter.
type Literal struct {
	Span
	// Line counts, from 1, the lines of a mapping or list in block style. It is 0
	// where indentation means nothing.
	Line     int
	IsNumber bool
}

// Literals returns the parts of Text that keep their meaning only in the right place, in order.
func (o *Output) Literals() []Literal {
	literals := make([]Literal, len(o.literals))
	for i, l := range o.literals {
		literals[i] = Literal{Span{Start: l.Start, End: l.End, At: (*Position)(l.At)}, int(l.Line), l.IsNumber}
	}
	return literals
}

// Line returns the line of the rendered template that wrote the byte at offset.
// For text from another file, that is the line which included it. It reports
// false if Text is not from a template.
func (o *Output) Line(offset int) (line int, ok bool) {
	i := sort.Search(len(o.origins), func(i int) bool { return o.origins[i].Offset > offset })
	if i == 0 {
		return 0, false
	}
	from := o.origins[i-1]
	if !from.Verbatim {
		return from.Line, true
	}
	return from.Line + strings.Count(o.Text[from.Offset:min(offset, len(o.Text))], "\n"), true
}
