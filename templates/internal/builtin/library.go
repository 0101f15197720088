// Package builtin holds the filters, tests, methods and global functions of
// templates: Jinja's, Ansible's for manifests, and Tera's spellings.
package builtin

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/templates/internal/syntax"
	"github.com/planrun/planrun/templates/internal/value"
)

// A function is anything built in that a template can call.
type function struct {
	// params names the parameters, separated by spaces. "a|b" has two spellings,
	// a final ! makes one required, "*" and "**" take what is left over, and
	// those after "=" must be given by name.
	params string
	run    func(c *call) (any, error)
	traits trait
}

type trait int

const (
	// lenient functions accept undefined values.
	lenient trait = 1 << iota
	// picks marks functions that return what already exists, at no cost.
	picks
	// converts marks functions that parse, decode or hash their input, so that
	// its secret bytes cannot be followed into the result.
	converts
)

type table map[string]function

// A Library finds functions by name. It is never changed, so goroutines may share it.
type Library struct {
	filters, tests, globals table
	ofText, ofList, ofDict  table
}

// NewLibrary returns the library of everything built in.
func NewLibrary() *Library {
	filters := table{}
	for _, group := range []table{
		choiceFilters(), textFilters(), numberFilters(), listFilters(), sortFilters(), streamFilters(),
		recordFilters(), encodingFilters(), jsonFilters(), yamlFilters(), regexFilters(), networkFilters(),
	} {
		maps.Copy(filters, group)
	}
	return &Library{filters, tests(), globals(), textMethods(), listMethods(), recordMethods()}
}

// Check returns an error if the filter or test does not exist.
func (l *Library) Check(use *syntax.Apply) error {
	_, err := l.find(value.Authored(use.Name), use.IsTest)
	return err
}

// Apply runs a filter or test on in.
func (l *Library) Apply(b *value.Budget, use *syntax.Apply, in any, args value.Args) (any, error) {
	f, err := l.find(value.Authored(use.Name), use.IsTest)
	if err != nil {
		return nil, err
	}
	return l.invoke(b, use.Name, f, in, args)
}

func (l *Library) find(name value.Text, isTest bool) (function, error) {
	kind, functions := "filter", l.filters
	if isTest {
		kind, functions = "test", l.tests
	}
	short := name.S
	for _, collection := range []string{"ansible.builtin.", "ansible.utils."} {
		short = strings.TrimPrefix(short, collection)
	}
	if short != name.S && short == "quote" {
		short = "shell_quote"
	}
	f, ok := functions[short]
	if !ok {
		return f, fmt.Errorf("unknown %s %s%s", kind, name.Shown(), suggest.Hint(short, functions.names()))
	}
	return f, nil
}

func (t table) names() []string { return slices.Collect(maps.Keys(t)) }

// Global returns the global function called name.
func (l *Library) Global(b *value.Budget, name string) (value.Func, bool) {
	return l.bind(b, l.globals, name, nil)
}

// GlobalNames lists the global functions.
func (l *Library) GlobalNames() []string { return l.globals.names() }

// Method returns the method of receiver called name.
func (l *Library) Method(b *value.Budget, receiver any, name string) (value.Func, bool) {
	return l.bind(b, l.methods(receiver), name, receiver)
}

// MethodNames lists the methods of receiver.
func (l *Library) MethodNames(receiver any) []string { return l.methods(receiver).names() }

func (l *Library) methods(receiver any) table {
	switch receiver.(type) {
	case value.Text:
		return l.ofText
	case *value.List:
		return l.ofList
	case *value.Dict:
		return l.ofDict
	default:
		return nil
	}
}

func (l *Library) bind(b *value.Budget, functions table, name string, receiver any) (value.Func, bool) {
	f, ok := functions[name]
	if !ok {
		return nil, false
	}
	return func(args value.Args) (any, error) { return l.invoke(b, name, f, receiver, args) }, true
}

func (l *Library) invoke(b *value.Budget, name string, f function, in any, args value.Args) (any, error) {
	c := &call{Budget: b, library: l, in: in, traits: f.traits}
	c.check(b.Step())
	c.bind(f.params, args)
	if f.traits&lenient == 0 {
		c.requireDefined(args)
	}
	var result any
	if c.err == nil {
		v, err := f.run(c)
		if f.traits&converts != 0 && c.check(err) {
			v, err = b.Conceal(v, c.read)
		}
		result = v
		if c.check(err) && f.traits&picks == 0 {
			_, c.err = b.Made(v, nil)
		}
	}
	if c.err == nil {
		return result, nil
	}
	if _, ok := errors.AsType[*value.Undefined](c.err); ok {
		return nil, c.err
	}
	if _, ok := errors.AsType[*callError](c.err); ok {
		return nil, c.err
	}
	return nil, &callError{name, c.err}
}

// A callError names the innermost function that failed.
type callError struct {
	name string
	err  error
}

func (e *callError) Error() string { return e.name + ": " + e.err.Error() }
func (e *callError) Unwrap() error { return e.err }

// oneOf is the error for an option that has none of its allowed values.
func oneOf(option string, allowed ...string) error {
	list := ""
	for i, name := range allowed {
		if i > 0 {
			list += ", "
		}
		list += strconv.Quote(name)
	}
	return fmt.Errorf("%s must be one of %s", option, list)
}
