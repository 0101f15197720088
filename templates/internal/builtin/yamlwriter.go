package builtin

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planrun/planrun/templates/internal/value"
)

// A yamlWriter lays YAML out as Ansible does through libyaml. Go's YAML
// libraries indent and fold differently, and cannot be told not to.
type yamlWriter struct {
	*call
	out         value.Builder
	step, width int
	sortKeys    bool
	// flowStyle is true for brackets, false for blocks, and nil for brackets
	// only around collections of scalars.
	flowStyle any

	column int
	// spaced says that the last thing written was white space, and fresh that
	// the line holds only indentation and dashes.
	spaced, fresh bool
	// isBlock says that some collection is laid out by indentation.
	isBlock bool
}

// A place is where a node is being written.
type place struct {
	// indent is that of the enclosing collection, or -1 at the top.
	indent, depth            int
	inFlow, isKey, inMapping bool
}

func toYAML(indent int, flowStyle any) func(*call) (any, error) {
	return func(c *call) (any, error) {
		w := &yamlWriter{
			call: c, step: c.intArg("indent", indent), width: c.intArg("width", 80), spaced: true, fresh: true,
			sortKeys: c.truth(c.or("sort_keys", true)), flowStyle: c.or("default_flow_style", flowStyle),
		}
		if w.step < 2 || w.step > 9 {
			w.step = 2
		}
		if w.width < 0 {
			w.width = math.MaxInt
		} else if w.width <= 2*w.step {
			w.width = 80
		}
		if c.flag("explicit_start") {
			w.token("---")
		}
		w.node(c.in, place{indent: -1})
		w.newline(0)
		text, err := w.out.Text()
		return value.Encoded(text, w.isBlock), err
	}
}

func (w *yamlWriter) write(s string) { w.writeContent(s, false) }

func (w *yamlWriter) writeContent(s string, isSecret bool) {
	w.out.AddText(value.Authored(s).SecretIf(isSecret))
	w.column += utf8.RuneCountInString(s)
	w.spaced, w.fresh = false, false
}

// token writes s, set off from what came before.
func (w *yamlWriter) token(s string) {
	if !w.spaced {
		w.write(" ")
	}
	w.write(s)
}

func (w *yamlWriter) lineBreak() {
	w.out.Add("\n")
	w.column, w.fresh = 0, true
}

// newline moves to the column indent, on a new line unless this one is fresh.
func (w *yamlWriter) newline(indent int) {
	if !w.fresh || w.column > indent || w.column == indent && !w.spaced {
		w.lineBreak()
	}
	w.out.Pad(" ", indent-w.column)
	w.column, w.spaced, w.fresh = indent, true, true
}

// bullet starts a line with "-", "?" or ":", after which a block may begin.
func (w *yamlWriter) bullet(s string, indent int) {
	w.newline(indent)
	w.token(s)
	w.fresh = true
}

func (w *yamlWriter) node(v any, at place) {
	if !w.check(w.Visit(at.depth)) || !w.check(w.out.Err()) {
		return
	}
	inner := place{indent: max(0, at.indent) + w.step, depth: at.depth + 1, inFlow: at.inFlow}
	switch v := v.(type) {
	case value.Text:
		w.string(w.print(v), at, inner.indent)
	case *value.List, *value.Stream:
		items := w.itemsOf(v)
		if inner.inFlow = w.flows(items, at); inner.inFlow {
			w.flow("[]", len(items), inner.indent, func(i int) { w.node(items[i], inner) })
			return
		}
		w.isBlock = true
		if at.indent < 0 || at.inMapping && !w.fresh {
			inner.indent -= w.step
		}
		for _, item := range items {
			w.bullet("-", inner.indent)
			w.node(item, inner)
		}
	case *value.Dict:
		w.mapping(v, at, inner)
	default:
		w.check(value.Defined(v))
		printed := w.print(v)
		text := printed.S
		if isA[float64](v) && !strings.Contains(text, ".") {
			text = strings.Replace(text, "e", ".0e", 1)
		}
		w.token("")
		w.writeContent(text, len(printed.Secrets) > 0)
	}
}

func (w *yamlWriter) flows(items []any, at place) bool {
	if at.inFlow || len(items) == 0 {
		return true
	}
	if w.flowStyle != nil {
		return w.truth(w.flowStyle)
	}
	return !slices.ContainsFunc(items, func(v any) bool {
		return isA[*value.List](v) || isA[*value.Dict](v) || isA[*value.Stream](v)
	})
}

func (w *yamlWriter) flow(brackets string, count, indent int, item func(i int)) {
	w.token(brackets[:1])
	w.spaced = true
	for i := 0; i < count && w.err == nil; i++ {
		if i > 0 {
			w.write(",")
		}
		if w.column > w.width {
			w.newline(indent)
		}
		item(i)
	}
	w.write(brackets[1:])
}

func (w *yamlWriter) mapping(record *value.Dict, at, inner place) {
	keys := w.keys(record, w.sortKeys)
	inner.inMapping = true
	if inner.inFlow = w.flows(record.Values(), at); inner.inFlow {
		w.flow("{}", len(keys), inner.indent, func(i int) { w.entry(record, keys[i], inner) })
		return
	}
	w.isBlock = true
	if at.indent < 0 {
		inner.indent = 0
	}
	for i := 0; i < len(keys) && w.err == nil; i++ {
		w.newline(inner.indent)
		w.entry(record, keys[i], inner)
	}
}

func (w *yamlWriter) entry(record *value.Dict, key any, at place) {
	const maxSimpleKey = 128
	name, _ := key.(value.Text)
	switch {
	case len(name.S) <= maxSimpleKey && !strings.ContainsAny(name.S, "\n\r\u0085\u2028\u2029"):
		simple := at
		simple.isKey = true
		w.node(key, simple)
		w.write(":")
	case at.inFlow:
		w.token("?")
		w.node(key, at)
		if w.column > w.width {
			w.newline(at.indent)
		}
		w.token(":")
	default:
		w.bullet("?", at.indent)
		w.node(key, at)
		w.bullet(":", at.indent)
	}
	v, _ := record.Get(key)
	w.node(v, at)
}
