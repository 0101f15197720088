package builtin

import (
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/templates/internal/value"
)

func recordFilters() table {
	return table{
		"items":      {run: func(c *call) (any, error) { return c.stream(c.pairs(c.asRecord(c.in))), nil }},
		"get":        {"key! default", getOrFail, picks},
		"extract":    {"container! morekeys", extract, picks},
		"combine":    {params: "* recursive list_merge", run: combine},
		"dict2items": {params: "key_name value_name", run: dictToItems},
		"items2dict": {params: "key_name value_name", run: itemsToDict},
	}
}

func recordMethods() table {
	return table{
		"keys":       view(func(_ *call, d *value.Dict) []any { return d.Keys() }),
		"values":     view(func(_ *call, d *value.Dict) []any { return d.Values() }),
		"items":      view((*call).pairs),
		"get":        {"key! default", get, picks},
		"copy":       {run: func(c *call) (any, error) { return c.asRecord(c.in).Clone(), nil }},
		"update":     {params: "* **", run: func(c *call) (any, error) { return nil, c.update(c.asRecord(c.in)) }},
		"setdefault": {"key! default", setDefault, picks},
		"pop":        {"key! default", popKey, picks},
	}
}

func view(items func(*call, *value.Dict) []any) function {
	return function{run: func(c *call) (any, error) {
		return &value.List{Items: items(c, c.asRecord(c.in)), Kind: value.View}, nil
	}}
}

func (c *call) pairs(record *value.Dict) []any {
	if !c.check(c.Allocate(value.Size(record))) {
		return nil
	}
	return record.Pairs()
}

func get(c *call) (any, error) {
	c.check(c.Scan(value.Size(c.arg("key"))))
	if v, ok := c.asRecord(c.in).Get(c.arg("key")); ok {
		return v, nil
	}
	return c.arg("default"), nil
}

func extract(c *call) (any, error) {
	keys := []any{c.in}
	if list, ok := c.arg("morekeys").(*value.List); ok && list.Kind != value.Tuple {
		keys = append(keys, list.Items...)
	} else if c.arg("morekeys") != nil {
		keys = append(keys, c.arg("morekeys"))
	}
	item := c.arg("container")
	for _, key := range keys {
		next, err := c.Index(item, key, "the item to extract")
		item = next
		if !c.check(err) {
			break
		}
	}
	return item, nil
}

func getOrFail(c *call) (any, error) {
	if _, ok := c.asRecord(c.in).Get(c.arg("key")); !ok && !c.has("default") {
		return nil, errors.New("the key is not there, and there is no default")
	}
	return get(c)
}

func setDefault(c *call) (any, error) {
	v, _ := get(c)
	c.made(new(value.Dict))
	return v, c.asRecord(c.in).Set(c.arg("key"), v)
}

func popKey(c *call) (any, error) {
	v, err := getOrFail(c)
	c.check(c.Scan(value.Size(c.in)))
	c.asRecord(c.in).Delete(c.arg("key"))
	return v, err
}

// update sets in record the remaining arguments: a record or pairs, then the named ones.
func (c *call) update(record *value.Dict) error {
	if len(c.rest.Positional) > 1 {
		return errors.New("too many arguments")
	}
	for _, source := range c.rest.Positional {
		if other, ok := source.(*value.Dict); ok {
			record.Update(other)
			c.made(other)
			continue
		}
		for _, item := range c.itemsOf(source) {
			pair := c.itemsOf(c.made(item))
			if len(pair) != 2 {
				return errors.New("expected a record, or pairs of key and value")
			}
			c.check(record.Set(pair[0], pair[1]))
		}
	}
	record.Update(c.rest.Named)
	return c.Allocate(value.Size(c.rest.Named))
}

func combine(c *call) (any, error) {
	modes := []string{"replace", "keep", "append", "prepend", "append_rp", "prepend_rp"}
	if !slices.Contains(modes, c.textArg("list_merge", "replace").S) {
		return nil, oneOf("list_merge", modes...)
	}
	records := c.flatten(nil, append([]any{c.in}, c.rest.Positional...), 1, 0)
	// Ansible merges from the right, which shows when types or list modes mix.
	result := new(value.Dict)
	for _, record := range slices.Backward(records) {
		result = c.merge(c.asRecord(record), result, 0)
	}
	return result, nil
}

func (c *call) merge(base, over *value.Dict, depth int) *value.Dict {
	if !c.check(c.Visit(depth)) || !c.check(c.Allocate(value.Size(base)+value.Size(over))) {
		return base
	}
	if c.equal(base, over) {
		return over.Clone()
	}
	merged := base.Clone()
	for key, v := range over.All() {
		old, _ := base.Get(key)
		switch old := old.(type) {
		case *value.Dict:
			if record, ok := v.(*value.Dict); ok && c.flag("recursive") {
				v = c.merge(old, record, depth+1)
			}
		case *value.List:
			if list, ok := v.(*value.List); ok {
				v = c.made(value.NewList(c.mergeLists(old.Items, list)))
			}
		}
		c.check(merged.Set(key, v))
	}
	return merged
}

func (c *call) mergeLists(base []any, over *value.List) []any {
	base = slices.Clone(base)
	mode := c.textArg("list_merge", "replace").S
	if mode == "append_rp" || mode == "prepend_rp" {
		base = slices.DeleteFunc(base, func(item any) bool { return c.compare("in", item, over) })
	}
	switch mode {
	case "keep":
		return base
	case "append", "append_rp":
		return slices.Concat(base, over.Items)
	case "prepend", "prepend_rp":
		return slices.Concat(over.Items, base)
	default:
		return slices.Clone(over.Items)
	}
}

func (c *call) compare(op string, x, y any) bool {
	if c.err != nil {
		return false
	}
	holds, err := c.Compare(op, x, y)
	return c.check(err) && holds
}

func dictToItems(c *call) (any, error) {
	var items []any
	for key, v := range c.asRecord(c.in).All() {
		item := new(value.Dict)
		item.SetText(c.textArg("key_name", "key"), key)
		item.SetText(c.textArg("value_name", "value"), v)
		items = append(items, c.made(item))
		if c.err != nil {
			break
		}
	}
	return value.NewList(items), nil
}

func itemsToDict(c *call) (any, error) {
	keyName, valueName := c.textArg("key_name", "key"), c.textArg("value_name", "value")
	record := new(value.Dict)
	for _, item := range c.items() {
		key, hasKey := c.asRecord(item).Get(keyName)
		v, hasValue := c.asRecord(item).Get(valueName)
		if !hasKey || !hasValue {
			return nil, fmt.Errorf("each item needs the keys %s and %s", keyName.Shown(), valueName.Shown())
		}
		c.check(record.Set(key, v))
	}
	return record, nil
}
