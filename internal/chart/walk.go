package chart

import (
	"encoding/base64"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
)

// walk visits each text of a manifest, with the text at the same place in another
// object, which may be nil. Both are decoded where Kubernetes stores base64.
// A text is replaced, in place, if visit returns another.
func walk(manifest, other map[string]any, visit func(path []string, text, otherText string) string) {
	isSecret := secret.IsSecret(manifest)
	var descend func(path []string, value, other any) any
	descend = func(path []string, value, other any) any {
		switch value := value.(type) {
		case map[string]any:
			fields, _ := other.(map[string]any)
			for key, field := range value {
				counterpart := fields[key]
				if isSecret && len(path) == 0 && key == "stringData" && counterpart == nil {
					counterpart = decodedData(fields)
				}
				value[key] = descend(append(path, key), field, counterpart)
			}
		case []any:
			items, _ := other.([]any)
			for i, item := range value {
				value[i] = descend(path, item, kube.Counterpart(item, i, items))
			}
		case string:
			otherText, _ := other.(string)
			if isSecret && path[0] == "data" || path[len(path)-1] == "caBundle" {
				if text := visit(path, decode(value), decode(otherText)); text != decode(value) {
					return base64.StdEncoding.EncodeToString([]byte(text))
				}
				return value
			}
			return visit(path, value, otherText)
		}
		return value
	}
	descend(nil, manifest, other)
}

func decode(text string) string {
	decoded, _ := base64.StdEncoding.DecodeString(text) // the step's check reports what is not base64
	return string(decoded)
}

func decodedData(object map[string]any) map[string]any {
	decoded := map[string]any{}
	for key, value := range kube.SecretData(&kube.Object{Object: object}) {
		decoded[key] = string(value)
	}
	return decoded
}
