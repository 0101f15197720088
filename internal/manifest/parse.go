// Package manifest reads rendered templates as YAML, the way kubectl does, and
// writes objects back in a stable form.
//
// It also guarantees that YAML never changes a value's meaning: each string that a
// template printed must end up, unchanged, inside one string scalar or a comment.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/templates"
)

// Limits, far above real use. docs/templates.md states them.
const (
	maxSize  = 32 << 20
	maxDepth = 200
	// maxMarks bounds the punctuation of a document, and so the nodes that the
	// YAML library builds from it before anything can count them.
	maxMarks = 500_000
	maxNodes = 2_000_000
	// maxAliasedNodes and maxSize bound what aliases add to a file.
	maxAliasedNodes = 500_000
)

const byteOrderMark = "\ufeff"

// Blank reports whether text holds only white space, comments and "---".
func Blank(text string) bool {
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, byteOrderMark), isBreak) {
		if isSeparator(line) {
			line = line[len("---"):]
		}
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return false
		}
	}
	return true
}

// Parse returns the documents of out, with lists flattened and empty documents
// dropped. Errors name file.
func Parse(file string, out *templates.Output) ([]engine.Document, error) {
	return parse(file, out, false)
}

// ParseData is [Parse] for YAML that is not bound for Kubernetes: a key is the
// text that was written, even `on` or `N`, and `kind: List` means nothing.
func ParseData(file, text string) ([]engine.Document, error) {
	return parse(file, &templates.Output{Text: text}, true)
}

func parse(file string, out *templates.Output, isData bool) ([]engine.Document, error) {
	if len(out.Text) > maxSize {
		return nil, fmt.Errorf("%s: the manifest is larger than %d MiB; split it", file, maxSize>>20)
	}
	src := newSource(file, out)
	if err := cmp.Or(src.checkText(), src.checkAlignment()); err != nil {
		return nil, err
	}
	var docs []engine.Document
	values, reader := newValueCheck(src), &reader{src: src, isData: isData}
	lastValid := 0 // the line on which the last document that parsed starts
	for root, err := range roots(src.text) {
		if err != nil {
			return nil, src.syntaxError(src.lineStart(lastValid), err)
		}
		lastValid = root.Line - 1
		if err := values.visit(root); err != nil {
			return nil, err
		}
		if isEmpty(root) {
			continue
		}
		found, err := reader.documents(root)
		if err != nil {
			return nil, err
		}
		docs = append(docs, found...)
	}
	if err := values.finish(); err != nil {
		return nil, err
	}
	return docs, nil
}

// roots yields the root node of each document of text, up to the first error.
func roots(text string) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		decoder := yaml.NewDecoder(strings.NewReader(text))
		for {
			var doc yaml.Node
			if err := decoder.Decode(&doc); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, err)
				}
				return
			}
			if !yield(doc.Content[0], nil) {
				return
			}
		}
	}
}

// isEmpty reports whether nothing at all was written for n.
func isEmpty(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value == "" }

func isSeparator(line string) bool {
	rest, ok := strings.CutPrefix(line, "---")
	return ok && (rest == "" || strings.ContainsAny(rest[:1], " \t\r\n"))
}
