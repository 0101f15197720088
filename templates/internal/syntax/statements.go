package syntax

import (
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/suggest"
)

const tags = "if for set set_global do with filter macro call include import from extends block break continue raw"

// body parses the content of the tag opener, up to a tag among ends, whose name
// it consumes and returns. The last of ends closes opener.
func (p *parser) body(opener token, ends ...string) (body []Node, end string) {
	defer p.descend()()
	if len(ends) > 0 {
		p.expect("%}")
	}
	for {
		p.tag = p.next()
		switch {
		case p.tag.kind == endOfFile:
			if len(ends) > 0 {
				p.fail(opener.at, "%s is never closed; add {%% %s %%}", opener.text, ends[len(ends)-1])
			}
			return body, ""
		case p.tag.kind == data:
			body = append(body, &Data{node{p.tag.at}, p.tag.text})
		case p.tag.is("{{"):
			body = append(body, &Print{node: node{p.tag.at}, X: p.tuple(p.expression)})
			p.expect("}}")
		case p.peek().is(ends...):
			return body, p.next().text
		default:
			body = append(body, p.statement(opener, ends))
			p.expect("%}")
		}
	}
}

// detached parses a body that a break or continue cannot leave.
func (p *parser) detached(opener token, end string) []Node {
	defer func(outer bool) { p.inLoop = outer }(p.inLoop)
	p.inLoop = false
	body, _ := p.body(opener, end)
	return body
}

func (p *parser) statement(opener token, ends []string) Node {
	tag, at := p.peek(), p.here()
	switch name := p.word(); name {
	case "if":
		return p.condition(tag)
	case "for":
		return p.loop(tag)
	case "break", "continue":
		if !p.inLoop {
			p.fail(tag.at, "%s is not inside a loop", name)
		}
		return &Jump{at, name == "break"}
	case "set", "set_global":
		return p.set(tag)
	case "do":
		return &Set{node: at, Value: p.tuple(p.expression)}
	case "with":
		return p.with(tag)
	case "filter":
		capture := &Capture{node: at}
		x := p.filters(p.filter(capture))
		capture.Body = p.detached(tag, "endfilter")
		return &Print{at, x, true}
	case "macro":
		return p.macro(tag)
	case "call":
		return p.callBlock(tag)
	case "include":
		return &Include{at, p.expression(), p.accept("ignore", "missing"), p.context(true)}
	case "import":
		file := p.expression()
		p.expect("as")
		return &Import{node: at, File: file, As: p.word(), WithContext: p.context(false)}
	case "from":
		return p.from(tag)
	case "extends":
		return &Extends{at, p.expression()}
	case "block":
		return p.block(tag)
	}
	p.strayTag(tag, opener, ends)
	return nil
}

func (p *parser) strayTag(tag, opener token, ends []string) {
	closing := tag.is("else", "elif", "endraw") || slices.Contains(strings.Fields(tags), strings.TrimPrefix(tag.text, "end"))
	switch {
	case !closing:
		p.fail(tag.at, "unknown tag %q%s", tag.text, suggest.Hint(tag.text, append(strings.Fields(tags), ends...)))
	case len(ends) == 0:
		p.fail(tag.at, "%s has no tag to belong to", tag.text)
	default:
		p.fail(tag.at, "unexpected %s; the %s on line %d needs {%% %s %%}", tag.text, opener.text, opener.at.Line, ends[len(ends)-1])
	}
}

func (p *parser) condition(tag token) *If {
	defer func(required []*Apply) { p.template.Required = required }(p.template.Required)
	first := &If{node: node{tag.at}}
	for branch := first; ; {
		var end string
		branch.Test = p.tuple(p.or)
		branch.Then, end = p.body(tag, "elif", "else", "endif")
		switch end {
		case "elif":
			next := &If{node: p.here()}
			branch.Else, branch = []Node{next}, next
		case "else":
			branch.Else, _ = p.body(tag, "endif")
			return first
		default:
			return first
		}
	}
}

func (p *parser) loop(tag token) *For {
	loop := &For{node: node{tag.at}, Target: p.tuple(p.target)}
	p.expect("in")
	loop.Over = p.tuple(p.or)
	if p.accept("if") {
		loop.Filter = p.expression()
	}
	loop.Recursive = p.accept("recursive")
	outer := p.inLoop
	p.inLoop = true
	body, end := p.body(tag, "else", "endfor")
	loop.Body, p.inLoop = body, outer
	if end == "else" {
		loop.Else = p.detached(tag, "endfor")
	}
	return loop
}

