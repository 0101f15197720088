package secret

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	secretKey = regexp.MustCompile(`(?i)passw|passphrase|pass$|pwd|token|secret|credential|salt$|dsn$|keys?$`)
	// referenceKey matches the keys that name a Secret, or something in one.
	referenceKey = regexp.MustCompile(`(?i)^existing|pullSecrets$|^topologyKey$|(name|names|ref|file|path)$`)
	// secretText matches a URL with a password, a private key, and configuration or an argument that sets a secret.
	secretText = regexp.MustCompile(`(?i)://[^/\s]*:[^/\s]+@|PRIVATE KEY|(passw\w*|token|secret|[a-z_-]key)["']?\s*[:=]`)
)

// Withhold is for values that nobody has marked as secret, such as a chart's. It puts a stand-in
// in place of each that looks like a secret, or that secretData, the data of Secrets, holds.
func Withhold(values map[string]any, secretData []string, standIn func(path string) any) {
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
				return strings.TrimSpace(data) == text || len(text) >= shortestFragment && strings.Contains(data, text)
			})
			if text != "" && (isSecret || isHeld || secretText.MatchString(text)) {
				return standIn(path)
			}
		}
		return value
	}
	descend("values", values, false)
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
