package validate

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/suggest"
)

// checkFields lists an object's unknown and mistyped fields. Of a kind that is
// not built in, only the metadata is known. It never quotes a value.
func checkFields(object *kube.Object) []string {
	content := maps.Clone(object.Object)
	// The action's Check validates these.
	metadata := maps.Clone(kube.Field[map[string]any](object, "metadata"))
	delete(metadata, "labels")
	delete(metadata, "annotations")
	delete(metadata, "namespace")
	content["metadata"] = metadata
	if secret.IsSecret(content) {
		delete(content, "data")
		delete(content, "stringData")
	}

	if kind := builtin().kinds[object.GroupVersionKind()]; kind != "" {
		return checkValue("", content, kind)
	}
	return append(checkValue("metadata", metadata, metadataType), unknownKind(object.GroupVersionKind()))
}

func checkValue(path string, value any, wanted string) (problems []string) {
	if value == nil || wanted == "any" {
		return nil
	}
	if scalar, ok := scalars[wanted]; ok {
		return scalar.check(path, value)
	}
	if itemType, isList := strings.CutPrefix(wanted, "[]"); isList {
		items, ok := value.([]any)
		if !ok {
			return []string{fmt.Sprintf("%s must be a list, not %s", path, describe(value))}
		}
		for i, item := range items {
			problems = append(problems, checkValue(fmt.Sprintf("%s[%d]", path, i), item, itemType)...)
		}
		return problems
	}

	record, ok := value.(map[string]any)
	if !ok {
		return []string{fmt.Sprintf("%s must be a mapping, not %s", path, describe(value))}
	}
	fields := builtin().records[wanted]
	for _, key := range slices.Sorted(maps.Keys(record)) {
		inner := strings.TrimPrefix(path+"."+key, ".")
		if entryType, isMapping := strings.CutPrefix(wanted, "{}"); isMapping {
			problems = append(problems, checkValue(inner, record[key], entryType)...)
		} else if fields[key] != "" {
			problems = append(problems, checkValue(inner, record[key], fields[key])...)
		} else {
			problems = append(problems, "unknown field "+inner+suggest.Hint(key, slices.Collect(maps.Keys(fields))))
		}
	}
	return problems
}

// A scalar is a type that is checked by decoding a value as the server would.
type scalar struct {
	name   string
	accept func(encoded []byte) bool
}

func decodesAs[T any](encoded []byte) bool { return json.Unmarshal(encoded, new(T)) == nil }

var scalars = map[string]scalar{
	"string":        {"a string", decodesAs[string]},
	"bool":          {"a boolean", decodesAs[bool]},
	"int32":         {"an integer", decodesAs[int32]},
	"int64":         {"an integer", decodesAs[int64]},
	"base64":        {"base64", decodesAs[[]byte]},
	"int-or-string": {"an integer or a string", decodesAs[intstr.IntOrString]},
	"quantity":      {"a quantity, such as 500m or 10Gi", decodesAs[resource.Quantity]},
	"time":          {"a time, such as 2030-01-31T12:00:00Z", decodesAs[metav1.Time]},
}

func (s scalar) check(path string, value any) []string {
	encoded, _ := json.Marshal(value) // it came from YAML
	got, problem := describe(value), path+" must be "+s.name
	switch {
	case s.accept(encoded):
		return nil
	case s.name == got:
		problem = path + " is out of range"
	case s.name == "a string" && got != "a list" && got != "a mapping":
		problem += ", not " + got + "; quote it"
	case got != "a string" || s.name == "a boolean" || s.name == "an integer":
		problem += ", not " + got
	}
	return []string{problem}
}

func describe(value any) string {
	switch value.(type) {
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case int64:
		return "an integer"
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	}
	return "a number"
}
