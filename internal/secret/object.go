package secret

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/text"
)

// lastApplied is where kubectl keeps a copy of a whole object, its data included.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// IsSecret reports whether object is a Kubernetes Secret.
func IsSecret(object map[string]any) bool {
	return object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

// AddObject marks a Secret's values as secret, and ignores any other object.
//
// Secrets often carry a user or database name beside the password. Masking such
// a word everywhere would blank out the names in every message, so short values
// and those within the Secret's own name are masked only in the Secret itself,
// and an ordinary word is not masked where an object uses it as a name.
func (m *Mask) AddObject(object map[string]any) {
	if !IsSecret(object) {
		return
	}
	metadata, _ := object["metadata"].(map[string]any)
	public := fmt.Sprint(metadata["name"], " ", metadata["namespace"])
	for _, field := range []string{"data", "stringData"} {
		entries, _ := object[field].(map[string]any)
		for _, item := range entries {
			value := fmt.Sprint(item)
			if decoded, err := base64.StdEncoding.DecodeString(value); field == "data" && err == nil {
				value = string(decoded)
			}
			switch {
			case len(value) < shortestFragment || strings.Contains(public, value):
			case ordinaryWord.MatchString(value):
				m.add(entry{ordinary: true}, value)
			default:
				m.Add(value)
			}
		}
	}
}

var ordinaryWord = regexp.MustCompile(`^[a-z]{1,16}$`)

// showNames masks the names, labels and images in shown again, from original, and
// leaves ordinary words: one that names an object is public, even if a Secret holds it.
func (m *Mask) showNames(original, shown any) {
	switch original := original.(type) {
	case []any:
		shown, _ := shown.([]any)
		for i := range shown {
			m.showNames(original[i], shown[i])
		}
	case map[string]any:
		shown, _ := shown.(map[string]any)
		for key := range shown {
			_, isText := original[key].(string)
			switch {
			case key == "data" || key == "stringData" || key == "annotations":
			case isText && slices.Contains(nameFields, key), slices.Contains(labelFields, key):
				shown[key] = text.MapStrings(original[key], m.Name)
			default:
				m.showNames(original[key], shown[key])
			}
		}
	}
}

var (
	nameFields  = []string{"name", "namespace", "image", "serviceName", "serviceAccountName", "claimName", "secretName"}
	labelFields = []string{"labels", "matchLabels", "selector"}
)

// Object returns a copy of object that is safe to print.
func (m *Mask) Object(object map[string]any) map[string]any {
	masked, _ := m.Value(object).(map[string]any)
	m.showNames(object, masked)
	if !IsSecret(object) {
		return masked
	}
	for _, field := range []string{"data", "stringData"} {
		entries, isMap := masked[field].(map[string]any)
		for key := range entries {
			entries[key] = Placeholder
		}
		if !isMap && masked[field] != nil {
			masked[field] = Placeholder
		}
	}
	metadata, _ := masked["metadata"].(map[string]any)
	if annotations, _ := metadata["annotations"].(map[string]any); annotations[lastApplied] != nil {
		annotations[lastApplied] = Placeholder
	}
	return masked
}
