package eval

import (
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/planrun/planrun/templates/internal/syntax"
	"github.com/planrun/planrun/templates/internal/value"
)

// A loop is a running for statement, and its variable "loop". It reads ahead
// only when asked to, as Jinja's does: a loop's filter may depend on its body.
type loop struct {
	outer frame
	node  *syntax.For
	next  value.Next
	// ahead holds the items that were read ahead, and ended says that there are no more.
	ahead          []any
	ended, reading bool

	index, depth      int
	previous, current any
	lastChanged       *value.List
}

func (f frame) loop(n *syntax.For, over any, depth int) error {
	over, err := f.pairsForTera(n, over)
	if err != nil {
		return err
	}
	l := &loop{outer: f, node: n, depth: depth, index: -1}
	if l.next, err = f.Iterate(over); err != nil {
		return err
	}
	completed := false // in Jinja, a pass that ends in break or continue does not ward off else
	for {
		if err := l.readAhead(1); err != nil {
			return err
		}
		if len(l.ahead) == 0 {
			break
		}
		l.index, l.previous, l.current, l.ahead = l.index+1, l.current, l.ahead[0], l.ahead[1:]
		body := f.nested()
		body.set("loop", l)
		if err := body.assign(n.Target, l.current); err != nil {
			return err
		}
		err := body.execute(n.Body)
		if errors.Is(err, errBreak) {
			break
		}
		if err != nil && !errors.Is(err, errContinue) {
			return err
		}
		completed = completed || err == nil
	}
	if !completed {
		return f.nested().execute(n.Else)
	}
	return nil
}

// pairsForTera makes {% for k, v in record %} go over its pairs. Jinja would
// unpack each key, which works only if they all have two characters.
func (f frame) pairsForTera(n *syntax.For, over any) (any, error) {
	record, isRecord := over.(*value.Dict)
	target, isTuple := n.Target.(*syntax.List)
	if !isRecord || !isTuple || len(target.Items) != 2 || record.Len() == 0 {
		return over, nil
	}
	if !slices.ContainsFunc(record.Names(), func(key string) bool { return utf8.RuneCountInString(key) != 2 }) {
		return nil, errors.New("this loop means one thing in Jinja and another in Tera; add .items()")
	}
	return value.NewList(record.Pairs()), f.Allocate(value.Size(record))
}

// readAhead reads until count items are waiting, or there are no more.
func (l *loop) readAhead(count int) error {
	if l.reading {
		return errors.New("a loop's filter cannot look ahead in that loop")
	}
	l.reading = true
	defer func() { l.reading = false }()
	for len(l.ahead) < count && !l.ended {
		if err := l.outer.Scan(256); err != nil {
			return err
		}
		item, ok, err := l.next()
		l.ended = !ok
		if err != nil || !ok {
			return err
		}
		if ok, err := l.admits(item); err != nil {
			return err
		} else if ok {
			l.ahead = append(l.ahead, item)
		}
	}
	return nil
}

func (l *loop) admits(item any) (bool, error) {
	if l.node.Filter == nil {
		return true, nil
	}
	f := l.outer.nested()
	if err := f.assign(l.node.Target, item); err != nil {
		return false, err
	}
	return f.holds(l.node.Filter)
}

func (l *loop) FieldNames() []string {
	return []string{
		"index", "index0", "revindex", "revindex0", "first", "last", "length",
		"previtem", "nextitem", "depth", "depth0", "cycle", "changed",
	}
}

func (l *loop) Field(name string) (any, bool, error) {
	switch name {
	case "index":
		return int64(l.index + 1), true, nil
	case "index0":
		return int64(l.index), true, nil
	case "first":
		return l.index == 0, true, nil
	case "depth":
		return int64(l.depth + 1), true, nil
	case "depth0":
		return int64(l.depth), true, nil
	case "previtem":
		return l.previous, l.index > 0, nil
	case "cycle":
		return value.Func(l.cycle), true, nil
	case "changed":
		return value.Func(l.changed), true, nil
	case "last":
		err := l.readAhead(1)
		return len(l.ahead) == 0, true, err
	case "nextitem":
		if err := l.readAhead(1); err != nil || len(l.ahead) == 0 {
			return nil, false, err
		}
		return l.ahead[0], true, nil
	case "length":
		return l.remaining(l.index + 1)
	case "revindex":
		return l.remaining(1)
	case "revindex0":
		return l.remaining(0)
	default:
		return nil, false, nil
	}
}

// remaining returns the number of items still to come, plus more.
func (l *loop) remaining(more int) (any, bool, error) {
	err := l.readAhead(value.MaxItems + 1)
	return int64(len(l.ahead) + more), true, err
}

func (l *loop) cycle(args value.Args) (any, error) {
	if len(args.Positional) == 0 || args.Named != nil {
		return nil, errors.New("loop.cycle needs the items to cycle through")
	}
	return args.Positional[l.index%len(args.Positional)], nil
}

func (l *loop) changed(args value.Args) (any, error) {
	before := l.lastChanged
	l.lastChanged = value.NewTuple(args.Positional...)
	if before == nil {
		return true, value.Defined(args.Positional...)
	}
	return l.outer.Compare("!=", before, l.lastChanged)
}

func (l *loop) recurse(args value.Args) (any, error) {
	if !l.node.Recursive || len(args.Positional) != 1 || args.Named != nil {
		return nil, errors.New("loop() takes one list, in a loop that is marked recursive")
	}
	return l.outer.capture(func(f frame) error { return f.loop(l.node, args.Positional[0], l.depth+1) })
}
