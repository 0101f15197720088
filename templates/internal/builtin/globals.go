package builtin

import (
	"errors"
	"math/big"
	"slices"

	"github.com/planrun/planrun/templates/internal/value"
)

func globals() table {
	return table{
		"range":     {params: "start end step|step_by", run: numberRange},
		"dict":      {params: "* **", run: newDict},
		"namespace": {params: "* **", run: newNamespace},
		"joiner":    {params: "sep", run: joiner},
		"cycler":    {params: "*", run: newCycler},
		"throw":     {params: "message!", run: throw},
	}
}

func numberRange(c *call) (any, error) {
	bounds := [3]any{c.or("start", int64(0)), c.arg("end"), c.or("step", int64(1))}
	if !c.has("end") {
		bounds[0], bounds[1] = int64(0), c.arg("start")
	}
	var numbers [3]int64
	for i, bound := range bounds {
		var ok bool
		if numbers[i], ok = value.Int(bound); !ok {
			return nil, value.Expected("an integer of up to 64 bits", bound)
		}
	}
	start, end, step := numbers[0], numbers[1], numbers[2]
	if step == 0 {
		return nil, errors.New("the step cannot be zero")
	}
	list := &value.List{Kind: value.Range}
	if start == end || (start < end) != (step > 0) {
		return list, nil
	}
	count := new(big.Int).Sub(big.NewInt(end), big.NewInt(start))
	count.Abs(count).Sub(count, big.NewInt(1)).Quo(count, big.NewInt(step)).Abs(count)
	if !count.IsInt64() || count.Int64() >= value.MaxItems {
		return nil, value.ErrItems
	}
	list.Items = make([]any, count.Int64()+1)
	for i := range list.Items {
		list.Items[i] = start + int64(i)*step
	}
	return list, nil
}

func newDict(c *call) (any, error) {
	record := new(value.Dict)
	return record, c.update(record)
}

func newNamespace(c *call) (any, error) {
	record, namespace := new(value.Dict), value.Namespace{}
	c.check(c.update(record))
	for key, v := range record.All() {
		namespace[c.asText(key).S] = v
	}
	return namespace, nil
}

func joiner(c *call) (any, error) {
	var next any = value.Text{}
	return value.Func(func(value.Args) (any, error) {
		current := next
		next = c.or("sep", value.Authored(", "))
		return current, nil
	}), nil
}

type cycler struct {
	items []any
	pos   int
}

func newCycler(c *call) (any, error) {
	if len(c.rest.Positional) == 0 {
		return nil, errors.New("it needs at least one item")
	}
	return &cycler{items: c.rest.Positional}, nil
}

func (y *cycler) FieldNames() []string { return []string{"current", "next", "reset"} }

func (y *cycler) Field(name string) (any, bool, error) {
	switch name {
	case "current":
		return y.items[y.pos], true, nil
	case "next":
		return value.Func(func(value.Args) (any, error) {
			item := y.items[y.pos]
			y.pos = (y.pos + 1) % len(y.items)
			return item, nil
		}), true, nil
	case "reset":
		return value.Func(func(value.Args) (any, error) {
			y.pos = 0
			return nil, nil
		}), true, nil
	default:
		return nil, false, nil
	}
}

// throw fails with the author's message, without any values in it.
func throw(c *call) (any, error) {
	text, message, from := c.textArg("message", ""), "", 0
	// A secret that was quoted or marked safe has no mark to cut it out by.
	unmarked := func(s value.Extent) bool { return len(text.Slice(s.Start, s.End).Marks) == 0 }
	if len(text.Marks) > 100 || slices.ContainsFunc(text.Secrets, unmarked) {
		return nil, errors.New(text.Shown())
	}
	for _, mark := range text.Marks {
		message, from = message+text.S[from:mark.Start]+text.Shown(), mark.End
	}
	return nil, errors.New(message + text.S[from:])
}
