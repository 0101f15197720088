package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/planrun/planrun/internal/text"
)

const maxNesting = 200

// Parse parses source. Its errors are of type [*Error], and name file.
func Parse(file, source string) (*Template, error) {
	source = string(text.Clean([]byte(source)))
	if !utf8.ValidString(source) {
		return nil, encodingError(file, source)
	}
	tokens, err := lex(file, source)
	if err != nil {
		return nil, err
	}
	p := &parser{src: source, tokens: tokens, template: &Template{Blocks: map[string]*Block{}}}
	p.template.Body, _ = p.body(token{})
	if p.err != nil {
		return nil, p.err
	}
	return p.template, nil
}

func encodingError(file, source string) error {
	lines := strings.Split(source, "\n")
	i := slices.IndexFunc(lines, func(line string) bool { return !utf8.ValidString(line) })
	return &Error{&Position{file, i + 1, strings.ToValidUTF8(lines[i], "\ufffd")}, errors.New("the template is not UTF-8")}
}

// A parser descends recursively. After its first error it sees only the end of
// the file, so every rule unwinds without having to check.
type parser struct {
	src      string
	tokens   []token
	pos      int
	template *Template
	err      error
	depth    int

	// tag is the delimiter that opened the current tag.
	tag token
	// macros are the macros being parsed, innermost last.
	macros              []*Macro
	inLoop, inSubscript bool
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token { return p.tokens[min(p.pos+n, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.peek()
	p.pos = min(p.pos+1, len(p.tokens)-1)
	return t
}

func (p *parser) here() node { return node{p.peek().at} }

func (t token) is(texts ...string) bool {
	return (t.kind == word || t.kind == symbol) && slices.Contains(texts, t.text)
}

// accept consumes the given words or symbols, if they are all next.
func (p *parser) accept(sequence ...string) bool {
	for i, text := range sequence {
		if !p.ahead(i).is(text) {
			return false
		}
	}
	p.pos += len(sequence)
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(strconv.Quote(text))
	}
}

func (p *parser) word() string {
	if p.peek().kind != word {
		p.unexpected("a name")
	}
	return p.next().text
}

func (p *parser) unexpected(wanted string) {
	found := p.peek()
	if found.at != p.tag.at {
		wanted += fmt.Sprintf(" in the %s opened on line %d", p.tag.text, p.tag.at.Line)
	}
	p.fail(found.at, "expected %s, found %q", wanted, found.text)
}

func (p *parser) fail(at *Position, format string, args ...any) {
	if p.err == nil {
		p.err = &Error{at, fmt.Errorf(format, args...)}
	}
	p.pos = len(p.tokens) - 1
}

// descend guards the stack. Use it as: defer p.descend()().
func (p *parser) descend() (ascend func()) {
	if p.depth++; p.depth > maxNesting {
		p.fail(p.peek().at, "the template nests deeper than %d levels", maxNesting)
	}
	return func() { p.depth-- }
}

// commas parses items up to the closing symbol; a trailing comma is fine.
func (p *parser) commas(closing string, item func()) {
	for p.err == nil && !p.accept(closing) {
		item()
		if !p.peek().is(closing) && !p.accept(",") {
			p.unexpected(fmt.Sprintf(`"," or %q`, closing))
		}
	}
}

// since returns the source from the token first to the last one consumed.
func (p *parser) since(first token) string {
	last := p.tokens[p.pos-1]
	return p.src[first.offset:max(first.offset, last.offset+len(last.text))]
}
