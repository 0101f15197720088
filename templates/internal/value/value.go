// Package value is what templates compute with, and the operators on it, all
// behaving as Python's do.
//
// A value is nil, a bool, an int64 (a *big.Int beyond that range), a float64, a
// [Text], a [*List], a [*Dict], a [*Stream], a [Func], an [Object] or an
// [*Undefined]. Errors describe values by their type and never show them.
package value

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/suggest"
)

// A Func is a macro, a global function or a bound method.
type Func func(args Args) (any, error)

// Args are the arguments of a call. Named may be nil.
type Args struct {
	Positional []any
	Named      *Dict
}

// An Object has fields but is not data: a namespace, a loop, an imported file.
type Object interface {
	// Field returns the field's value, or false if there is none.
	Field(name string) (v any, ok bool, err error)
	FieldNames() []string
}

// A Namespace is the one object whose fields a template may assign.
type Namespace map[string]any

// Field implements [Object].
func (n Namespace) Field(name string) (any, bool, error) {
	v, ok := n[name]
	return v, ok, nil
}

// FieldNames implements [Object].
func (n Namespace) FieldNames() []string { return slices.Collect(maps.Keys(n)) }

// Undefined is the value of what does not exist. It may be passed around and
// tested; any other use returns it as the error.
type Undefined struct {
	// What is the expression as written, and Name its missing part.
	What, Name string
	// Known lists the names that do exist there. It may be nil.
	Known func() []string
	// Advice ends the message in place of a suggestion.
	Advice string
	// Omitted marks an inline if without else, which prints as nothing.
	Omitted bool
}

func (u *Undefined) Error() string {
	hint := u.Advice
	if hint == "" && u.Known != nil {
		hint = suggest.Hint(u.Name, u.Known())
	}
	return u.What + " is undefined" + hint
}

// Defined returns the first of values that is undefined, as an error.
func Defined(values ...any) error {
	for _, v := range values {
		if u, ok := v.(*Undefined); ok {
			return u
		}
	}
	return nil
}

// Describe names the type of v, with its article.
func Describe(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case int64, *big.Int:
		return "an integer"
	case float64:
		return "a float"
	case Text:
		return "a string"
	case *List:
		return [...]string{"a list", "a tuple", "a range", "a view of a record"}[v.Kind]
	case *Dict:
		return "a record"
	case *Stream:
		return "a lazy sequence"
	case Func:
		return "a function"
	case *Undefined:
		return "an undefined value"
	default:
		return "an object"
	}
}

// Expected is the error for a v that is not what was wanted.
func Expected(wanted string, v any) error {
	if err := Defined(v); err != nil {
		return err
	}
	return fmt.Errorf("expected %s, found %s", wanted, Describe(v))
}

// Truth reports whether v counts as true.
func Truth(v any) (bool, error) {
	switch v := v.(type) {
	case nil:
		return false, nil
	case bool:
		return v, nil
	case int64:
		return v != 0, nil
	case float64:
		return v != 0, nil
	case Text:
		return v.S != "", nil
	case *List:
		return len(v.Items) > 0, nil
	case *Dict:
		return v.Len() > 0, nil
	case *Stream:
		return false, errors.New("a lazy sequence is true even when it is empty; add | list")
	case *Undefined:
		if v.Omitted {
			return false, nil
		}
		return false, v
	default:
		return true, nil
	}
}

// FromGo copies plain Go data, so that a template may change the copy. Records
// come in key order, and all strings are data.
func FromGo(v any) (any, error) { return fromGo(v, 0) }

func fromGo(v any, depth int) (any, error) {
	if depth > MaxDepth {
		return nil, errDepth
	}
	switch v := v.(type) {
	case nil, bool, int64, float64:
		return v, nil
	case int:
		return int64(v), nil
	case string:
		return Data(v), nil
	case Sensitive:
		if !v.valid() {
			return nil, errors.New("the secret parts of a string are out of order or out of range")
		}
		return Data(v.Text).WithSecrets(v.Secrets), nil
	case json.Number:
		if strings.ContainsAny(string(v), ".eE") {
			if f, err := v.Float64(); err == nil {
				return f, nil
			}
		} else if n, ok := ParseInt(string(v), 10); ok {
			return n, nil
		}
		return nil, errors.New("a number is malformed or too large")
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			var err error
			if items[i], err = fromGo(item, depth+1); err != nil {
				return nil, err
			}
		}
		return NewList(items), nil
	case map[string]any:
		dict := new(Dict)
		for _, key := range slices.Sorted(maps.Keys(v)) {
			item, err := fromGo(v[key], depth+1)
			if err != nil {
				return nil, err
			}
			dict.SetText(Data(key), item)
		}
		return dict, nil
	default:
		return nil, fmt.Errorf("a %T is not a value that templates can use", v)
	}
}
