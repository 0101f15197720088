package chart

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"
	"unicode"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// drawing names the template functions whose results come by chance or from the clock.
var drawing = []string{
	"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "uuidv4", "shuffle", "now", "ago",
	"bcrypt", "htpasswd", "encryptAES", "genPrivateKey",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// The functions that marked templates call as a file starts and ends.
const enterFunc, leaveFunc = "planrunEnter", "planrunLeave"

// A site is one place where a template calls a drawing function. It is known by
// the text of its line, which outlasts more of a chart's changes than a number would.
type site struct{ function, line string }

func siteFunc(function string, index int) string { return fmt.Sprintf("%s_site%d", function, index) }

var siteSuffix = regexp.MustCompile(`_site\d+\b`)

// markTemplates gives each site a function of its own, and has each file say when
// it runs. Helm's engine tells a function neither. Lines and output stay the same.
func (c *Chart) markTemplates(chart *helmchart.Chart) {
	for i, file := range chart.Templates {
		source := c.markSites(string(file.Data))
		if !strings.HasPrefix(path.Base(file.Name), "_") && !strings.HasSuffix(source, "{") { // that brace would join the next two
			source = fmt.Sprintf("{{%s . %q}}%s{{%s}}", enterFunc, file.Name, source, leaveFunc)
		}
		chart.Templates[i] = &common.File{Name: file.Name, Data: []byte(source)}
	}
	for _, sub := range chart.Dependencies() {
		c.markTemplates(sub)
	}
}

func (c *Chart) markSites(source string) string {
	if !slices.ContainsFunc(drawing, func(function string) bool { return hasWord(source, function) }) {
		return source
	}
	tree, trees := parse.New(""), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(source, "", "", trees); err != nil {
		return source // Helm's engine reports it
	}
	var calls []*parse.IdentifierNode
	for _, tree := range trees {
		calls = appendCalls(calls, tree.Root)
	}
	slices.SortFunc(calls, func(a, b *parse.IdentifierNode) int { return int(b.Pos - a.Pos) })
	marked := source
	for _, call := range calls {
		start, end := int(call.Pos), int(call.Pos)+len(call.Ident)
		line, _, _ := strings.Cut(source[strings.LastIndexByte(source[:start], '\n')+1:], "\n")
		marked = marked[:start] + siteFunc(call.Ident, len(c.sites)) + marked[end:]
		c.sites = append(c.sites, site{call.Ident, strings.TrimSpace(line)})
	}
	return marked
}

// appendCalls adds the calls of drawing functions under a node.
func appendCalls(calls []*parse.IdentifierNode, node parse.Node) []*parse.IdentifierNode {
	var children []parse.Node
	switch node := node.(type) {
	case *parse.IdentifierNode:
		if slices.Contains(drawing, node.Ident) {
			return append(calls, node)
		}
	case *parse.ListNode:
		if node != nil {
			children = node.Nodes
		}
	case *parse.PipeNode:
		for i := 0; node != nil && i < len(node.Cmds); i++ {
			children = append(children, node.Cmds[i].Args...)
		}
	case *parse.ActionNode:
		children = []parse.Node{node.Pipe}
	case *parse.TemplateNode:
		children = []parse.Node{node.Pipe}
	case *parse.ChainNode:
		children = []parse.Node{node.Node}
	case *parse.IfNode:
		children = []parse.Node{node.Pipe, node.List, node.ElseList}
	case *parse.RangeNode:
		children = []parse.Node{node.Pipe, node.List, node.ElseList}
	case *parse.WithNode:
		children = []parse.Node{node.Pipe, node.List, node.ElseList}
	}
	for _, child := range children {
		calls = appendCalls(calls, child)
	}
	return calls
}

// hasWord is much quicker than parsing, and than a regular expression.
func hasWord(text, word string) bool {
	isLetter := func(at int) bool { return at >= 0 && at < len(text) && unicode.IsLetter(rune(text[at])) }
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return false
		}
		from += at + len(word)
		if !isLetter(from-len(word)-1) && !isLetter(from) {
			return true
		}
	}
}
