package builtin

import (
	"errors"
	"strconv"
	"strings"

	"github.com/planrun/planrun/templates/internal/value"
)

func regexFilters() table {
	return table{
		"regex_replace": {params: "pattern! replacement ignorecase multiline count", run: regexReplace},
		"regex_search":  {params: "pattern|regex! * ignorecase multiline", run: regexSearch},
		"regex_findall": {params: "pattern|regex! multiline ignorecase", run: regexFindAll},
		"regex_escape":  {run: regexEscape},
	}
}

func matcher(atStart bool) function {
	return function{params: "pattern! ignorecase multiline", run: func(c *call) (any, error) {
		p := c.pattern(c.asText(c.in).S)
		if p == nil {
			return nil, c.err
		}
		match := p.from(0)
		return match != nil && (!atStart || match[0] == 0), nil
	}}
}

func regexReplace(c *call) (any, error) {
	text, replacement, count := c.text(), c.textArg("replacement", ""), c.intArg("count", 0)
	p := c.pattern(text.S)
	if p == nil || count < 0 {
		return text, c.err
	}
	var out value.Builder
	kept := 0
	for match := range p.matches() {
		addSlice(&out, text, kept, match[0])
		p.expand(&out, replacement, text, match)
		kept = match[1]
		count--
		if count == 0 {
			break
		}
	}
	addSlice(&out, text, kept, len(text.S))
	return rewritten(&out, text)
}

// expand writes a replacement with its \1, \g<name> and \n filled in.
func (p *pattern) expand(out *value.Builder, replacement, text value.Text, match []int) {
	p.check(p.Scan(16 * len(replacement.S)))
	for start := 0; start < len(replacement.S) && p.err == nil; {
		plain, rest, found := strings.Cut(replacement.S[start:], `\`)
		addSlice(out, replacement, start, start+len(plain))
		if !found {
			return
		}
		start += len(plain) + 1
		if group, length := p.reference(rest); length > 0 {
			addSlice(out, text, match[2*group], match[2*group+1])
			start += length
		} else if i := strings.IndexAny(`abfnrtv\`, rest[:min(1, len(rest))]); i >= 0 {
			out.AddText(replacement.Derive("\a\b\f\n\r\t\v\\"[i : i+1]))
			start++
		} else if rest == "" || rest[0] < 0x80 && isAlphanumeric(rune(rest[0])) {
			p.check(errors.New("the replacement has an unknown escape"))
		} else {
			out.AddText(replacement.Derive(`\`))
		}
	}
}

// reference reads the 1 or g<name> that s starts with. Its length is 0 if there is none.
func (p *pattern) reference(s string) (group, length int) {
	name := s[:len(s)-len(strings.TrimLeft(s, "0123456789"))]
	length = len(name)
	if inner, ok := strings.CutPrefix(s, "g<"); ok && strings.Contains(inner, ">") {
		name, _, _ = strings.Cut(inner, ">")
		length = len("g<>") + len(name)
	} else if name == "" || name[0] == '0' || len(name) > 2 {
		return 0, 0
	}
	group, err := strconv.Atoi(name)
	if err != nil {
		group = p.SubexpIndex(name)
	}
	if group < 0 || group > p.NumSubexp() {
		p.check(errors.New(`a reference names a group that the pattern lacks; before a digit, write \\g<1>`))
		return 0, length
	}
	return group, length
}

// captured returns a group of match, or absent if it took no part.
func captured(text value.Text, match []int, group int, absent any) any {
	if match[2*group] < 0 {
		return absent
	}
	return text.Slice(match[2*group], match[2*group+1])
}

func regexSearch(c *call) (any, error) {
	text := c.text()
	p := c.pattern(text.S)
	if p == nil {
		return nil, c.err
	}
	match := p.from(0)
	if match == nil {
		return nil, nil
	}
	if len(c.rest.Positional) == 0 {
		return captured(text, match, 0, nil), nil
	}
	var groups []any
	for _, arg := range c.rest.Positional {
		reference, ok := strings.CutPrefix(c.asText(arg).S, `\`)
		group, length := p.reference(reference)
		if !ok || length == 0 {
			return nil, errors.New(`name a group as '\\1' or '\\g<name>'`)
		}
		groups = append(groups, captured(text, match, group, nil))
	}
	return value.NewList(groups), nil
}

func regexFindAll(c *call) (any, error) {
	text := c.text()
	p := c.pattern(text.S)
	if p == nil {
		return nil, c.err
	}
	var found []any
	for match := range p.matches() {
		groups := make([]any, p.NumSubexp()+1)
		for i := range groups {
			groups[i] = c.made(captured(text, match, i, text.Derive("")))
		}
		if len(groups) > 2 {
			found = append(found, value.NewTuple(groups[1:]...))
		} else {
			found = append(found, groups[len(groups)-1])
		}
		c.hasRoom(found)
	}
	return value.NewList(found), nil
}

func regexEscape(c *call) (any, error) {
	text := c.text()
	return text.DeriveEscaped(text.Escape(escapeRegex)), nil
}

func escapeRegex(s string) string {
	var out strings.Builder
	for _, r := range s {
		if strings.ContainsRune("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
