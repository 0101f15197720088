package validate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	openapi "k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/suggest"
)

// custom checks a custom resource against its CRD, with the validator that the API
// server uses. The CRD's CEL rules are left to the server.
func (c fieldCheck) custom(object, crd *kube.Object) []string {
	version, served := versionOf(crd, object.GroupVersionKind().Version)
	if version == nil {
		return []string{fmt.Sprintf("its CRD serves %s, and not %s", strings.Join(served, " and "), object.GroupVersionKind().Version)}
	}
	var root spec.Schema
	var content map[string]any
	if errors.Join(recode(kube.Field[any](version, "schema", "openAPIV3Schema"), &root), recode(object.Object, &content)) != nil {
		return nil // the server refuses such a CRD
	}
	if kube.Field[any](version, "subresources", "status") != nil {
		delete(content, "status")
	}

	problems := prepare("", content, &root, true)
	var broken []string
	for _, err := range openapi.NewSchemaValidator(&root, nil, "", strfmt.Default).Validate(content).Errors {
		if failure, ok := errors.AsType[*openapierrors.Validation](err); !ok || !c.isPlaceholder(failure.Value) {
			broken = append(broken, strings.TrimPrefix(strings.Replace(err.Error(), " in body ", " ", 1), "."))
		}
	}
	slices.Sort(broken)
	return append(problems, broken...)
}

func versionOf(crd *kube.Object, name string) (found *kube.Object, served []string) {
	for _, item := range kube.Field[[]any](crd, "spec", "versions") {
		if version, _ := item.(map[string]any); version["served"] == true {
			served = append(served, fmt.Sprint(version["name"]))
			if version["name"] == name {
				found = &kube.Object{Object: version}
			}
		}
	}
	return found, served
}

// recode copies a JSON value into another type, with integers as int64.
func recode(from, into any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return kjson.Unmarshal(encoded, into)
}

// prepare does what the server does before it validates: it fills in defaults, and spells out Kubernetes'
// extensions in the schema. It returns the unknown fields. An apply, unlike a create, drops no nulls.
func prepare(path string, value any, schema *spec.Schema, isResource bool) (problems []string) {
	has := func(extension string) bool { return schema.Extensions["x-kubernetes-"+extension] == true }
	if has("int-or-string") {
		schema.Type, schema.AnyOf, schema.AllOf = spec.StringOrArray{"integer", "string"}, nil, nil
	}
	if !schema.Type.Contains("string") || !strfmt.Default.ContainsName(schema.Format) {
		schema.Format = ""
	}
	if items, isList := value.([]any); isList && schema.Items != nil && schema.Items.Schema != nil {
		for i, item := range items {
			problems = append(problems, prepare(fmt.Sprintf("%s[%d]", path, i), item, schema.Items.Schema, false)...)
		}
	}
	record, isRecord := value.(map[string]any)
	if !isRecord || len(schema.Type) > 0 && !schema.Type.Contains("object") {
		return problems
	}

	for key, property := range schema.Properties {
		if field, set := record[key]; property.Default != nil && (!set || field == nil && !property.Nullable) {
			var copied any
			_ = recode(property.Default, &copied) // it came from JSON
			record[key] = copied
		}
	}
	for _, key := range slices.Sorted(maps.Keys(record)) {
		inner := strings.TrimPrefix(path+"."+key, ".")
		property, declared := schema.Properties[key]
		field := &property
		if !declared && schema.AdditionalProperties != nil {
			field, declared = schema.AdditionalProperties.Schema, true
		}
		switch {
		case (isResource || has("embedded-resource")) && slices.Contains([]string{"apiVersion", "kind", "metadata"}, key):
		case !declared && !has("preserve-unknown-fields"):
			problems = append(problems, "unknown field "+inner+suggest.Hint(key, slices.Collect(maps.Keys(schema.Properties))))
		case !declared || field == nil:
		default:
			problems = append(problems, prepare(inner, record[key], field, false)...)
			if field == &property {
				schema.Properties[key] = property
			}
		}
	}
	return problems
}
