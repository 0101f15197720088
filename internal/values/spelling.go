package values

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planrun/planrun/internal/manifest/scalar"
)

// Coerced lists the values that were read as a number or a boolean, and no longer
// look as they were written, such as 1.10, 0123 and no. An array with such an item
// counts, and so does a record that a flag gave a key that looks like an index.
func (s Set) Coerced() (paths []Path) {
	for i, layer := range s.layers {
		for _, path := range layer.coerced {
			if !slices.ContainsFunc(s.layers[i+1:], path.isSetBy) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (p Path) isSetBy(l layer) bool {
	_, set := p.In(l.record)
	return set
}

// Spelling returns how a YAML or JSON file wrote a top-level value without quotes, and otherwise nothing.
func (s Set) Spelling(key string) string {
	for _, layer := range slices.Backward(s.layers) {
		if _, set := layer.record[key]; !set {
			continue
		}
		var fields map[string]yaml.Node
		if yaml.Unmarshal([]byte(layer.text), &fields) == nil && layer.record[key] != nil && fields[key].Kind == yaml.ScalarNode {
			return fields[key].Value
		}
		break
	}
	return ""
}

// coercedInFlag is for --set, whose user may not expect that VALUE is JSON.
func coercedInFlag(path Path, value any) (paths []Path) {
	if i := slices.IndexFunc(path, func(key string) bool { return strings.Trim(key, "0123456789") == "" }); i > 0 {
		paths = append(paths, path[:i])
	}
	items, _ := value.([]any)
	if slices.ContainsFunc(append([]any{value}, items...), func(item any) bool {
		number, ok := item.(json.Number)
		return ok && scalar.LosesSpelling(string(number))
	}) {
		paths = append(paths, path)
	}
	return paths
}

func losesSpelling(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Style == 0 && scalar.LosesSpelling(n.Value)
}

// coercedInYAML takes a file that is known to parse.
func coercedInYAML(content string) (paths []Path) {
	var walk func(Path, *yaml.Node)
	walk = func(path Path, n *yaml.Node) {
		switch {
		case n.Kind == yaml.MappingNode:
			for i := 0; i+1 < len(n.Content); i += 2 {
				walk(append(slices.Clip(path), n.Content[i].Value), n.Content[i+1])
			}
		case losesSpelling(n), slices.ContainsFunc(n.Content, losesSpelling):
			paths = append(paths, path)
		}
	}
	var document yaml.Node
	if yaml.NewDecoder(strings.NewReader(content)).Decode(&document) == nil {
		walk(nil, document.Content[0])
	}
	return paths
}
