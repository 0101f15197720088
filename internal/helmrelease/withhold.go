package helmrelease

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/planrun/planrun/internal/secret"
)

// secretData returns the values of the release's Secrets, both decoded and as they were written.
func (r storedRelease) secretData() (data []string) {
	type object struct {
		Kind             string
		Data, StringData map[string]any
		Items            []object
	}
	manifests := r.Manifest
	for _, hook := range r.Hooks {
		manifests += "\n---\n" + hook.Manifest
	}
	for document := range strings.SplitSeq(manifests, "\n---") {
		var parsed object
		_ = yaml.Unmarshal([]byte(document), &parsed) // what has another shape is no Secret
		for _, found := range append(parsed.Items, parsed) {
			if found.Kind != "Secret" {
				continue
			}
			for _, value := range slices.AppendSeq(slices.Collect(maps.Values(found.Data)), maps.Values(found.StringData)) {
				decoded, _ := base64.StdEncoding.DecodeString(fmt.Sprint(value))
				data = append(data, fmt.Sprint(value), string(decoded))
			}
		}
	}
	return data
}

// A withheld stands for a secret value, and is its path.
type withheld string

func (withheld) MarshalText() ([]byte, error) { return []byte(secret.Placeholder), nil }

// withhold replaces, in place, each value that may be a secret, and lists their paths.
func withhold(values map[string]any, secretData []string) (paths []string) {
	secret.Withhold(values, secretData, func(path string) any {
		paths = append(paths, path)
		return withheld(path)
	})
	return paths
}
