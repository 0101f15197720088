package syntax

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxTokens = 500_000

type kind int

const (
	endOfFile kind = iota
	data
	word
	literal
	// symbol is an operator, a bracket, or a delimiter without its - or +.
	symbol
)

type token struct {
	kind   kind
	text   string
	value  any // of a literal
	offset int
	at     *Position
}

type lexer struct {
	src    string
	pos    int
	tokens []token
	// at is the line of the last token, and lineEnd is where that line ends.
	at      *Position
	lineEnd int
}

func lex(file, src string) ([]token, error) {
	l := &lexer{src: src, at: &Position{File: file}, lineEnd: -1}
	for l.pos < len(src) {
		start := l.nextTag()
		l.text(start)
		if start == len(src) {
			break
		}
		if err := l.tag(); err != nil {
			return nil, err
		}
	}
	l.emit(endOfFile, 0, nil)
	return l.tokens, nil
}

// IsSpace reports whether Python counts r as white space.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' }

func (l *lexer) rest() string { return l.src[l.pos:] }

func (l *lexer) skipSpace() { l.pos = len(l.src) - len(strings.TrimLeftFunc(l.rest(), IsSpace)) }

// position returns the current line. Lines are made only where a token needs one.
func (l *lexer) position() *Position {
	if l.pos > l.lineEnd {
		start := strings.LastIndexByte(l.src[:l.pos], '\n') + 1
		source, _, _ := strings.Cut(l.src[start:], "\n")
		line := l.at.Line + 1 + strings.Count(l.src[l.lineEnd+1:start], "\n")
		l.at, l.lineEnd = &Position{File: l.at.File, Line: line, Source: source}, start+len(source)
	}
	return l.at
}

func (l *lexer) emit(k kind, length int, value any) {
	l.tokens = append(l.tokens, token{k, l.src[l.pos : l.pos+length], value, l.pos, l.position()})
	l.pos += length
}

func (l *lexer) nextTag() int {
	for i := l.pos; i+1 < len(l.src); i++ {
		if l.src[i] == '{' && strings.IndexByte("{%#", l.src[i+1]) >= 0 {
			return i
		}
	}
	return len(l.src)
}

// text emits the data up to the tag at end, trimmed if that tag asks for it.
func (l *lexer) text(end int) {
	text := l.src[l.pos:end]
	if end+2 < len(l.src) && l.src[end+2] == '-' {
		text = strings.TrimRightFunc(text, IsSpace)
	}
	if text != "" {
		l.emit(data, len(text), nil)
	}
	l.pos = end
}

func (l *lexer) tag() error {
	at := l.position()
	if l.bareTag("raw") {
		return l.raw(at)
	}
	open := l.rest()[:2]
	if open == "{#" {
		return l.comment(at)
	}
	l.emit(symbol, 2, nil)
	l.skipSign()
	if open == "{{" {
		return l.code(at, open, "}}")
	}
	return l.code(at, open, "%}")
}

func (l *lexer) skipSign() {
	if strings.HasPrefix(l.rest(), "-") || strings.HasPrefix(l.rest(), "+") {
		l.pos++
	}
}

// closes consumes the delimiter if it is next, and the white space that it trims.
func (l *lexer) closes(delimiter string) bool {
	rest, trims := strings.CutPrefix(l.rest(), "-")
	if !trims && delimiter != "}}" {
		rest = strings.TrimPrefix(rest, "+")
	}
	rest, ok := strings.CutPrefix(rest, delimiter)
	if !ok {
		return false
	}
	l.pos = len(l.src) - len(rest)
	if trims {
		l.skipSpace()
	}
	return true
}

// bareTag consumes {% name %} if it is next.
func (l *lexer) bareTag(name string) bool {
	start := l.pos
	if strings.HasPrefix(l.rest(), "{%") {
		l.pos += 2
		l.skipSign()
		l.skipSpace()
		if strings.HasPrefix(l.rest(), name) {
			l.pos += len(name)
			l.skipSpace()
			if l.closes("%}") {
				return true
			}
		}
	}
	l.pos = start
	return false
}

func (l *lexer) raw(at *Position) error {
	for start := l.pos; l.pos < len(l.src); l.pos++ {
		end := l.nextTag()
		l.pos = end
		if l.bareTag("endraw") {
			after := l.pos
			l.pos = start
			l.text(end)
			l.pos = after
			return nil
		}
	}
	return &Error{at, errors.New("raw is never closed; add {% endraw %}")}
}

func (l *lexer) comment(at *Position) error {
	l.pos += 2
	l.skipSign()
	body, _, closed := strings.Cut(l.rest(), "#}")
	if !closed {
		return &Error{at, errors.New("{# opens a comment that is never closed; if it is meant as text, put it in {% raw %}")}
	}
	l.pos += len(strings.TrimSuffix(body, "-"))
	l.closes("#}")
	return nil
}

// code emits the tokens of a tag. Its delimiter counts only outside brackets,
// so that {{ {'a': {'b': 1}} }} works.
func (l *lexer) code(at *Position, open, delimiter string) error {
	depth := 0
	for l.skipSpace(); l.pos < len(l.src); l.skipSpace() {
		here, start := l.position(), l.pos
		if (depth <= 0 || delimiter == "%}") && l.closes(delimiter) {
			l.tokens = append(l.tokens, token{kind: symbol, text: delimiter, offset: start, at: here})
			return nil
		}
		if len(l.tokens) > maxTokens {
			return &Error{here, fmt.Errorf("the template has more than %d tokens; split it", maxTokens)}
		}
		if strings.HasPrefix(l.rest(), "{%") || strings.HasPrefix(l.rest(), "{{") {
			break // the next tag: no expression holds either
		}
		if err := l.token(); err != nil {
			if here != at {
				err = fmt.Errorf("%w (in the %s opened on line %d)", err, open, at.Line)
			}
			return &Error{here, err}
		}
		switch l.src[start] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
	}
	if depth > 0 {
		return &Error{at, errors.New("a bracket is never closed")}
	}
	return &Error{at, fmt.Errorf("%s is never closed; add %s", open, delimiter)}
}

func (l *lexer) token() error {
	rest := l.rest()
	switch r, _ := utf8.DecodeRuneInString(rest); {
	case r == '"' || r == '\'':
		text, length, err := scanString(rest)
		l.emit(literal, length, text)
		return err
	case '0' <= r && r <= '9':
		number, length, err := scanNumber(rest, l.src[l.pos-1] != '.')
		l.emit(literal, length, number)
		return err
	case r == '_' || unicode.IsLetter(r):
		after := strings.TrimLeftFunc(rest, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
		l.emit(word, len(rest)-len(after), nil)
	case len(rest) > 1 && (rest[1] == '=' && strings.ContainsRune("=!<>", r) || rest[:2] == "//" || rest[:2] == "**"):
		l.emit(symbol, 2, nil)
	case strings.ContainsRune("+-*/%~[](){}<>=.:|,", r):
		l.emit(symbol, 1, nil)
	default:
		return fmt.Errorf("unexpected character %q; put text that only looks like Jinja in {%% raw %%}", r)
	}
	return nil
}
