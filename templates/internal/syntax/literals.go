package syntax

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	decimal         = "0123456789"
	maxNumberLength = 1000
)

// scanString reads the string literal that s starts with.
func scanString(s string) (text string, length int, err error) {
	var out strings.Builder
	for i := 1; i < len(s); {
		switch c := s[i]; {
		case c == s[0]:
			return out.String(), i + 1, nil
		case c == '\\' && i+1 < len(s):
			char, size, err := unescape(s[i+1:])
			if err != nil {
				return "", 0, err
			}
			out.WriteString(char)
			i += 1 + size
		default:
			out.WriteByte(c)
			i++
		}
	}
	return "", 0, errors.New("a string is never closed")
}

// unescape reads what follows a backslash, as Python does.
func unescape(s string) (char string, size int, err error) {
	if i := strings.IndexByte(`\'"abfnrtv`, s[0]); i >= 0 {
		return "\\'\"\a\b\f\n\r\t\v"[i : i+1], 1, nil
	}
	switch c := s[0]; {
	case c == '\n':
		return "", 1, nil
	case '0' <= c && c <= '7':
		head := s[:min(3, len(s))]
		size = len(head) - len(strings.TrimLeft(head, "01234567"))
		code, err := strconv.ParseInt(s[:size], 8, 32)
		return string(rune(code)), size, err
	case c == 'x' || c == 'u' || c == 'U':
		size = 1 + 2<<strings.IndexByte("xuU", c)
		code, err := strconv.ParseUint(s[1:min(size, len(s))], 16, 31)
		if err != nil || size > len(s) || !utf8.ValidRune(rune(code)) {
			return "", 0, fmt.Errorf(`\%c is not followed by a character's code; write \\ for a backslash`, c)
		}
		return string(rune(code)), size, nil
	case c == 'N' || c >= utf8.RuneSelf:
		return "", 0, errors.New(`unsupported escape; write \\ for a backslash`)
	default:
		return `\`, 0, nil
	}
}

// scanNumber reads the number that s starts with. After a dot it is never a
// float, so that rows.0.1 is two subscripts.
func scanNumber(s string, mayBeFloat bool) (number any, length int, err error) {
	whole := digits(s, 0, decimal)
	end := whole
	if mayBeFloat {
		if strings.HasPrefix(s[end:], ".") {
			end = digitsOr(s, end+1, end)
		}
		if rest := s[end:]; len(rest) > 1 && rest[0]|0x20 == 'e' {
			start := end + 1
			if rest[1] == '+' || rest[1] == '-' {
				start++
			}
			end = digitsOr(s, start, end)
		}
	}
	if end > whole {
		f, err := strconv.ParseFloat(strings.ReplaceAll(s[:end], "_", ""), 64)
		if err != nil {
			return nil, 0, errors.New("the number is too large")
		}
		return f, end, nil
	}
	if len(s) > 2 && s[0] == '0' && strings.IndexByte("box", s[1]|0x20) >= 0 {
		end = digits(s, 2, decimal+"abcdefABCDEF")
	} else if s[0] == '0' && strings.Trim(s[:end], "0_") != "" {
		return nil, 0, errors.New("a number cannot start with 0; write 0o644 for octal, or quote it")
	}
	if end > maxNumberLength {
		return nil, 0, errors.New("the number is too large")
	}
	n, ok := new(big.Int).SetString(s[:end], 0)
	if !ok {
		return nil, 0, errors.New("malformed number")
	}
	return n, end, nil
}

// digits returns where the digits from start on end. Single underscores may separate them.
func digits(s string, start int, set string) int {
	isDigit := func(i int) bool { return i < len(s) && strings.IndexByte(set, s[i]) >= 0 }
	end := start
	for isDigit(end) || end > start && isDigit(end+1) && s[end] == '_' {
		end++
	}
	return end
}

func digitsOr(s string, start, otherwise int) int {
	if end := digits(s, start, decimal); end > start {
		return end
	}
	return otherwise
}
