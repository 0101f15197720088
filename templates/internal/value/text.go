package value

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/planrun/planrun/templates/internal/syntax"
)

// A Text is a string that knows which of its parts are data. The rest was
// written by the template's author, who may mean it as YAML syntax.
type Text struct {
	S string
	// Marks are in order and do not overlap. Texts share them: never change one.
	Marks []Mark
	// Literals are kept in the same way.
	Literals []Literal
	// Secrets are the parts that came from a secret. Unlike marks, they outlast
	// quoting and the filter safe.
	Secrets []Extent
}

// A Mark is a part of a text that came from the values. It may be empty.
type Mark struct {
	Start, End int
	// At is the tag that first printed it, if one has.
	At *syntax.Position
	// NoItems marks the result of joining an empty list.
	NoItems bool
}

// Authored returns s as the author's own text.
func Authored(s string) Text { return Text{S: s} }

// Data returns s as data.
func Data(s string) Text { return Text{S: s, Marks: []Mark{{End: len(s)}}} }

// AsData returns t as data throughout.
func (t Text) AsData() Text { return Data(t.S).WithSecrets(t.Secrets) }

// AsAuthored returns t as the author's own text. Its secrets stay secret.
func (t Text) AsAuthored() Text { return Authored(t.S).WithSecrets(t.Secrets) }

// Derive returns s, which was computed from t: it is data if any of t is,
// and secret if any of t is.
func (t Text) Derive(s string) Text {
	switch {
	case len(t.Marks) == 0:
		return Authored(s).SecretIf(len(t.Secrets) > 0)
	case s == "" && t.S == "":
		return t
	default:
		return Data(s).SecretIf(len(t.Secrets) > 0)
	}
}

// DeriveEscaped is [Text.Derive] for a result of [Text.Escape], which knows its secrets.
func (t Text) DeriveEscaped(escaped Text) Text {
	return t.Derive(escaped.S).WithSecrets(escaped.Secrets)
}

// Recase returns s, which is t in another case.
func (t Text) Recase(s string) Text {
	if len(s) == len(t.S) {
		return Text{s, t.Marks, t.Literals, t.Secrets}
	}
	return t.Derive(s)
}

// Slice returns the bytes from start to end. Nothing, cut from data, is data.
func (t Text) Slice(start, end int) Text {
	if start == end {
		return t.Derive("")
	}
	part := Text{S: t.S[start:end], Literals: t.literalsIn(start, end), Secrets: t.secretsIn(start, end)}
	first := sort.Search(len(t.Marks), func(i int) bool { return t.Marks[i].End >= start })
	for _, m := range t.Marks[first:] {
		if m.Start > end {
			break
		}
		if from, to := max(m.Start, start), min(m.End, end); from < to || m.Start == m.End {
			part.Marks = append(part.Marks, Mark{from - start, to - start, m.At, m.NoItems})
		}
	}
	return part
}

// IsPublic reports whether t has no data and no secret, so that an error may quote it.
func (t Text) IsPublic() bool { return len(t.Marks)+len(t.Secrets) == 0 }

// Shown returns t for an error message: quoted if the author wrote it, and
// withheld if it is data, which may be secret.
func (t Text) Shown() string {
	if !t.IsPublic() {
		return "(a value)"
	}
	return strconv.Quote(t.S)
}

// A Builder joins texts. Past [MaxText] it drops what it is given, and Err says so.
type Builder struct {
	text     strings.Builder
	marks    []Mark
	literals []Literal
	secrets  []Extent
	full     bool
}

// Len returns the number of bytes so far.
func (b *Builder) Len() int { return b.text.Len() }

// Add appends the author's text s.
func (b *Builder) Add(s string) { b.Print(Authored(s), nil) }

// AddText appends t.
func (b *Builder) AddText(t Text) { b.Print(t, nil) }

// Pad appends s count times, if count is positive.
func (b *Builder) Pad(s string, count int) {
	b.full = b.full || count > MaxText/max(1, len(s))
	if count > 0 && !b.full {
		b.Add(strings.Repeat(s, count))
	}
}

// Print appends t, and notes at as the place of data that has none yet.
func (b *Builder) Print(t Text, at *syntax.Position) {
	b.full = b.full || b.Len()+markSize*(len(b.marks)+len(b.literals)+len(b.secrets))+Size(t) > MaxText
	if b.full {
		return
	}
	if len(b.marks)+len(t.Marks) > cap(b.marks) {
		b.marks = slices.Grow(b.marks, len(b.marks)+len(t.Marks))
	}
	for _, m := range t.Marks {
		if m.At == nil {
			m.At = at
		}
		b.marks = append(b.marks, Mark{b.Len() + m.Start, b.Len() + m.End, m.At, m.NoItems})
	}
	for _, literal := range t.Literals {
		literal.At = cmp.Or(literal.At, at)
		b.literals = append(b.literals, literal.moved(b.Len()))
	}
	b.secrets = appendSecrets(b.secrets, t.Secrets, b.Len())
	b.text.Grow(len(t.S)) // doubles, where append would copy a large text many more times
	b.text.WriteString(t.S)
}

// Err returns [ErrText] if something was dropped.
func (b *Builder) Err() error {
	if b.full {
		return ErrText
	}
	return nil
}

// Text returns what was built.
func (b *Builder) Text() (Text, error) {
	return Text{b.text.String(), b.marks, b.literals, b.secrets}, b.Err()
}
