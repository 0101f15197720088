package value

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Format returns format.format(args).
func (b *Budget) Format(format Text, args Args) (Text, error) {
	var out Builder
	automatic := uint64(0)
	for rest := format.S; rest != ""; {
		if err := b.Scan(2 * stepCost); err != nil {
			return Text{}, err
		}
		start := len(format.S) - len(rest)
		i := strings.IndexAny(rest, "{}")
		switch {
		case i < 0:
			out.AddText(format.Slice(start, len(format.S)))
			return out.Text()
		case i > 0:
			out.AddText(format.Slice(start, start+i))
			rest = rest[i:]
			continue
		case strings.HasPrefix(rest, "{{"), strings.HasPrefix(rest, "}}"):
			out.AddText(format.Slice(start, start+1))
			rest = rest[2:]
			continue
		}
		inner, after, closed := strings.Cut(rest[1:], "}")
		if rest[0] == '}' || !closed {
			return Text{}, errFormat
		}
		name, options, _ := strings.Cut(inner, ":")
		v, ok := args.Named.Get(Authored(name))
		if index, err := strconv.ParseUint(name, 10, 31); err == nil || name == "" {
			if name == "" {
				index = automatic
				automatic++
			}
			if ok = index < uint64(len(args.Positional)); ok {
				v = args.Positional[index]
			}
		}
		if !ok {
			return Text{}, fmt.Errorf("the format has no argument for %s", format.Derive("{"+name+"}").Shown())
		}
		if err := b.formatField(&out, options, v); err != nil {
			return Text{}, err
		}
		rest = after
	}
	return out.Text()
}

func (b *Budget) formatField(out *Builder, options string, v any) error {
	if options == "" {
		return b.field(out, spec{verb: 's', precision: -1}, v)
	}
	s, rest := braceSpec(options)
	_, isText := v.(Text)
	_, isInt := BigInt(v)
	switch {
	case rest != "", isText && (s.sign != "" || s.align == '=' || s.grouped):
		return errFormat
	case s.verb == 's' && !isText:
		return Expected("a string to format", v)
	case s.verb == 0 && isText:
		s.verb = 's'
	case s.verb == 0 && isInt:
		s.verb = 'd'
	}
	if s.align == 0 {
		s.align = '>'
		if isText {
			s.align = '<'
		} else if s.fill == "0" {
			s.align = '='
		}
	}
	if s.grouped && (s.verb != 'd' || s.align == '=') || s.precision >= 0 && strings.IndexByte("dxXob", s.verb) >= 0 {
		return errFormat
	}
	s.fill = cmp.Or(s.fill, " ")
	return b.field(out, s, v)
}

func braceSpec(options string) (s spec, rest string) {
	rest = options
	if _, size := utf8.DecodeRuneInString(rest); size < len(rest) && strings.IndexByte("<>^=", rest[size]) >= 0 {
		s.fill, rest = rest[:size], rest[size:]
	}
	if strings.IndexByte("<>^=", rest[0]) >= 0 {
		s.align, rest = rest[0], rest[1:]
	}
	if rest != "" && (rest[0] == '+' || rest[0] == ' ') {
		s.sign, rest = rest[:1], rest[1:]
	}
	if strings.HasPrefix(rest, "0") {
		s.fill = cmp.Or(s.fill, "0")
	}
	s.width, s.precision, rest = sizes(rest)
	if rest, s.grouped = strings.CutPrefix(rest, ","); rest != "" {
		s.verb, rest = rest[0], rest[1:]
	}
	return s, rest
}
