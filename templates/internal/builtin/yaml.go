package builtin

import (
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planrun/planrun/internal/manifest/scalar"
	"github.com/planrun/planrun/templates/internal/value"
)

func yamlFilters() table {
	return table{
		"to_yaml":       {params: "= indent width sort_keys explicit_start default_flow_style", run: toYAML(2, nil)},
		"to_nice_yaml":  {params: "indent = width sort_keys explicit_start default_flow_style", run: toYAML(4, false)},
		"from_yaml":     {run: fromYAML, traits: converts},
		"from_yaml_all": {run: fromYAMLAll, traits: converts},
	}
}

// yamlExpansion is about how many bytes of nodes the library may build from a byte of YAML.
const yamlExpansion = 100

func fromYAML(c *call) (any, error) {
	if !isA[value.Text](c.in) {
		return c.in, nil // as Ansible does
	}
	switch documents := c.yamlDocuments(c.text().S); len(documents) {
	case 0:
		return nil, nil
	case 1:
		return documents[0], nil
	}
	return nil, errors.New("the input holds several documents; use from_yaml_all")
}

func fromYAMLAll(c *call) (any, error) {
	if c.in == nil {
		return value.NewList(nil), nil
	}
	return value.NewList(c.yamlDocuments(c.asText(c.in).S)), nil
}

func (c *call) yamlDocuments(text string) (documents []any) {
	c.check(c.Allocate(yamlExpansion * len(text)))
	for decoder := yaml.NewDecoder(strings.NewReader(text)); c.err == nil; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil { // the library's errors may quote the input
			c.check(errors.New("the input is not valid YAML"))
			break
		}
		documents = append(documents, c.readYAML(doc.Content[0], map[*yaml.Node]any{}, 0))
	}
	return documents
}

// readYAML shares the value of an anchor among its aliases, as Python does, so
// an alias bomb costs nothing until something walks it.
func (c *call) readYAML(n *yaml.Node, anchors map[*yaml.Node]any, depth int) (result any) {
	if !c.check(c.Visit(depth)) {
		return nil
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" {
		c.check(errors.New("tags other than !!str are not supported"))
	}
	items := make([]any, len(n.Content))
	for i, child := range n.Content {
		items[i] = c.readYAML(child, anchors, depth+1)
	}
	switch {
	case n.Kind == yaml.AliasNode:
		var ok bool
		if result, ok = anchors[n.Alias]; !ok {
			c.check(errors.New("an alias refers to the value that it is in"))
		}
	case n.Kind == yaml.SequenceNode:
		result = value.NewList(items)
	case n.Kind == yaml.MappingNode:
		result = c.made(c.yamlRecord(n, items))
	case n.Style != 0:
		result = value.Data(n.Value)
	default:
		result = c.yamlScalar(n.Value)
	}
	if n.Anchor != "" {
		anchors[n] = result
	}
	return result
}

// yamlRecord pairs up items, with the merged keys first.
func (c *call) yamlRecord(n *yaml.Node, items []any) *value.Dict {
	merged, own := new(value.Dict), new(value.Dict)
	for i := 0; i+1 < len(items) && c.err == nil; i += 2 {
		if n.Content[i].Tag != "!!merge" {
			c.check(own.Set(items[i], items[i+1]))
			continue
		}
		sources := []any{items[i+1]}
		if list, ok := items[i+1].(*value.List); ok {
			sources = list.Items
		}
		for j := len(sources) - 1; j >= 0 && c.err == nil; j-- {
			merged.Update(c.asRecord(c.made(sources[j])))
		}
	}
	merged.Update(own)
	return merged
}

// yamlScalar reads a plain scalar as Ansible does, which is not quite as kubectl does.
func (c *call) yamlScalar(s string) any {
	resolved, err := scalar.Resolve(s)
	unsigned := strings.TrimLeft(s, "+-")
	digits := strings.ReplaceAll(unsigned, "_", "")
	mantissa, exponent, hasExponent := strings.Cut(strings.ToLower(digits), "e")
	switch {
	case err != nil:
		c.check(err)
	case isA[string](resolved):
		if scalar.Ambiguous(s) && s != "<<" {
			c.check(errors.New("timestamps and unusual numbers such as 1:30 are not supported; quote them in the input"))
		}
	case resolved == nil, isA[bool](resolved) && len(s) > 1:
		return resolved
	case isA[bool](resolved), strings.HasPrefix(unsigned, "_"):
	case isDigits(digits) && (digits[0] != '0' || !strings.ContainsAny(digits, "89")),
		strings.HasPrefix(unsigned, "0x"), strings.HasPrefix(unsigned, "0b") && isDigits(digits[2:]):
		return resolved
	case strings.Contains(mantissa, ".") && (!hasExponent || !isDigits(exponent)) && (unsigned[0] != '.' || unsigned == s):
		f, err := strconv.ParseFloat(strings.ReplaceAll(s, "_", ""), 64)
		if err == nil {
			return f
		}
	}
	return value.Data(s)
}
