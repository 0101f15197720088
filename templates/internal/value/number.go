package value

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
)

var (
	errZero     = errors.New("division by zero")
	errNotReal  = errors.New("the result is not a finite number")
	errFloatPow = errors.New("this power of floats has no result that is the same on every machine")
)

// Int returns v as a small integer. As in Python, a boolean is one.
func Int(v any) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	default:
		return 0, false
	}
}

// BigInt returns v as an integer of any size, which the caller must not change.
func BigInt(v any) (*big.Int, bool) {
	if n, ok := Int(v); ok {
		return big.NewInt(n), true
	}
	n, ok := v.(*big.Int)
	return n, ok
}

// Float returns the number v as a float.
func Float(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case *big.Int:
		f, _ := v.Float64()
		return f, true
	default:
		n, ok := Int(v)
		return float64(n), ok
	}
}

// Narrow returns n as a value.
func Narrow(n *big.Int) any {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// ParseInt reads an integer of any size within the limit.
func ParseInt(s string, base int) (any, bool) {
	if len(s) > maxIntBits {
		return nil, false
	}
	n, ok := new(big.Int).SetString(s, base)
	if !ok {
		return nil, false
	}
	return Narrow(n), true
}

// Truncate returns the integer part of f.
func Truncate(f float64) (any, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, errNotReal
	}
	n, _ := big.NewFloat(f).Int(nil)
	return Narrow(n), nil
}

// FormatFloat spells f as Python does.
func FormatFloat(f float64) string {
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e16) || math.IsNaN(f) {
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'e', -1, 64), "+"))
	}
	s := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(s, ".") {
		s += ".0"
	}
	return s
}

func intArithmetic(op string, x, y *big.Int) (any, error) {
	if y.Sign() == 0 && (op == "/" || op == "//" || op == "%") {
		return nil, errZero
	}
	z := new(big.Int)
	switch op {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "/":
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		if x.Sign() == 0 {
			f = math.Copysign(0, float64(y.Sign()))
		}
		return finite(f)
	case "//", "%":
		rest := new(big.Int)
		z.QuoRem(x, y, rest)
		if rest.Sign() == -y.Sign() {
			z.Sub(z, big.NewInt(1))
			rest.Add(rest, y)
		}
		if op == "%" {
			z = rest
		}
	case "**":
		if y.Sign() < 0 {
			base, _ := x.Float64()
			exponent, _ := y.Float64()
			return floatPower(base, exponent)
		}
		if x.BitLen() > 1 && (y.BitLen() > 16 || int64(x.BitLen()-1)*y.Int64() > maxIntBits) {
			return nil, errInt
		}
		z.Exp(x, y, nil)
	}
	if z.BitLen() > maxIntBits {
		return nil, errInt
	}
	return Narrow(z), nil
}

func floatArithmetic(op string, x, y float64) (any, error) {
	switch op {
	case "+":
		return finite(x + y)
	case "-":
		return finite(x - y)
	case "*":
		return finite(x * y)
	case "**":
		return floatPower(x, y)
	}
	if y == 0 {
		return nil, errZero
	}
	if op == "/" {
		return finite(x / y)
	}
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest != 0 && (rest < 0) != (y < 0) {
		rest, quotient = rest+y, quotient-1
	}
	if op == "%" {
		return finite(math.Copysign(rest, y))
	}
	whole := math.Floor(quotient)
	if quotient-whole > 0.5 {
		whole++
	}
	return finite(math.Copysign(whole, x/y))
}

// floatPower rounds correctly, as C's pow does and Go's does not, so it takes
// only whole exponents and square roots.
func floatPower(x, y float64) (any, error) {
	switch {
	case x == 0 && y < 0:
		return nil, errZero
	case y == 0.5:
		return finite(math.Sqrt(x + 0))
	case y != math.Trunc(y) || math.Abs(y) > 1100 || math.IsInf(x, 0) || math.IsNaN(x):
		return nil, errFloatPow
	}
	const precision = 256
	power, base := new(big.Float).SetPrec(precision).SetInt64(1), new(big.Float).SetPrec(precision).SetFloat64(x)
	for n := int(math.Abs(y)); n > 0; n /= 2 {
		if n%2 == 1 {
			power.Mul(power, base)
		}
		base.Mul(base, base)
	}
	if y < 0 {
		power.Quo(big.NewFloat(1), power)
	}
	f, _ := power.Float64()
	return finite(f)
}

func finite(f float64) (any, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, errNotReal
	}
	return f, nil
}
