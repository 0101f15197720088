package builtin

import (
	"cmp"
	"errors"

	"github.com/planrun/planrun/templates/internal/value"
)

// These filters are lazy, as Jinja's are: in a loop over
// xs | reject('in', seen), what the body adds to seen counts.

func streamFilters() table {
	return table{
		"map":        {params: "* **", run: mapItems},
		"select":     selector("* **", true),
		"reject":     selector("* **", false),
		"selectattr": selector("attribute! * **", true),
		"rejectattr": selector("attribute! * **", false),
	}
}

// transform returns the stream of what step makes of the items it keeps.
func (c *call) transform(step func(item any) (result any, keep bool)) (any, error) {
	const streamSize = 512 // about what it keeps alive
	next, err := c.Iterate(c.in)
	if err := cmp.Or(err, c.Allocate(streamSize)); err != nil {
		return nil, err
	}
	return value.NewStream(c.in, func() (any, bool, error) {
		for c.check(c.Step()) {
			item, ok, err := next()
			if !c.check(err) || !ok {
				break
			}
			if result, keep := step(item); keep && c.err == nil {
				return result, true, nil
			}
		}
		return nil, false, c.err
	})
}

// delegate returns the filter or test that the first remaining argument names,
// with the other arguments bound.
func (c *call) delegate(isTest bool) func(item any) any {
	name := c.asText(c.rest.Positional[0])
	f, err := c.library.find(name, isTest)
	c.check(err)
	args := value.Args{Positional: c.rest.Positional[1:], Named: c.rest.Named}
	return func(item any) any {
		result, err := c.library.invoke(c.Budget, name.S, f, item, args)
		c.check(err)
		return result
	}
}

func mapItems(c *call) (any, error) {
	if len(c.rest.Positional) > 0 {
		filter := c.delegate(false)
		return c.transform(func(item any) (any, bool) { return filter(item), true })
	}
	if c.rest.Named.Len() == 0 {
		return nil, errors.New("it needs a filter's name, or attribute=")
	}
	c.bind("attribute! default", c.rest)
	return c.transform(func(item any) (any, bool) { return c.attribute(item, c.arg("attribute"), c.arg("default")), true })
}

func selector(params string, wanted bool) function {
	return function{params: params, run: func(c *call) (any, error) {
		test := func(v any) any { return v }
		if len(c.rest.Positional) > 0 {
			test = c.delegate(true)
		}
		return c.transform(func(item any) (any, bool) {
			return item, c.truth(test(c.attribute(item, c.arg("attribute"), nil))) == wanted
		})
	}}
}
