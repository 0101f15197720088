package builtin

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/planrun/planrun/templates/internal/syntax"
	"github.com/planrun/planrun/templates/internal/value"
)

func numberFilters() table {
	return table{
		"abs":   {run: abs},
		"int":   {params: "default base", run: toInt, traits: converts},
		"float": {params: "default", run: toFloat, traits: converts},
		"round": {params: "precision method", run: round},
		"sum":   {params: "attribute start", run: sum},
	}
}

func abs(c *call) (any, error) {
	f, ok := value.Float(c.in)
	if !ok {
		return nil, value.Expected("a number", c.in)
	}
	if math.Signbit(f) {
		return c.Sign("-", c.in)
	}
	return c.Sign("+", c.in)
}

func toInt(c *call) (any, error) {
	if n, ok := value.BigInt(c.in); ok {
		return value.Narrow(n), nil
	}
	if text, ok := c.in.(value.Text); ok {
		if n, ok := parseInt(c.numeral(text), c.intArg("base", 10)); ok {
			return n, nil
		}
	}
	if f, ok := c.float(); ok {
		return value.Truncate(f)
	}
	return c.or("default", int64(0)), nil
}

func toFloat(c *call) (any, error) {
	if f, ok := c.float(); ok {
		return f, nil
	}
	return c.or("default", 0.0), nil
}

// numeral returns text without the white space that Python allows around a number.
func (c *call) numeral(text value.Text) string {
	if strings.ContainsFunc(c.print(text).S, func(r rune) bool { return r > '9' && unicode.IsDigit(r) }) {
		c.check(errors.New("only the digits 0 to 9 are supported"))
	}
	return strings.ToLower(strings.TrimFunc(text.S, syntax.IsSpace))
}

func parseInt(s string, base int) (any, bool) {
	sign := ""
	if strings.HasPrefix(s, "-") || strings.HasPrefix(s, "+") {
		sign, s = s[:1], s[1:]
	}
	for prefix, implied := range map[string]int{"0b": 2, "0o": 8, "0x": 16} {
		if strings.HasPrefix(s, prefix) && (base == 0 || base == implied) {
			return value.ParseInt(sign+s, 0)
		}
	}
	if base == 0 {
		base = 10
	}
	if base < 2 || base > 36 || strings.Contains("_"+s+"_", "__") || strings.ContainsAny(s, "+-") {
		return nil, false
	}
	return value.ParseInt(sign+strings.ReplaceAll(s, "_", ""), base)
}

// float converts the input as Python's float does, or reports false.
func (c *call) float() (float64, bool) {
	f, ok := value.Float(c.in)
	if text, isText := c.in.(value.Text); isText {
		s := c.numeral(text)
		var err error
		f, err = strconv.ParseFloat(s, 64)
		ok = !errors.Is(err, strconv.ErrSyntax) && !strings.Contains(s, "x")
	}
	if ok && (math.IsInf(f, 0) || math.IsNaN(f)) {
		c.check(errors.New("the number is not finite"))
	}
	return f, c.check(value.Defined(c.in)) && ok
}

func round(c *call) (any, error) {
	precision := c.intArg("precision", 0)
	f, ok := value.Float(c.in)
	if !ok || math.IsInf(f, 0) || math.IsNaN(f) {
		return nil, value.Expected("a finite number", c.in)
	}
	if precision < -300 || precision > 300 {
		return nil, errors.New("the precision is out of range")
	}
	c.check(c.Scan(1024)) // exact arithmetic is slow
	switch c.textArg("method", "common").S {
	case "common":
		return roundToEven(c.in, precision), nil
	case "ceil":
		return c.roundWith(math.Ceil, precision)
	case "floor":
		return c.roundWith(math.Floor, precision)
	default:
		return nil, oneOf("method", "common", "ceil", "floor")
	}
}

// roundToEven rounds the exact value of the number v, and keeps its type.
func roundToEven(v any, precision int) any {
	f, isFloat := v.(float64)
	exact := new(big.Rat).SetFloat64(f)
	if n, ok := value.BigInt(v); ok {
		exact.SetInt(n)
	}
	scale, _ := new(big.Rat).SetString("1e" + strconv.Itoa(precision))
	exact.Add(exact.Mul(exact, scale), big.NewRat(1, 2))
	whole := new(big.Int).Div(exact.Num(), exact.Denom())
	if exact.IsInt() && whole.Bit(0) == 1 {
		whole.Sub(whole, big.NewInt(1))
	}
	exact.Quo(exact.SetInt(whole), scale)
	if !isFloat {
		return value.Narrow(exact.Num())
	}
	rounded, _ := exact.Float64()
	return math.Copysign(rounded, f)
}

// roundWith follows Jinja's arithmetic step by step, to share its rounding errors.
func (c *call) roundWith(direction func(float64) float64, precision int) (any, error) {
	scale := c.operate("**", int64(10), int64(precision))
	scaled := c.operate("*", c.in, scale)
	if f, ok := scaled.(float64); ok {
		var err error
		scaled, err = value.Truncate(direction(f))
		c.check(err)
	}
	return c.Operate("/", scaled, scale)
}

func (c *call) operate(op string, x, y any) any {
	if c.err != nil {
		return nil
	}
	result, err := c.Operate(op, x, y)
	c.check(err)
	return result
}

func sum(c *call) (any, error) {
	total := c.or("start", int64(0))
	for _, item := range c.items() {
		total = c.operate("+", total, c.attribute(item, c.arg("attribute"), nil))
	}
	return total, nil
}
