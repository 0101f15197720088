package builtin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/templates/internal/value"
)

// A call is one use of a function. Its accessors return a zero value for an
// argument of the wrong type, and the first such error becomes the call's.
type call struct {
	*value.Budget
	library *Library
	// in is a filter's or test's input, or a method's receiver.
	in   any
	args []argument
	// rest holds what the parameters "*" and "**" took.
	rest value.Args
	err  error

	traits trait
	// read lists the texts that the function has read, if it [converts] them.
	read []value.Text
}

type argument struct {
	name  string
	value any
}

// check records the call's first error, and reports whether there is none.
func (c *call) check(err error) bool {
	if c.err == nil {
		c.err = err
	}
	return c.err == nil
}

func (c *call) bind(params string, args value.Args) {
	positional, named := args.Positional, args.Named
	if named.Len() > 0 {
		named = named.Clone()
	}
	missing, byName := "", false
	for param := range strings.FieldsSeq(params) {
		param, required := strings.CutSuffix(param, "!")
		name, _, _ := strings.Cut(param, "|")
		switch {
		case param == "*":
			c.rest.Positional, positional = positional, nil
		case param == "**":
			c.rest.Named, named = named, nil
		case param == "=":
			byName = true
		case len(positional) > 0 && !byName:
			c.args, positional = append(c.args, argument{name, positional[0]}), positional[1:]
		case !c.bindNamed(name, param, named) && required && missing == "":
			missing = name
		}
	}
	for key := range named.All() {
		key, _ := key.(value.Text)
		known := strings.FieldsFunc(params, func(r rune) bool { return strings.ContainsRune(" |!*=", r) })
		if slices.Contains(known, key.S) {
			c.check(fmt.Errorf("the argument %s is given twice", key.Shown()))
		}
		c.check(fmt.Errorf("unknown argument %s%s", key.Shown(), suggest.Hint(key.S, known)))
	}
	if len(positional) > 0 {
		c.check(errors.New("too many arguments"))
	}
	if missing != "" {
		c.check(fmt.Errorf("the argument %q is missing", missing))
	}
}

// bindNamed moves a parameter's argument out of named, if it is there.
func (c *call) bindNamed(name, spellings string, named *value.Dict) bool {
	if named.Len() == 0 {
		return false
	}
	for spelling := range strings.SplitSeq(spellings, "|") {
		if v, ok := named.Get(value.Authored(spelling)); ok {
			c.args = append(c.args, argument{name, v})
			named.Delete(value.Authored(spelling))
			return true
		}
	}
	return false
}

func (c *call) requireDefined(args value.Args) {
	if u, ok := c.in.(*value.Undefined); ok && !u.Omitted {
		c.check(u)
	}
	c.check(value.Defined(args.Positional...))
	for _, v := range args.Named.All() {
		c.check(value.Defined(v))
	}
}

// or returns the argument called name, or fallback if it was not given.
func (c *call) or(name string, fallback any) any {
	for _, arg := range c.args {
		if arg.name == name {
			return arg.value
		}
	}
	return fallback
}

func (c *call) has(name string) bool {
	return slices.ContainsFunc(c.args, func(arg argument) bool { return arg.name == name })
}

// arg returns the argument called name, or nil.
func (c *call) arg(name string) any { return c.or(name, nil) }

func (c *call) flag(name string) bool { return c.truth(c.arg(name)) }

func (c *call) textArg(name, fallback string) value.Text {
	return c.asText(c.or(name, value.Authored(fallback)))
}

func (c *call) intArg(name string, fallback int) int {
	v := c.or(name, int64(fallback))
	n, ok := value.Int(v)
	if !ok {
		c.check(value.Expected("an integer as "+name, v))
	}
	return int(max(-1<<30, min(n, 1<<30)))
}

// text returns the input as it would print.
func (c *call) text() value.Text { return c.print(c.in) }

func (c *call) items() []any { return c.itemsOf(c.in) }

func (c *call) truth(v any) bool {
	truth, err := value.Truth(v)
	c.check(err)
	return truth
}

func (c *call) print(v any) value.Text {
	text, err := c.Print(v)
	c.check(err)
	c.check(c.Scan(4 * value.Size(text)))
	if c.traits&converts != 0 {
		c.read = append(c.read, text)
	}
	return text
}

// asText insists that v is a string already.
func (c *call) asText(v any) value.Text {
	if _, ok := v.(value.Text); !ok {
		c.check(value.Expected("a string", v))
		return value.Text{}
	}
	return c.print(v)
}

func (c *call) asRecord(v any) *value.Dict {
	record, ok := v.(*value.Dict)
	if !ok {
		c.check(value.Expected("a record", v))
		return new(value.Dict)
	}
	return record
}

func (c *call) itemsOf(v any) []any {
	items, err := c.Items(v)
	if !c.check(err) {
		return nil
	}
	return items
}

// made charges the budget for a value that was built as a part of the result.
func (c *call) made(v any) any {
	c.check(c.Allocate(value.Size(v) + value.Size(nil)))
	return v
}

// attribute follows a path such as "spec.ports.0" from item. Where a part is
// missing, a fallback other than nil takes its place.
func (c *call) attribute(item, path, fallback any) any {
	if path == nil {
		return item
	}
	what, keys := "an item's attribute", []any{path}
	if text, ok := path.(value.Text); ok {
		what, keys = "the attribute "+text.Shown(), nil
		for _, part := range c.split(text, value.Authored("."), -1) {
			if name := c.asText(part).S; isDigits(name) {
				part, _ = value.ParseInt(name, 10)
			}
			keys = append(keys, part)
		}
	}
	for _, key := range keys {
		next, err := c.Index(item, key, what)
		c.check(err)
		item = next
		if fallback != nil && value.Defined(item) != nil {
			item = fallback
		}
	}
	return item
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
