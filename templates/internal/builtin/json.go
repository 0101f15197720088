package builtin

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/planrun/planrun/internal/manifest/scalar"
	"github.com/planrun/planrun/templates/internal/value"
)

func jsonFilters() table {
	return table{
		"tojson":       {params: "indent", run: jinjaJSON},
		"to_json":      {params: "= indent sort_keys ensure_ascii separators", run: ansibleJSON(nil, false)},
		"to_nice_json": {params: "indent sort_keys = ensure_ascii", run: ansibleJSON(int64(4), true)},
		"json_encode":  {params: "pretty", run: teraJSON},
		"from_json":    {run: fromJSON, traits: converts},
	}
}

// A jsonWriter writes JSON as Python's json.dumps does.
type jsonWriter struct {
	*call
	out value.Builder
	// indent is the width of a level, or -1 for one line.
	indent       int
	comma, colon string
	sortKeys     bool
	// escapes says which characters to escape beyond those that need it.
	escapes func(r rune) bool
}

func (c *call) jsonWriter(indent any) *jsonWriter {
	w := &jsonWriter{call: c, indent: -1, comma: ", ", colon: ": ", sortKeys: true, escapes: func(rune) bool { return false }}
	if n, ok := value.Int(indent); ok {
		w.indent, w.comma = int(max(0, min(n, value.MaxItems))), ","
	} else if indent != nil {
		c.check(value.Expected("an integer as indent", indent))
	}
	return w
}

func jinjaJSON(c *call) (any, error) {
	w := c.jsonWriter(c.arg("indent"))
	w.escapes = func(r rune) bool { return r > '~' || strings.ContainsRune("<>&'", r) }
	return w.encode()
}

func ansibleJSON(indent any, nice bool) func(*call) (any, error) {
	return func(c *call) (any, error) {
		w := c.jsonWriter(c.or("indent", indent))
		w.sortKeys = c.truth(c.or("sort_keys", nice))
		if nice {
			w.comma = ","
		}
		if c.truth(c.or("ensure_ascii", true)) {
			w.escapes = func(r rune) bool { return r > '~' }
		}
		if c.arg("separators") != nil {
			pair := c.itemsOf(c.arg("separators"))
			if len(pair) != 2 {
				return nil, errors.New("separators must be two strings")
			}
			w.comma, w.colon = c.asText(pair[0]).S, c.asText(pair[1]).S
		}
		return w.encode()
	}
}

func teraJSON(c *call) (any, error) {
	if c.flag("pretty") {
		return c.jsonWriter(int64(2)).encode()
	}
	w := c.jsonWriter(nil)
	w.comma, w.colon = ",", ":"
	return w.encode()
}

func (w *jsonWriter) encode() (any, error) {
	w.value(w.in, 0)
	text, err := w.out.Text()
	return value.Encoded(text, false), err
}

func (w *jsonWriter) value(v any, depth int) {
	if !w.check(w.Visit(depth)) || !w.check(w.out.Err()) {
		return
	}
	switch v := v.(type) {
	case value.Text:
		w.string(v)
	case *value.List, *value.Stream:
		items := w.itemsOf(v)
		w.collection("[]", len(items), depth, func(i int) { w.value(items[i], depth+1) })
	case *value.Dict:
		keys := w.keys(v, w.sortKeys)
		w.collection("{}", len(keys), depth, func(i int) {
			item, _ := v.Get(keys[i])
			w.string(w.print(keys[i]))
			w.out.Add(w.colon)
			w.value(item, depth+1)
		})
	default:
		w.check(value.Defined(v))
		w.out.AddText(w.print(v).AsAuthored())
	}
}

func (c *call) keys(record *value.Dict, sorted bool) []any {
	if !sorted {
		return record.Keys()
	}
	return c.sorted(record.Keys(), func(key any) any { return key })
}

func (w *jsonWriter) collection(brackets string, count, depth int, item func(i int)) {
	w.out.Add(brackets[:1])
	for i := 0; i < count && w.err == nil; i++ {
		if i > 0 {
			w.out.Add(w.comma)
		}
		w.newline(depth + 1)
		item(i)
	}
	if count > 0 {
		w.newline(depth)
	}
	w.out.Add(brackets[1:])
}

func (w *jsonWriter) newline(depth int) {
	if w.indent >= 0 {
		w.out.Add("\n")
		w.out.Pad(" ", w.indent*depth)
	}
}

func (w *jsonWriter) string(text value.Text) {
	w.out.Add(`"`)
	w.out.AddText(text.Escape(w.escape))
	w.out.Add(`"`)
}

func (w *jsonWriter) escape(s string) string {
	var out strings.Builder
	plain := 0 // where the characters that stand for themselves began
	for i, r := range s {
		short := strings.IndexRune("\"\\\n\r\t\b\f", r)
		if short < 0 && scalar.Printable(r) && !w.escapes(r) {
			continue
		}
		if out.Len() > value.MaxText || !w.check(w.Step()) {
			return out.String() // the writer reports either
		}
		out.WriteString(s[plain:i])
		plain = i + len(string(r))
		if short >= 0 {
			out.WriteString(`\` + `"\nrtbf`[short:short+1])
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String() + s[plain:]
}

func fromJSON(c *call) (any, error) {
	text := c.asText(c.in).S
	if !json.Valid([]byte(text)) { // the decoder's own errors would quote the input
		return nil, errors.New("the input is not valid JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return c.readJSON(decoder, 0), nil
}

// readJSON reads by tokens, to keep the order of keys.
func (c *call) readJSON(decoder *json.Decoder, depth int) any {
	token, err := decoder.Token()
	if !c.check(err) || !c.check(c.Visit(depth)) {
		return nil
	}
	if !isA[json.Delim](token) {
		v, err := value.FromGo(token)
		c.check(err)
		return c.made(v)
	}
	var items []any
	for c.hasRoom(items) && decoder.More() {
		items = append(items, c.readJSON(decoder, depth+1))
	}
	if _, err = decoder.Token(); !c.check(err) || token == json.Delim('[') {
		return c.made(value.NewList(items))
	}
	record := new(value.Dict)
	for i := 0; i+1 < len(items); i += 2 {
		c.check(record.Set(items[i], items[i+1]))
	}
	return c.made(record)
}
