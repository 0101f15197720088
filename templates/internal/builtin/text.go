package builtin

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/planrun/planrun/templates/internal/syntax"
	"github.com/planrun/planrun/templates/internal/value"
)

// The functions here build their results from slices of their input, so that
// what was data stays data, and the author's text stays the author's.

func textFilters() table {
	asString := function{run: func(c *call) (any, error) { return c.text(), nil }}
	return table{
		"string":     asString,
		"as_str":     asString,
		"safe":       {run: func(c *call) (any, error) { return c.text().AsAuthored(), nil }},
		"upper":      recase(upper),
		"lower":      recase(lower),
		"capitalize": recase(capitalize),
		"title":      recase(titleWords),
		"trim":       trimmer(true, true),
		"trim_start": trimmer(true, false),
		"trim_end":   trimmer(false, true),
		"replace":    {params: "old|from! new|to! count", run: replace},
		"split":      {params: "sep|pat maxsplit", run: split},
		"indent":     {params: "width|prefix first blank", run: indent},
		"center":     {params: "width", run: center},
		"truncate":   {params: "length killwords end leeway", run: truncate},
		"format":     {params: "* **", run: percent},
		"wordcount":  {run: wordcount},
		"basename":   {run: basename},
		"splitext":   {run: splitext},
		"dirname":    {run: dirname},
	}
}

func trimmer(left, right bool) function {
	return function{params: "chars", run: func(c *call) (any, error) {
		text, cut := c.text(), syntax.IsSpace
		if c.arg("chars") != nil {
			chars := c.textArg("chars", "").S
			cut = func(r rune) bool { return c.check(c.Scan(len(chars))) && strings.ContainsRune(chars, r) }
		}
		start, end := 0, len(text.S)
		if left {
			start = end - len(strings.TrimLeftFunc(text.S, cut))
		}
		if right {
			end = start + len(strings.TrimRightFunc(text.S[start:], cut))
		}
		return text.Slice(start, end), nil
	}}
}

func replace(c *call) (any, error) {
	text, old, with := c.text(), c.print(c.arg("old")).S, c.print(c.arg("new"))
	count := -1
	if c.arg("count") != nil {
		count = c.intArg("count", -1)
	}
	var out value.Builder
	kept := 0 // the text before this is dealt with
	for from := 0; count != 0 && from <= len(text.S) && c.check(c.Step()); count-- {
		i := strings.Index(text.S[from:], old)
		if i < 0 {
			break
		}
		addSlice(&out, text, kept, from+i)
		out.AddText(with)
		kept = from + i + len(old)
		from = kept
		if old == "" {
			_, size := utf8.DecodeRuneInString(text.S[from:])
			from += max(1, size)
		}
	}
	addSlice(&out, text, kept, len(text.S))
	return rewritten(&out, text)
}

func addSlice(out *value.Builder, text value.Text, start, end int) {
	if start < end {
		out.AddText(text.Slice(start, end))
	}
}

// rewritten returns what was made of source. If nothing is left of data, that
// nothing is still data.
func rewritten(out *value.Builder, source value.Text) (value.Text, error) {
	if out.Len() == 0 {
		return source.Derive(""), out.Err()
	}
	return out.Text()
}

func percent(c *call) (any, error) {
	switch {
	case c.rest.Named.Len() == 0:
		return c.Percent(c.text(), value.NewTuple(c.rest.Positional...))
	case len(c.rest.Positional) == 0:
		return c.Percent(c.text(), c.rest.Named)
	default:
		return nil, errors.New("the arguments must be all positional or all named")
	}
}

func wordcount(c *call) (any, error) {
	count := int64(0)
	for range strings.FieldsFuncSeq(c.text().S, func(r rune) bool { return r != '_' && !isAlphanumeric(r) }) {
		count++
	}
	return count, nil
}

func basename(c *call) (any, error) {
	path := c.asText(c.in)
	return path.Slice(strings.LastIndexByte(path.S, '/')+1, len(path.S)), nil
}

func dirname(c *call) (any, error) {
	path := c.asText(c.in)
	head := path.S[:strings.LastIndexByte(path.S, '/')+1]
	if trimmed := strings.TrimRight(head, "/"); trimmed != "" {
		head = trimmed
	}
	return path.Slice(0, len(head)), nil
}

// splitext takes the dots that a file's name starts with for a part of its stem.
func splitext(c *call) (any, error) {
	path := c.asText(c.in)
	name := strings.TrimLeft(path.S[strings.LastIndexByte(path.S, '/')+1:], ".")
	dot := len(path.S)
	if strings.Contains(name, ".") {
		dot = strings.LastIndexByte(path.S, '.')
	}
	return value.NewTuple(path.Slice(0, dot), path.Slice(dot, len(path.S))), nil
}
