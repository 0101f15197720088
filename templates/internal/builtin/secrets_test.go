package builtin

import (
	"strings"
	"testing"

	"github.com/planrun/planrun/templates/internal/value"
)

// Whatever a function returns as public text must be the same for two secrets
// of one shape. A new filter that drops the marks fails here.
func TestNoFunctionMakesASecretPublic(t *testing.T) {
	library := NewLibrary()
	// publicText calls f with the secret in the places that shape gives it.
	publicText := func(f function, secret string, shape func(s any) (any, []any)) (string, bool) {
		budget := value.NewBudget(t.Context())
		in, args := shape(value.Data(secret).SecretIf(true))
		result, err := library.invoke(budget, "f", f, in, value.Args{Positional: args})
		if stream, isStream := result.(*value.Stream); isStream {
			var items []any
			items, err = budget.Items(stream)
			result = value.NewList(items)
		}
		text, printErr := budget.Print(result)
		var public strings.Builder
		for part, isSecret := range text.Parts() {
			if !isSecret {
				public.WriteString(strings.Trim(part, "+/=")) // where base64 has these is chance
			}
		}
		return public.String(), err == nil && printErr == nil
	}
	list := func(items ...any) any { return value.NewList(items) }
	record := func(key, item any) any {
		made := new(value.Dict)
		if err := made.Set(key, item); err != nil {
			t.Fatal(err)
		}
		return made
	}
	a, dot, format := value.Authored("a"), value.Authored("."), value.Authored("%s {}")
	shapes := []func(s any) (any, []any){
		func(s any) (any, []any) { return s, nil },
		func(s any) (any, []any) { return s, []any{dot} },
		func(s any) (any, []any) { return s, []any{int64(20)} },
		func(s any) (any, []any) { return s, []any{dot, a} },
		func(s any) (any, []any) { return format, []any{s} },
		func(s any) (any, []any) { return a, []any{a, s} },
		func(s any) (any, []any) { return list(s, s), nil },
		func(s any) (any, []any) { return list(a, a), []any{s} },
		func(s any) (any, []any) { return record(s, s), nil },
		func(s any) (any, []any) { return list(record(a, s)), []any{a} },
	}
	secrets := [][2]string{
		{"b'c\nd e", "f'g\nh i"}, {"1234", "5678"}, {"10.1.3.5/24", "60.6.7.8/24"},
		{`{"b": ["c", 12]}`, `{"d": ["e", 34]}`}, {"b://c:d@e/f", "g://h:i@j/k"}, {"YmNk", "ZWdo"},
	}
	compared := 0
	for _, functions := range []table{library.filters, library.ofText} {
		for name, f := range functions {
			for i, shape := range shapes {
				for _, pair := range secrets {
					one, oneWorks := publicText(f, pair[0], shape)
					other, otherWorks := publicText(f, pair[1], shape)
					if !oneWorks || !otherWorks {
						continue
					}
					compared++
					if one != other {
						t.Errorf("%s, shape %d: %q shows as %q, and %q as %q", name, i, pair[0], one, pair[1], other)
					}
				}
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d calls worked", compared)
	}
}
