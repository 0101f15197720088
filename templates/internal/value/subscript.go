package value

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
)

// Index returns v[key], or an [*Undefined] that calls it what.
func (b *Budget) Index(v, key any, what string) (any, error) {
	name, isName := key.(Text)
	if err := cmp.Or(Defined(key), b.Scan(len(name.S))); err != nil {
		return nil, err
	}
	var known func() []string
	switch v := v.(type) {
	case *Undefined:
		if v.Omitted {
			return nil, v
		}
		return v, nil // so that default covers a missing parent
	case *Dict:
		if item, ok := v.Get(key); ok {
			return item, nil
		}
		if name.IsPublic() { // a suggestion would reveal a value
			known = v.Names
		}
	case Object:
		if item, ok, err := v.Field(name.S); ok || err != nil {
			return item, err
		}
		known = v.FieldNames
	case *List:
		if i := slices.Index(v.Names, name.S); i >= 0 {
			return v.Items[i], nil
		}
		if i, ok := position(key, len(v.Items)); ok && v.Kind != View {
			return v.Items[i], nil
		}
	case Text:
		if !isName {
			chars, err := b.characters(v)
			if err != nil {
				return nil, err
			}
			return b.Index(NewList(chars), key, what)
		}
	case *Stream:
		return nil, errors.New("a lazy sequence has no subscripts; add | list")
	}
	missing := &Undefined{What: what, Name: name.S, Known: known}
	if list, ok := v.(*List); ok && !isName && list.Kind != View {
		missing.Advice = ": the list has length " + strconv.Itoa(len(list.Items))
	} else if _, ok := v.(*Dict); !ok && known == nil {
		missing.Advice = ": its parent is " + Describe(v)
	}
	return missing, nil
}

// position turns a subscript, which may count from the end, into an index.
func position(key any, length int) (int, bool) {
	i, ok := Int(key)
	if i < 0 {
		i += int64(length)
	}
	return int(i), ok && 0 <= i && i < int64(length)
}

// Slice returns v[start:stop:step], where a bound may be nil.
func (b *Budget) Slice(v any, bounds [3]any) (any, error) {
	switch v := v.(type) {
	case *List:
		if v.Kind == View {
			break
		}
		picked, err := pick(len(v.Items), bounds)
		part := &List{Items: make([]any, picked.count), Kind: v.Kind}
		for i := range part.Items {
			part.Items[i] = v.Items[picked.first+i*picked.step]
		}
		return b.Made(part, err)
	case Text:
		if err := b.Scan(4 * len(v.S)); err != nil {
			return nil, err
		}
		return b.Made(v.sliceRunes(bounds))
	}
	return nil, Expected("a list or a string to slice", v)
}

func (t Text) sliceRunes(bounds [3]any) (Text, error) {
	runes := []rune(t.S)
	picked, err := pick(len(runes), bounds)
	if err != nil || picked.count == 0 {
		return t.Derive(""), err
	}
	if picked.step == 1 {
		start, end := runeOffset(t.S, picked.first), runeOffset(t.S, picked.first+picked.count)
		return t.Slice(start, end), nil
	}
	part := make([]rune, picked.count)
	for i := range part {
		part[i] = runes[picked.first+i*picked.step]
	}
	return t.Derive(string(part)), nil
}

// Head returns the first count characters of t.
func (t Text) Head(count int) Text { return t.Slice(0, runeOffset(t.S, count)) }

func runeOffset(s string, count int) int {
	for offset := range s {
		count--
		if count < 0 {
			return offset
		}
	}
	return len(s)
}

type selection struct{ first, step, count int }

func pick(length int, bounds [3]any) (selection, error) {
	var given [3]int
	for i, bound := range bounds {
		n, ok := Int(bound)
		if !ok && bound != nil {
			return selection{}, Expected("an integer as a slice's bound", bound)
		}
		given[i] = int(max(-2*MaxText, min(n, 2*MaxText)))
	}
	step := given[2]
	if bounds[2] == nil {
		step = 1
	} else if step == 0 {
		return selection{}, errors.New("a slice's step cannot be zero")
	}
	ends, low, high := [2]int{0, length}, 0, length
	if step < 0 {
		ends, low, high = [2]int{length - 1, -1}, -1, length-1
	}
	for i := range ends {
		if n := given[i]; n < 0 {
			ends[i] = max(n+length, low)
		} else if bounds[i] != nil {
			ends[i] = min(n, high)
		}
	}
	span := ends[1] - ends[0]
	if span == 0 || (span < 0) != (step < 0) {
		return selection{}, nil
	}
	return selection{ends[0], step, 1 + (max(span, -span)-1)/max(step, -step)}, nil
}
