package value

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// A Kind tells apart Python's sequences, which print and compare differently.
type Kind int

// The kinds of [List]. Only a Mutable one may change.
const (
	Mutable Kind = iota
	Tuple
	Range
	View
)

// A List is a sequence.
type List struct {
	Items []any
	Kind  Kind
	// Names are the field names of a named tuple.
	Names []string
}

// NewList returns a list that owns items.
func NewList(items []any) *List { return &List{Items: items} }

// NewTuple returns a tuple.
func NewTuple(items ...any) *List { return &List{Items: items, Kind: Tuple} }

// A Next returns a sequence's next item, or false at its end.
type Next func() (item any, ok bool, err error)

// A Stream is what filters such as map and select return: a Python generator,
// whose items are computed when they are asked for.
type Stream struct {
	next  Next
	depth int
}

// NewStream returns the stream of next, which draws on source.
func NewStream(source any, next Next) (*Stream, error) {
	s := &Stream{next: next}
	if source, ok := source.(*Stream); ok {
		s.depth = source.depth + 1
	}
	if s.depth > MaxDepth {
		return nil, errDepth
	}
	return s, nil
}

// StreamOf returns a stream of items.
func StreamOf(items []any) *Stream { return &Stream{next: NewList(items).iterate()} }

// iterate sees what is appended meanwhile, as Python does.
func (l *List) iterate() Next {
	i := 0
	return func() (any, bool, error) {
		if i >= len(l.Items) {
			return nil, false, nil
		}
		i++
		return l.Items[i-1], true, nil
	}
}

// Iterate starts on the items of v: a record's keys, a string's characters.
func (b *Budget) Iterate(v any) (Next, error) {
	switch v := v.(type) {
	case *List:
		return v.iterate(), nil
	case *Stream:
		next := v.next
		v.next = nil
		if next == nil {
			return nil, errors.New("a lazy sequence can be read only once; add | list where it is made")
		}
		return next, nil
	default:
		items, err := b.Items(v)
		return NewList(items).iterate(), err
	}
}

// Items returns all the items of v. The caller must not change the slice.
func (b *Budget) Items(v any) ([]any, error) {
	switch v := v.(type) {
	case *List:
		return v.Items, b.Scan(Size(v))
	case *Dict:
		return v.Keys(), b.Scan(Size(v))
	case Text:
		return b.characters(v)
	case *Stream:
		return b.drain(v)
	case *Undefined:
		if v.Omitted {
			return nil, nil
		}
		return nil, v
	default:
		return nil, fmt.Errorf("%s has no items to loop over", Describe(v))
	}
}

func (b *Budget) characters(t Text) ([]any, error) {
	count := utf8.RuneCountInString(t.S)
	if count > MaxItems {
		return nil, ErrItems
	}
	if err := b.Allocate(4 * itemSize * count); err != nil {
		return nil, err
	}
	items := make([]any, 0, count)
	for i := 0; i < len(t.S); {
		_, size := utf8.DecodeRuneInString(t.S[i:])
		items = append(items, t.Slice(i, i+size))
		i += size
	}
	return items, nil
}

func (b *Budget) drain(s *Stream) ([]any, error) {
	next, err := b.Iterate(s)
	if err != nil {
		return nil, err
	}
	for items := []any(nil); len(items) <= MaxItems; {
		item, ok, err := next()
		if !ok || err != nil {
			return items, err
		}
		items = append(items, item)
	}
	return nil, ErrItems
}
