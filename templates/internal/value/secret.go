package value

import (
	"iter"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// An Extent is the bytes of a string from Start up to End.
type Extent struct{ Start, End int }

// Sensitive is a string among the variables, of which some parts are secret.
type Sensitive struct {
	Text string
	// Secrets are in order, are not empty, and do not overlap.
	Secrets []Extent
}

func (s Sensitive) valid() bool {
	end := 0
	for _, secret := range s.Secrets {
		if secret.Start < end || secret.End <= secret.Start {
			return false
		}
		end = secret.End
	}
	return end <= len(s.Text)
}

// WithSecrets returns t with these parts secret, and no others.
func (t Text) WithSecrets(secrets []Extent) Text {
	t.Secrets = secrets
	return t
}

// SecretIf returns t, wholly secret if isSecret.
func (t Text) SecretIf(isSecret bool) Text {
	if isSecret && t.S != "" {
		t.Secrets = []Extent{{End: len(t.S)}}
	}
	return t
}

// IsSecretAt reports whether the byte at offset is secret.
func (t Text) IsSecretAt(offset int) bool {
	i := t.firstSecretAfter(offset)
	return i < len(t.Secrets) && t.Secrets[i].Start <= offset
}

func (t Text) firstSecretAfter(offset int) int {
	return sort.Search(len(t.Secrets), func(i int) bool { return t.Secrets[i].End > offset })
}

// secretsIn returns the secret parts from start to end, measured from start.
func (t Text) secretsIn(start, end int) (inside []Extent) {
	for _, secret := range t.Secrets[t.firstSecretAfter(start):] {
		if secret.Start >= end {
			break
		}
		inside = append(inside, Extent{max(secret.Start, start) - start, min(secret.End, end) - start})
	}
	return inside
}

// Parts yields t in pieces, each with whether it is secret.
func (t Text) Parts() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		from := 0
		for _, secret := range t.Secrets {
			if !yield(t.S[from:secret.Start], false) || !yield(t.S[secret.Start:secret.End], true) {
				return
			}
			from = secret.End
		}
		yield(t.S[from:], false)
	}
}

// Escape returns t as the author's text, passed through escape, which must treat
// each character by itself. What was secret stays secret, and nothing else is.
func (t Text) Escape(escape func(string) string) Text {
	if len(t.Secrets) == 0 {
		return Authored(escape(t.S))
	}
	var escaped strings.Builder
	var secrets []Extent
	for part, isSecret := range t.Parts() {
		start := escaped.Len()
		escaped.WriteString(escape(part))
		if isSecret {
			secrets = append(secrets, Extent{start, escaped.Len()})
		}
	}
	return Text{S: escaped.String(), Secrets: secrets}
}

// Enclose returns t as the author's text, between two quotes.
func (t Text) Enclose(quote string) Text {
	return Text{S: quote + t.S + quote, Secrets: appendSecrets(nil, t.Secrets, len(quote))}
}

// appendSecrets appends more, moved by offset, and joins parts that touch.
func appendSecrets(secrets, more []Extent, offset int) []Extent {
	for _, secret := range more {
		if last := len(secrets) - 1; last >= 0 && secrets[last].End == offset+secret.Start {
			secrets[last].End = offset + secret.End
		} else {
			secrets = append(secrets, Extent{offset + secret.Start, offset + secret.End})
		}
	}
	return secrets
}

var (
	word = regexp.MustCompile(`[\pL\pN]+`)
	// escape matches the escapes that JSON and YAML share.
	escape = regexp.MustCompile(`\\(?:[\\nrt]|u[0-9A-Fa-f]{4})`)
)

func unescape(s string) string {
	return escape.ReplaceAllStringFunc(s, func(escaped string) string {
		plain, _ := strconv.Unquote(`"` + escaped + `"`) // half of a surrogate pair becomes nothing
		return plain
	})
}

// Conceal returns v, which was parsed or computed from sources, with each word
// secret that their public parts lack. It serves where bytes cannot be followed.
func (b *Budget) Conceal(v any, sources []Text) (any, error) {
	if !slices.ContainsFunc(sources, func(t Text) bool { return len(t.Secrets) > 0 }) {
		return v, nil
	}
	c := concealer{Budget: b, public: map[string]bool{}, copies: map[any]any{}}
	for _, source := range sources {
		if err := b.Scan(16 * len(source.S)); err != nil {
			return nil, err
		}
		for part, isSecret := range source.Parts() {
			if isSecret {
				continue
			}
			for _, found := range word.FindAllString(part+" "+unescape(part), -1) {
				c.public[found] = true
			}
		}
	}
	return c.conceal(v), nil
}

type concealer struct {
	*Budget
	public map[string]bool
	// copies keeps lists and records shared, as YAML's aliases made them.
	copies map[any]any
}

func (c concealer) conceal(v any) any {
	switch v := v.(type) {
	case Text:
		return c.text(v)
	case *List:
		if c.copies[v] == nil {
			list := &List{Kind: v.Kind, Names: v.Names}
			c.copies[v] = list
			for _, item := range v.Items {
				list.Items = append(list.Items, c.conceal(item))
			}
		}
		return c.copies[v]
	case *Dict:
		if c.copies[v] == nil {
			record := new(Dict)
			c.copies[v] = record
			for key, item := range v.All() {
				_ = record.Set(c.conceal(key), c.conceal(item)) // it is a key already
			}
		}
		return c.copies[v]
	}
	// A number has nowhere to carry a mark, so the rendering remembers it.
	if printed, err := c.Print(v); err == nil && len(printed.Literals) == 1 && len(c.text(printed).Secrets) > 0 {
		if c.secretNumbers == nil {
			c.secretNumbers = map[string]bool{}
		}
		c.secretNumbers[printed.S] = true
	}
	return v
}

func (c concealer) text(t Text) Text {
	var secrets []Extent
	words := word.FindAllStringIndex(t.S, -1)
	for _, at := range words {
		if !c.public[t.S[at[0]:at[1]]] {
			secrets = append(secrets, Extent{at[0], at[1]})
		}
	}
	return t.WithSecrets(secrets).SecretIf(len(secrets) == len(words))
}
