package builtin

import (
	"errors"
	"slices"
	"strings"

	"github.com/planrun/planrun/templates/internal/value"
)

func choiceFilters() table {
	orElse := function{"default_value|value boolean", defaultTo, lenient | picks}
	return table{
		"default":   orElse,
		"d":         orElse,
		"mandatory": {"msg", mandatory, lenient | picks},
		"ternary":   {"true_val! false_val! none_val", ternary, lenient | picks},
		"bool":      {run: toBool},
	}
}

func defaultTo(c *call) (any, error) {
	if isA[*value.Undefined](c.in) || c.flag("boolean") && !c.truth(c.in) {
		return c.or("default_value", value.Data("")), nil
	}
	return c.in, nil
}

func mandatory(c *call) (any, error) {
	err := value.Defined(c.in)
	if message, ok := c.arg("msg").(value.Text); ok && err != nil && message.IsPublic() {
		err = errors.New(message.S)
	}
	return c.in, err
}

func ternary(c *call) (any, error) {
	switch {
	case c.in == nil && c.arg("none_val") != nil:
		return c.arg("none_val"), nil
	case c.truth(c.in):
		return c.arg("true_val"), nil
	default:
		return c.arg("false_val"), nil
	}
}

func toBool(c *call) (any, error) {
	if text, ok := c.in.(value.Text); ok {
		return len(text.S) <= 4 && slices.Contains([]string{"yes", "on", "true", "1"}, strings.ToLower(text.S)), nil
	}
	return c.Equal(c.in, true)
}
