// Package scalar knows how kubectl reads YAML scalars, and how to write a
// string so that it is read back unchanged.
package scalar

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Errors of [Resolve], for numbers that a Kubernetes object cannot hold.
var (
	ErrRange     = errors.New("an integer does not fit in 64 bits")
	ErrNotFinite = errors.New("infinity and NaN have no place in a manifest")
)

// Resolve returns what the unquoted scalar s means to kubectl, which follows
// YAML 1.1 without its timestamps and base 60: nil, or a bool, int64, float64
// or string.
func Resolve(s string) (any, error) {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return nil, nil
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, nil
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, nil
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return nil, ErrNotFinite
	}
	digits := s
	switch c := s[0]; {
	case c == '+' || c == '-' || '0' <= c && c <= '9':
		digits = strings.ReplaceAll(s, "_", "")
		n, err := strconv.ParseInt(digits, 0, 64)
		if err == nil {
			return n, nil
		}
		// ParseInt reports a range error before it has seen all of a hash.
		if errors.Is(err, strconv.ErrRange) && isInteger(digits) {
			return nil, ErrRange
		}
		if binary, ok := strings.CutPrefix(digits, "0b"); ok {
			if n, err := strconv.ParseInt(binary, 2, 64); err == nil {
				return n, nil // kubectl takes 0b-1 for a number too
			}
		}
	case c != '.':
		return s, nil
	}
	if strings.Trim(digits, "0123456789+-.eE_") != "" {
		return s, nil
	}
	if f, err := strconv.ParseFloat(digits, 64); err == nil {
		return narrow(f), nil
	}
	return s, nil
}

func isInteger(s string) bool {
	if _, err := strconv.ParseUint(s, 0, 64); err == nil {
		return true
	}
	return strings.Trim(s[1:], "0123456789") == ""
}

// narrow makes 1e3 an integer, as kubectl's trip through JSON does.
func narrow(f float64) any {
	if f == math.Trunc(f) {
		if n, err := strconv.ParseInt(strconv.FormatFloat(f, 'f', -1, 64), 10, 64); err == nil {
			return n
		}
	}
	return f
}

// Ambiguous reports whether kubectl, or another reader of YAML 1.1, would take
// the unquoted s for something other than a string.
func Ambiguous(s string) bool {
	if v, _ := Resolve(s); v != s {
		return true
	}
	return s == "<<" || s == "=" || isBase60(s) || isTimestamp(s) || isLooseFloat(s)
}

// isLooseFloat recognises .5_, which is a float in YAML 1.1 but not to kubectl.
func isLooseFloat(s string) bool {
	return s[0] == '.' && strings.Contains(s, "_") && strings.Trim(s, "0123456789_.eE+-") == ""
}

// isBase60 recognises 12:30 and 1:02:03.5.
func isBase60(s string) bool {
	s, fraction, isFloat := strings.Cut(strings.TrimLeft(s, "+-"), ".")
	first, rest, ok := strings.Cut(s, ":")
	if !ok || first == "" || first[0] == '0' && !isFloat || strings.Trim(first+fraction, "0123456789_") != "" {
		return false
	}
	for part := range strings.SplitSeq(rest, ":") {
		if n, err := strconv.ParseUint(part, 10, 8); err != nil || n > 59 || len(part) > 2 {
			return false
		}
	}
	return true
}

// isTimestamp recognises 2001-02-03, with or without a time.
func isTimestamp(s string) bool {
	return len(s) >= 10 && s[4] == '-' && strings.Trim(s[:4], "0123456789") == "" &&
		strings.Count(s[:8], "-") == 2 && strings.Trim(s, "0123456789-+:.TtZ \t") == "" &&
		(len(s) == 10 || strings.Contains(s, ":"))
}

// Printable reports whether r may stand in a scalar as itself. Tabs and line
// breaks, of which YAML 1.1 has five, may not.
func Printable(r rune) bool {
	switch r {
	case '\u2028', '\u2029', '\ufeff', '\ufffe', '\uffff':
		return false
	default:
		return ' ' <= r && r <= '~' || r >= '\u00a0'
	}
}

// Plain reports whether s, unquoted and outside brackets, is read as the string s.
func Plain(s string) bool {
	if Ambiguous(s) || strings.ContainsFunc(s, func(r rune) bool { return !Printable(r) }) {
		return false
	}
	if strings.ContainsAny(s[:1], " #,[]{}&*!|>'\"%@`") || strings.ContainsAny(s[len(s)-1:], " :") {
		return false
	}
	if strings.ContainsAny(s[:1], "-?") && (len(s) == 1 || s[1] == ' ') {
		return false
	}
	return !strings.HasPrefix(s, "---") && !strings.HasPrefix(s, "...") &&
		!strings.Contains(s, ": ") && !strings.Contains(s, " #")
}

// Quote returns s as a double-quoted scalar on one line, which is JSON too.
func Quote(s string) string {
	out := append(make([]byte, 0, len(s)+2), '"')
	for _, r := range s {
		switch i := strings.IndexRune("\"\\\n\r\t", r); {
		case i >= 0:
			out = append(out, '\\', `"\nrt`[i])
		case Printable(r):
			out = utf8.AppendRune(out, r)
		default:
			out = fmt.Appendf(out, `\u%04x`, r)
		}
	}
	return string(append(out, '"'))
}
