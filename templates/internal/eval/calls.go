package eval

import (
	"fmt"

	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/templates/internal/syntax"
	"github.com/planrun/planrun/templates/internal/value"
)

// closureSize is about what a macro, a loop or a file keeps alive, in bytes.
const closureSize = 256

func (f frame) apply(n *syntax.Apply) (any, error) {
	in, err := f.evaluate(n.X)
	if err != nil {
		return nil, err
	}
	args, err := f.arguments(n.Args)
	if err != nil {
		return nil, err
	}
	return f.library.Apply(f.Budget, n, in, args)
}

func (f frame) call(n *syntax.Call) (any, error) {
	var callee any
	var err error
	if field, ok := n.Func.(*syntax.Field); ok {
		callee, err = f.field(field, true)
	} else {
		callee, err = f.evaluate(n.Func)
	}
	if err != nil {
		return nil, err
	}
	if l, ok := callee.(*loop); ok {
		callee = value.Func(l.recurse)
	}
	function, ok := callee.(value.Func)
	if !ok {
		return nil, value.Expected("a macro or a function to call", callee)
	}
	args, err := f.arguments(n.Args)
	if err != nil {
		return nil, err
	}
	return function(args)
}

func (f frame) arguments(nodes []syntax.Arg) (args value.Args, err error) {
	for _, arg := range nodes {
		v, err := f.evaluate(arg.Value)
		if err != nil {
			return args, err
		}
		switch arg.Name {
		case "":
			args.Positional = append(args.Positional, v)
		case "*":
			err = f.spread(&args, v)
		case "**":
			err = f.spreadNamed(&args, v)
		default:
			err = addNamed(&args, value.Authored(arg.Name), v)
		}
		if err != nil {
			return args, err
		}
	}
	return args, nil
}

func (f frame) spread(args *value.Args, v any) error {
	items, err := f.Items(v)
	if err != nil {
		return err
	}
	args.Positional = append(args.Positional, items...)
	return f.Allocate(value.Size(value.NewList(items)))
}

func (f frame) spreadNamed(args *value.Args, v any) error {
	record, ok := v.(*value.Dict)
	if !ok {
		return value.Expected("a record after **", v)
	}
	for key, item := range record.All() {
		name, ok := key.(value.Text)
		if !ok {
			return value.Expected("a string as an argument's name", key)
		}
		if err := addNamed(args, name, item); err != nil {
			return err
		}
	}
	return f.Allocate(value.Size(record))
}

func addNamed(args *value.Args, name value.Text, v any) error {
	if _, taken := args.Named.Get(name); taken {
		return fmt.Errorf("the argument %s is given twice", name.Shown())
	}
	if args.Named == nil {
		args.Named = new(value.Dict)
	}
	args.Named.SetText(name, v)
	return nil
}

// macro returns n as a function that sees the variables of f.
func (f frame) macro(n *syntax.Macro) value.Func {
	return func(args value.Args) (any, error) {
		return f.capture(func(f frame) error {
			if err := f.bind(n, args); err != nil {
				return err
			}
			return f.execute(n.Body)
		})
	}
}

func (f frame) bind(n *syntax.Macro, args value.Args) error {
	named, rest := args.Named.Clone(), args.Positional
	take := func(name string) (any, bool) {
		v, ok := named.Get(value.Authored(name))
		if !ok {
			return &value.Undefined{What: name, Advice: ": the call of " + n.Name + " does not pass it"}, false
		}
		named.Delete(value.Authored(name))
		return v, true
	}
	var defaults []syntax.Arg
	for _, param := range n.Params {
		if len(rest) > 0 {
			f.set(param.Name, rest[0])
			rest = rest[1:]
			continue
		}
		v, ok := take(param.Name)
		f.set(param.Name, v)
		if !ok && param.Value != nil {
			defaults = append(defaults, param)
		}
	}
	special := func(name string, used bool) bool {
		_, isParam := f.vars[name]
		return used && !isParam
	}
	if special("caller", n.Caller) {
		caller, _ := take("caller")
		f.set("caller", caller)
	}
	if special("varargs", n.Varargs) {
		f.set("varargs", value.NewTuple(rest...))
	} else if len(rest) > 0 {
		return fmt.Errorf("%s: too many arguments", n.Name)
	}
	if special("kwargs", n.Kwargs) {
		f.set("kwargs", named)
	} else if named.Len() > 0 {
		return unknownArgument(n, named.Keys()[0])
	}
	for _, param := range defaults {
		v, err := f.evaluate(param.Value)
		if err != nil {
			return err
		}
		f.set(param.Name, v)
	}
	return f.Scan(16 * len(n.Params))
}

func unknownArgument(n *syntax.Macro, key any) error {
	name, _ := key.(value.Text)
	var known []string
	for _, param := range n.Params {
		if param.Name == name.S {
			return fmt.Errorf("%s: the argument %q is given twice", n.Name, param.Name)
		}
		known = append(known, param.Name)
	}
	return fmt.Errorf("%s: unknown argument %s%s", n.Name, name.Shown(), suggest.Hint(name.S, known))
}
