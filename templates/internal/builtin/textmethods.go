package builtin

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/planrun/planrun/templates/internal/syntax"
	"github.com/planrun/planrun/templates/internal/value"
)

func textMethods() table {
	return table{
		"upper":        recase(upper),
		"lower":        recase(lower),
		"capitalize":   recase(capitalize),
		"title":        recase(titleLetters),
		"strip":        trimmer(true, true),
		"lstrip":       trimmer(true, false),
		"rstrip":       trimmer(false, true),
		"replace":      {params: "old! new! count", run: replace},
		"split":        {params: "sep maxsplit", run: split},
		"rsplit":       {params: "sep! maxsplit", run: rsplit},
		"splitlines":   {params: "keepends", run: splitlines},
		"partition":    partition(strings.Index, false),
		"rpartition":   partition(strings.LastIndex, true),
		"startswith":   affix(strings.HasPrefix),
		"endswith":     affix(strings.HasSuffix),
		"removeprefix": {params: "prefix!", run: removePrefix},
		"removesuffix": {params: "suffix!", run: removeSuffix},
		"find":         finder(strings.Index, false),
		"rfind":        finder(strings.LastIndex, false),
		"index":        finder(strings.Index, true),
		"count":        {params: "sub!", run: countText},
		"join":         {params: "iterable!", run: joinStrings},
		"format":       {params: "* **", run: func(c *call) (any, error) { return c.Format(c.text(), c.rest) }},
		"center":       {params: "width! fillchar", run: center},
		"ljust":        {params: "width! fillchar", run: func(c *call) (any, error) { return c.pad(c.text(), 0, c.gap()) }},
		"rjust":        {params: "width! fillchar", run: func(c *call) (any, error) { return c.pad(c.text(), c.gap(), 0) }},
		"zfill":        {params: "width!", run: zfill},
		"isdigit":      {run: isDigit},
		"isalpha":      every(unicode.IsLetter),
		"isalnum":      every(isAlphanumeric),
		"isspace":      every(syntax.IsSpace),
		"islower":      inCase(lower),
		"isupper":      inCase(upper),
	}
}

func rsplit(c *call) (any, error) {
	text, separator := c.text(), c.textArg("sep", "").S
	if separator == "" {
		return nil, errEmptySeparator
	}
	var parts []any
	end := len(text.S)
	for limit := c.intArg("maxsplit", -1); limit != 0 && c.hasRoom(parts); limit-- {
		i := strings.LastIndex(text.S[:end], separator)
		if i < 0 {
			break
		}
		parts, end = append(parts, c.made(text.Slice(i+len(separator), end))), i
	}
	parts = append(parts, text.Slice(0, end))
	slices.Reverse(parts)
	return value.NewList(parts), nil
}

func splitlines(c *call) (any, error) {
	var lines []any
	text, keepEnds := c.text(), c.flag("keepends")
	for start := 0; start < len(text.S) && c.hasRoom(lines); {
		end, next := nextLine(text.S, start)
		if keepEnds {
			end = next
		}
		lines, start = append(lines, c.made(text.Slice(start, end))), next
	}
	return value.NewList(lines), nil
}

func partition(index func(s, sub string) int, fromRight bool) function {
	return function{params: "sep!", run: func(c *call) (any, error) {
		text, separator := c.text(), c.textArg("sep", "").S
		start := index(text.S, separator)
		end := start + len(separator)
		switch {
		case separator == "":
			return nil, errEmptySeparator
		case start < 0 && fromRight:
			start, end = 0, 0
		case start < 0:
			start, end = len(text.S), len(text.S)
		}
		return value.NewTuple(text.Slice(0, start), text.Slice(start, end), text.Slice(end, len(text.S))), nil
	}}
}

func affix(has func(s, affix string) bool) function {
	return function{params: "affix|pat!", run: func(c *call) (any, error) {
		text, candidates := c.asText(c.in).S, []any{c.arg("affix")}
		if tuple, ok := c.arg("affix").(*value.List); ok && tuple.Kind == value.Tuple {
			candidates = tuple.Items
		}
		return slices.ContainsFunc(candidates, func(v any) bool { return has(text, c.asText(v).S) || c.err != nil }), nil
	}}
}

func removePrefix(c *call) (any, error) {
	text := c.text()
	return text.Slice(len(text.S)-len(strings.TrimPrefix(text.S, c.textArg("prefix", "").S)), len(text.S)), nil
}

func removeSuffix(c *call) (any, error) {
	text := c.text()
	return text.Slice(0, len(strings.TrimSuffix(text.S, c.textArg("suffix", "").S))), nil
}

func finder(index func(s, sub string) int, mustFind bool) function {
	return function{params: "sub!", run: func(c *call) (any, error) {
		text := c.text().S
		switch i := index(text, c.textArg("sub", "").S); {
		case i >= 0:
			return int64(utf8.RuneCountInString(text[:i])), nil
		case mustFind:
			return nil, errors.New("the substring is not there")
		default:
			return int64(-1), nil
		}
	}}
}

func countText(c *call) (any, error) {
	return int64(strings.Count(c.text().S, c.textArg("sub", "").S)), nil
}

func joinStrings(c *call) (any, error) {
	items := c.itemsOf(c.arg("iterable"))
	for _, item := range items {
		c.asText(item)
	}
	return c.Join(items, c.text())
}

func (c *call) gap() int { return c.intArg("width", 0) - utf8.RuneCountInString(c.text().S) }

// zfill always returns data: YAML would read the zeros that it adds as octal.
func zfill(c *call) (any, error) {
	digits := c.text()
	var out value.Builder
	if strings.HasPrefix(digits.S, "-") || strings.HasPrefix(digits.S, "+") {
		out.Add(digits.S[:1])
		digits = digits.Slice(1, len(digits.S))
	}
	out.Pad("0", c.gap())
	out.AddText(digits)
	text, err := out.Text()
	return text.AsData(), err
}

func isDigit(c *call) (any, error) {
	text := c.text().S
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.No, r) }) {
		return nil, errors.New("digits such as ² are not supported")
	}
	return text != "" && strings.TrimFunc(text, unicode.IsDigit) == "", nil
}

func every(is func(rune) bool) function {
	return function{run: func(c *call) (any, error) {
		text := c.text().S
		return text != "" && strings.TrimFunc(text, is) == "", nil
	}}
}

func inCase(convert func(string) string) function {
	return function{run: func(c *call) (any, error) {
		text := c.text().S
		return strings.ContainsFunc(text, isCased) && convert(text) == text, nil
	}}
}
