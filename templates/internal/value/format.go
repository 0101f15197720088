package value

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

var errFormat = errors.New("the format is malformed or unsupported")

// A spec says how to format one value, for both % and str.format.
type spec struct {
	fill string
	// align is '<', '>', '^', '=' (pad after the sign), or 0 for the type's default.
	align byte
	// sign is what a number that is not negative starts with.
	sign             string
	width, precision int
	grouped          bool
	verb             byte
}

// sizes reads width.precision. A missing precision is -1.
func sizes(s string) (width, precision int, rest string) {
	width, rest = leadingNumber(s)
	if after, ok := strings.CutPrefix(rest, "."); ok {
		precision, rest = leadingNumber(after)
		return width, precision, rest
	}
	return width, -1, rest
}

func leadingNumber(s string) (n int, rest string) {
	for ; s != "" && '0' <= s[0] && s[0] <= '9'; s = s[1:] {
		n = min(10*n+int(s[0]-'0'), MaxText+1)
	}
	return n, s
}

func (b *Budget) field(out *Builder, s spec, v any) error {
	if s.verb == 's' {
		text, err := b.Print(v)
		if s.precision >= 0 {
			text = text.Head(s.precision)
		}
		s.pad(out, "", text)
		return cmp.Or(err, out.Err())
	}
	digits, err := s.number(v)
	sign := s.sign
	if rest, negative := strings.CutPrefix(digits, "-"); negative {
		sign, digits = "-", rest
	}
	for i := len(digits) - 3; s.grouped && i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	text := Authored(digits)
	if s.verb == 'd' && s.fill == "0" && s.width > len(digits) || strings.IndexByte("xXb", s.verb) >= 0 {
		text = Data(digits) // YAML would read these digits in another base
	}
	if err == nil {
		plain, _ := b.Print(v) // a number always prints
		text = text.SecretIf(len(plain.Secrets) > 0)
	}
	s.pad(out, sign, text)
	return cmp.Or(err, out.Err())
}

func (s spec) number(v any) (string, error) {
	if s.precision > maxIntBits {
		return "", errFormat
	}
	switch s.verb {
	case 'd', 'x', 'X', 'o', 'b':
		n, ok := BigInt(v)
		if !ok {
			return "", Expected("an integer to format", v)
		}
		return fmt.Sprintf("%.*"+string(s.verb), max(1, s.precision), n), nil
	case 'f', 'e', 'E', 'g', 'G':
		f, ok := Float(v)
		if !ok || math.IsInf(f, 0) || math.IsNaN(f) {
			return "", Expected("a finite number to format", v)
		}
		if s.precision < 0 {
			s.precision = 6
		}
		return strconv.FormatFloat(f, s.verb, s.precision, 64), nil
	default:
		return "", errFormat
	}
}

func (s spec) pad(out *Builder, sign string, text Text) {
	gap := max(0, s.width-len(sign)-utf8.RuneCountInString(text.S))
	before := 0
	switch s.align {
	case '=':
		out.Add(sign)
		sign, before = "", gap
	case '>':
		before = gap
	case '^':
		before = gap / 2
	}
	out.Pad(s.fill, before)
	out.Add(sign)
	out.AddText(text)
	out.Pad(s.fill, gap-before)
}