// target parses what may be assigned to: a name, ns.name, or a tuple of those.
func (p *parser) target() Node {
	defer p.descend()()
	if p.accept("(") {
		target := p.tuple(p.target)
		p.expect(")")
		return target
	}
	first := p.peek()
	target := &Name{p.here(), p.word()}
	if first.is("true", "false", "none", "True", "False", "None") || first.is("loop") && p.inLoop {
		p.fail(first.at, "%s cannot be assigned to", first.text)
	}
	if p.accept(".") {
		name := p.word()
		return &Field{target.node, target, name, p.since(first)}
	}
	return target
}

func (p *parser) set(tag token) *Set {
	set := &Set{node: node{tag.at}, Target: p.tuple(p.target), Global: tag.is("set_global")}
	if p.accept("=") {
		set.Value = p.tuple(p.expression)
		return set
	}
	capture := &Capture{node: set.node}
	set.Value = p.filters(capture)
	capture.Body = p.detached(tag, "endset")
	return set
}

func (p *parser) filters(x Node) Node {
	for p.accept("|") {
		x = p.filter(x)
	}
	return x
}

func (p *parser) with(tag token) *With {
	with := &With{node: node{tag.at}}
	for more := !p.peek().is("%}"); more; more = p.accept(",") {
		with.Targets = append(with.Targets, p.tuple(p.target))
		p.expect("=")
		with.Values = append(with.Values, p.expression())
	}
	with.Body, _ = p.body(tag, "endwith")
	return with
}

func (p *parser) macro(tag token) *Macro {
	macro := &Macro{node: node{tag.at}, Name: p.word(), Params: p.parameters()}
	p.macroBody(macro, tag, "endmacro")
	p.accept(macro.Name) // Tera may repeat it
	return macro
}

func (p *parser) macroBody(macro *Macro, tag token, end string) {
	p.macros = append(p.macros, macro)
	macro.Body = p.detached(tag, end)
	p.macros = p.macros[:len(p.macros)-1]
}

func (p *parser) parameters() []Arg {
	var params []Arg
	seen := map[string]bool{}
	p.expect("(")
	p.commas(")", func() {
		at, param := p.peek().at, Arg{Name: p.word()}
		if p.accept("=") {
			param.Value = p.expression()
		} else if len(params) > 0 && params[len(params)-1].Value != nil {
			p.fail(at, "parameter %s needs a default, as the one before it has one", param.Name)
		}
		if seen[param.Name] {
			p.fail(at, "parameter %s is named twice", param.Name)
		}
		params, seen[param.Name] = append(params, param), true
	})
	return params
}

// callBlock parses {% call f() %}, which is {{ f(caller=body) }}.
func (p *parser) callBlock(tag token) Node {
	caller := &Macro{node: node{tag.at}, Name: "caller"}
	if p.peek().is("(") {
		caller.Params = p.parameters()
	}
	call, ok := p.expression().(*Call)
	if !ok {
		p.fail(tag.at, "call needs a macro and its arguments, as in {%% call name() %%}")
		return nil
	}
	p.macroBody(caller, tag, "endcall")
	call.Args = append(call.Args, Arg{"caller", caller})
	return &Print{caller.node, call, true}
}

func (p *parser) context(byDefault bool) bool {
	return p.accept("with", "context") || !p.accept("without", "context") && byDefault
}

func (p *parser) from(tag token) *Import {
	from := &Import{node: node{tag.at}, File: p.expression()}
	p.expect("import")
	for more := true; more; more = p.accept(",") && !p.ahead(1).is("context") {
		name := p.word()
		alias := Alias{name, name}
		if p.accept("as") {
			alias.As = p.word()
		}
		from.Names = append(from.Names, alias)
	}
	from.WithContext = p.context(false)
	return from
}

func (p *parser) block(tag token) *Block {
	block := &Block{node: node{tag.at}, Name: p.word(), Scoped: p.accept("scoped"), Required: p.accept("required")}
	if p.template.Blocks[block.Name] != nil {
		p.fail(tag.at, "block %s is defined twice", block.Name)
	}
	p.template.Blocks[block.Name] = block
	block.Body = p.detached(tag, "endblock")
	p.accept(block.Name)
	return block
}
