package value

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode"
)

// Print returns v as {{ v }} prints it: as Python would, but for true, false and null.
func (b *Budget) Print(v any) (Text, error) {
	switch v := v.(type) {
	case Text:
		return v, nil
	case nil:
		return Authored("null"), nil
	case bool:
		return Authored(strconv.FormatBool(v)), nil
	case int64:
		return b.numeral(strconv.FormatInt(v, 10)), nil
	case *big.Int:
		return b.numeral(v.String()), nil
	case float64:
		return b.numeral(FormatFloat(v)), nil
	case *Undefined:
		if v.Omitted {
			return Text{}, nil
		}
		return Text{}, v
	default:
		return b.Repr(v)
	}
}

// Repr returns v as it prints inside a list: a string is in quotes.
func (b *Budget) Repr(v any) (Text, error) {
	var out Builder
	if err := b.repr(&out, v, 0); err != nil {
		return Text{}, err
	}
	text, err := out.Text()
	return text, cmp.Or(err, b.Allocate(Size(text)))
}

func (b *Budget) repr(out *Builder, v any, depth int) error {
	if err := cmp.Or(b.Visit(depth), out.Err(), Defined(v)); err != nil {
		return err
	}
	switch v := v.(type) {
	case Text:
		reprText(out, v)
		return nil
	case *List:
		if v.Kind <= Tuple {
			return b.reprList(out, v, depth)
		}
	case *Dict:
		return b.reprDict(out, v, depth)
	case *Stream:
	case Func:
		return errors.New("a function cannot be printed; call it with ()")
	case Object:
		return errors.New("an object cannot be printed; name one of its fields")
	default:
		text, err := b.Print(v)
		out.AddText(text)
		return err
	}
	return errors.New(Describe(v) + " cannot be printed; add | list or | join")
}

func (b *Budget) reprList(out *Builder, list *List, depth int) error {
	open, comma, end := "[", Authored(", "), Authored("]")
	if list.Kind == Tuple {
		// YAML has no tuples. As data, their commas cannot pass for those of a list.
		open, comma, end = "(", Data(", "), Authored(")")
		if len(list.Items) == 1 {
			end = Data(",)")
		}
	}
	out.Add(open)
	for i, item := range list.Items {
		if i > 0 {
			out.AddText(comma)
		}
		if err := b.repr(out, item, depth+1); err != nil {
			return err
		}
	}
	out.AddText(end)
	return nil
}

func (b *Budget) reprDict(out *Builder, dict *Dict, depth int) error {
	out.Add("{")
	separator := ""
	for key, v := range dict.All() {
		out.Add(separator)
		if err := b.repr(out, key, depth+1); err != nil {
			return err
		}
		out.Add(": ")
		if err := b.repr(out, v, depth+1); err != nil {
			return err
		}
		separator = ", "
	}
	out.Add("}")
	return nil
}

func reprText(out *Builder, t Text) {
	quote := "'"
	if strings.Contains(t.S, "'") && !strings.Contains(t.S, `"`) {
		quote = `"`
	}
	body := t.Escape(func(s string) string { return pythonEscape(s, quote) })
	if len(body.S) != len(t.S) {
		// YAML does not undo Python's escapes. With its quotes marked as data
		// too, the string cannot pass for a YAML scalar.
		out.AddText(t.DeriveEscaped(body.Enclose(quote)))
		return
	}
	out.Add(quote)
	out.AddText(t)
	out.Add(quote)
}

func pythonEscape(s, quote string) string {
	var body strings.Builder
	for _, r := range s {
		switch i := strings.IndexRune("\n\r\t\\"+quote, r); {
		case body.Len() > MaxText:
		case i >= 0:
			body.WriteString(`\` + (`nrt\` + quote)[i:i+1])
		case unicode.IsPrint(r):
			body.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&body, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&body, `\u%04x`, r)
		default:
			fmt.Fprintf(&body, `\U%08x`, r)
		}
	}
	return body.String()
}
