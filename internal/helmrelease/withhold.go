package helmrelease

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/planrun/planrun/internal/secret"
)

// shortestPart is the length from which a value counts as held by a Secret that only contains it.
const shortestPart = 6

var (
	secretKey = regexp.MustCompile(`(?i)passw|passphrase|pass$|pwd|token|secret|credential|salt$|dsn$|keys?$`)
	// referenceKey matches the keys that name a Secret, or something in one.
	referenceKey = regexp.MustCompile(`(?i)^existing|pullSecrets$|^topologyKey$|(name|names|ref|file|path)$`)
	// secretText matches a URL with a password, a private key, and configuration or an argument that sets a secret.
	secretText = regexp.MustCompile(`(?i)://[^/\s]*:[^/\s]+@|PRIVATE KEY|(passw\w*|token|secret|[a-z_-]key)["']?\s*[:=]`)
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
func withhold(values map[string]any, secretData []string) (_ map[string]any, paths []string) {
	var descend func(path string, value any, isSecret bool) any
	descend = func(path string, value any, isSecret bool) any {
		switch value := value.(type) {
		case nil, bool:
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				value[key] = descend(path+"."+key, value[key], (isSecret || holdsSecret(value, key)) && !referenceKey.MatchString(key))
			}
		case []any:
			for i, item := range value {
				value[i] = descend(fmt.Sprintf("%s[%d]", path, i), item, isSecret)
			}
		default:
			text := strings.TrimSpace(fmt.Sprint(value))
			isHeld := slices.ContainsFunc(secretData, func(data string) bool {
				return strings.TrimSpace(data) == text || len(text) >= shortestPart && strings.Contains(data, text)
			})
			if text != "" && (isSecret || isHeld || secretText.MatchString(text)) {
				paths = append(paths, path)
				return withheld(path)
			}
		}
		return value
	}
	descend("values", values, false)
	return values, paths
}

// holdsSecret judges a record's field by its key.
func holdsSecret(record map[string]any, key string) bool {
	switch name, _ := record["name"].(string); key {
	case "value": // of an environment variable
		return secretKey.MatchString(name)
	case "key": // unless it is a toleration's or a selector's
		return record["operator"] == nil && record["effect"] == nil
	}
	return secretKey.MatchString(key)
}
