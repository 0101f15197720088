package value

import (
	"errors"
	"fmt"
	"strings"
)

// Percent returns format % args.
func (b *Budget) Percent(format Text, args any) (Text, error) {
	pending := []any{args}
	if tuple, ok := args.(*List); ok && tuple.Kind == Tuple {
		pending = tuple.Items
	}
	named, isRecord := args.(*Dict)
	var out Builder
	for rest := format.S; rest != ""; {
		if err := b.Scan(2 * stepCost); err != nil {
			return Text{}, err
		}
		plain, _, found := strings.Cut(rest, "%")
		start := len(format.S) - len(rest)
		if plain != "" {
			out.AddText(format.Slice(start, start+len(plain)))
		}
		if !found {
			break
		}
		rest = rest[len(plain)+1:]
		if strings.HasPrefix(rest, "%") {
			out.Add("%")
			rest = rest[1:]
			continue
		}
		if inner, ok := strings.CutPrefix(rest, "("); ok {
			var name string
			name, rest, _ = strings.Cut(inner, ")")
			v, ok := named.Get(Authored(name))
			if !ok {
				return Text{}, fmt.Errorf("the format needs the key %s", format.Derive(name).Shown())
			}
			pending = []any{v}
		}
		if len(pending) == 0 {
			return Text{}, errors.New("the format needs more arguments")
		}
		var s spec
		s, rest = percentSpec(rest)
		if err := b.percentField(&out, s, pending[0]); err != nil {
			return Text{}, err
		}
		pending = pending[1:]
	}
	if len(pending) > 0 && !isRecord {
		return Text{}, errors.New("the format does not use all its arguments")
	}
	return out.Text()
}

func percentSpec(rest string) (spec, string) {
	s := spec{fill: " ", align: '>'}
	after := strings.TrimLeft(rest, "-+ 0")
	flags := rest[:len(rest)-len(after)]
	if s.width, s.precision, rest = sizes(after); rest != "" {
		s.verb, rest = rest[0], rest[1:]
	}
	if strings.Contains(flags, "+") {
		s.sign = "+"
	} else if strings.Contains(flags, " ") {
		s.sign = " "
	}
	if strings.Contains(flags, "-") {
		s.align = '<'
	} else if strings.Contains(flags, "0") && s.verb != 's' && s.verb != 'r' {
		s.fill, s.align = "0", '='
	}
	return s, rest
}

func (b *Budget) percentField(out *Builder, s spec, v any) (err error) {
	switch f, isFloat := v.(float64); s.verb {
	case 0:
		return errFormat
	case 'r':
		s.verb = 's'
		v, err = b.Repr(v)
	case 'd', 'i':
		s.verb = 'd'
		if isFloat {
			v, err = Truncate(f)
		}
	}
	if err != nil {
		return err
	}
	return b.field(out, s, v)
}
