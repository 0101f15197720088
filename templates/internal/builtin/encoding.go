package builtin

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planrun/planrun/internal/manifest/scalar"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/templates/internal/value"
)

func encodingFilters() table {
	return table{
		"quote":       {run: quote},
		"shell_quote": {run: shellQuote},
		"b64encode":   {run: b64encode, traits: converts},
		"b64decode":   {run: b64decode, traits: converts},
		"hash":        digest("hashtype", "sha1"),
		"checksum":    digest("", "sha1"),
		"sha1":        digest("", "sha1"),
		"md5":         digest("", "md5"),
		"urlencode":   {run: urlencode},
	}
}

// scalarText is the input as text, for filters to which a list is a mistake.
func (c *call) scalarText() value.Text {
	if isA[*value.List](c.in) || isA[*value.Dict](c.in) {
		c.check(value.Expected("a string or another scalar", c.in))
	}
	return c.text()
}

func quote(c *call) (any, error) {
	in := c.scalarText()
	size := len(in.S)
	for _, r := range in.S {
		if r != '\n' && !scalar.Printable(r) {
			size += len(`\u0000`)
		}
	}
	if size > value.MaxText {
		return nil, value.ErrText
	}
	escaped := in.Escape(func(s string) string {
		quoted := scalar.Quote(s)
		return quoted[1 : len(quoted)-1]
	})
	return value.Encoded(escaped.Enclose(`"`), false), nil
}

// shellQuote returns data, since the shell's quotes mean something else to YAML.
func shellQuote(c *call) (any, error) {
	word := c.scalarText()
	if c.in == nil {
		word = value.Text{} // as in Ansible
	}
	if strings.Contains(word.S, "\x00") {
		return nil, errors.New("a shell word cannot hold a NUL")
	}
	if text.ShellWord(word.S) != word.S {
		word = word.Escape(text.EscapeSingleQuotes).Enclose("'")
	}
	return word.AsData(), nil
}

// b64encode and the digests return data whatever they were given: their result
// may look like a number by chance.
func b64encode(c *call) (any, error) {
	return value.Data(base64.StdEncoding.EncodeToString([]byte(c.text().S))), nil
}

func b64decode(c *call) (any, error) {
	data, err := base64.StdEncoding.DecodeString(strings.ReplaceAll(c.asText(c.in).S, " ", ""))
	if err != nil || !utf8.Valid(data) {
		return nil, errors.New("the input is not the base64 of UTF-8 text")
	}
	return value.Data(string(data)), nil
}

func digest(params, algorithm string) function {
	return function{params: params, traits: converts, run: func(c *call) (any, error) {
		known := map[string]func() hash.Hash{
			"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224,
			"sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
		}
		start, ok := known[c.textArg("hashtype", algorithm).S]
		if !ok {
			return nil, oneOf("the algorithm", slices.Sorted(maps.Keys(known))...)
		}
		h := start()
		h.Write([]byte(c.text().S))
		return value.Data(hex.EncodeToString(h.Sum(nil))), nil
	}}
}

func urlencode(c *call) (any, error) {
	var pairs []any
	switch in := c.in.(type) {
	case *value.Dict:
		pairs = c.pairs(in)
	case *value.List, *value.Stream:
		pairs = c.items()
	default:
		text := c.text()
		return text.DeriveEscaped(text.Escape(url.QueryEscape).Escape(strings.NewReplacer("+", "%20", "%2F", "/").Replace)), nil
	}
	fields := make([]any, len(pairs))
	for i, item := range pairs {
		pair := c.itemsOf(item)
		if len(pair) != 2 || c.err != nil {
			return nil, errors.New("expected a string, a record, or pairs of key and value")
		}
		field, err := c.Join([]any{c.print(pair[0]).Escape(url.QueryEscape), c.print(pair[1]).Escape(url.QueryEscape)}, value.Authored("="))
		c.check(err)
		fields[i] = c.made(field.AsData())
	}
	return c.Join(fields, value.Authored("&"))
}
