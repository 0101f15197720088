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

// A fieldCheck compares an object with the table of built-in kinds. It never quotes a value.
type fieldCheck struct {
	// strict also asks for required fields and allowed values.
	strict bool
	// placeholders stand for secrets, and may not look like them.
	placeholders []string
}

// checkFields lists an object's unknown and mistyped fields.
func checkFields(object *kube.Object) []string { return fieldCheck{}.object(object) }

func (c fieldCheck) isPlaceholder(value any) bool {
	switch value.(type) {
	case string, int64:
		return slices.ContainsFunc(c.placeholders, func(placeholder string) bool { return strings.Contains(fmt.Sprint(value), placeholder) })
	}
	return false
}

// object knows only the metadata of a kind that is not built in.
func (c fieldCheck) object(object *kube.Object) []string {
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

	kind := builtin().kinds[object.GroupVersionKind()]
	if kind == "" {
		return append(c.value("metadata", metadata, metadataType), unknownKind(object.GroupVersionKind()))
	}
	problems := c.value("", content, kind)
	if c.strict {
		problems = append(problems, workloadProblems(object, kind)...)
	}
	return problems
}

func (c fieldCheck) value(path string, value any, wanted string) (problems []string) {
	if value == nil || wanted == "any" || c.isPlaceholder(value) {
		return nil
	}
	if allowed := builtin().enums[wanted]; allowed != nil {
		if text, isText := value.(string); isText && c.strict {
			return notAllowed(path, text, allowed)
		}
		wanted = "string"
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
			problems = append(problems, c.value(fmt.Sprintf("%s[%d]", path, i), item, itemType)...)
		}
		return problems
	}

	record, ok := value.(map[string]any)
	if !ok {
		return []string{fmt.Sprintf("%s must be a mapping, not %s", path, describe(value))}
	}
	if c.strict {
		problems = append(missing(path, wanted, record), badPort(path, wanted, record)...)
	}
	fields := builtin().records[wanted]
	for _, key := range slices.Sorted(maps.Keys(record)) {
		inner := strings.TrimPrefix(path+"."+key, ".")
		c := c
		c.strict = c.strict && key != "status" // the server drops it
		if entryType, isMapping := strings.CutPrefix(wanted, "{}"); isMapping {
			problems = append(problems, c.value(inner, record[key], entryType)...)
		} else if text, isText := record[key].(string); isText && c.strict && choices[wanted+"."+key] != nil {
			problems = append(problems, notAllowed(inner, text, choices[wanted+"."+key])...)
		} else if fields[key] != "" {
			problems = append(problems, c.value(inner, record[key], fields[key])...)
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
