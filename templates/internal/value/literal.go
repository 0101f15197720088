package value

import (
	"sort"
	"strings"

	"github.com/planrun/planrun/templates/internal/syntax"
)

// A Literal is a part of a text that is YAML already: a number, or a line that
// a filter encoded. It is right only as long as it is put where it fits.
type Literal struct {
	Start, End int
	// At is the tag that first printed it, if one has.
	At *syntax.Position
	// Line counts, from 1, the lines of a block mapping or list. It is 0 where
	// indentation means nothing.
	Line     int32
	IsNumber bool
}

func (b *Budget) numeral(s string) Text {
	return Text{S: s, Literals: []Literal{{End: len(s), IsNumber: true}}}.SecretIf(b.secretNumbers[s])
}

// Encoded returns t, which is JSON or YAML. isBlock says that its lines must stay aligned.
func Encoded(t Text, isBlock bool) Text {
	text := Text{S: t.S, Secrets: t.Secrets}
	start, number := 0, int32(0)
	for line := range strings.Lines(t.S) {
		content := strings.TrimSuffix(line, "\n")
		end := start + len(content)
		if !isBlock {
			content = strings.TrimLeft(content, " ")
		} else if content != "" {
			number++
		}
		if content != "" {
			text.Literals = append(text.Literals, Literal{Start: end - len(content), End: end, Line: number})
		}
		start += len(line)
	}
	return text
}

// literalsIn returns those that lie wholly from start to end, measured from
// start. What an author cuts up is the author's own text.
func (t Text) literalsIn(start, end int) (inside []Literal) {
	first := sort.Search(len(t.Literals), func(i int) bool { return t.Literals[i].Start >= start })
	for _, literal := range t.Literals[first:] {
		if literal.End > end {
			break
		}
		inside = append(inside, literal.moved(-start))
	}
	return inside
}

func (l Literal) moved(by int) Literal {
	l.Start, l.End = l.Start+by, l.End+by
	return l
}
