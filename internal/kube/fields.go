package kube

import (
	"encoding/base64"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Field returns the value at a path, or the zero value if the object is nil or
// has none of that type there. The value is the object's own, not a copy.
func Field[T any](object *Object, path ...string) (value T) {
	if object != nil {
		found, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
		value, _ = found.(T)
	}
	return value
}

// Decode returns the record at a path as an API type, as far as it fits.
func Decode[T any](object *Object, path ...string) (value T) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(Field[map[string]any](object, path...), &value)
	return value
}

// Annotation returns one annotation of the object.
func Annotation(object *Object, key string) string {
	return Field[string](object, "metadata", "annotations", key)
}

// PodSpec returns the spec of a pod, or of a workload's pods.
func PodSpec(object *Object) corev1.PodSpec {
	if IDOf(object).Is(Pods) {
		return Decode[corev1.PodSpec](object, "spec")
	}
	return Decode[corev1.PodSpec](object, "spec", "template", "spec")
}

// PodSelector returns the options that select a pod, or a workload's pods.
func PodSelector(object *Object) metav1.ListOptions {
	if IDOf(object).Is(Pods) {
		return metav1.ListOptions{FieldSelector: "metadata.name=" + object.GetName()}
	}
	selector := Decode[metav1.LabelSelector](object, "spec", "selector")
	return metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&selector)}
}

// SecretData returns a Secret's data, decoded.
func SecretData(secret *Object) map[string][]byte {
	data := map[string][]byte{}
	for key := range Field[map[string]any](secret, "data") {
		data[key], _ = base64.StdEncoding.DecodeString(Field[string](secret, "data", key)) // the server has checked it
	}
	return data
}

// EncodeData returns data as a Secret holds it.
func EncodeData(data map[string][]byte) map[string]any {
	encoded := make(map[string]any, len(data))
	for key, value := range data {
		encoded[key] = base64.StdEncoding.EncodeToString(value)
	}
	return encoded
}

// ListAnnotation reads an annotation that is a list with commas.
func ListAnnotation(object *Object, key string) []string {
	return strings.FieldsFunc(Annotation(object, key), func(r rune) bool { return r == ',' })
}

// Counterpart finds the item of a list that stands for the one at an index of another list: the
// one at that index, unless its name is another. Only then does it search. It is nil if that is unclear.
func Counterpart(item any, index int, items []any) any {
	name := nameOf(item)
	if index < len(items) && nameOf(items[index]) == name {
		return items[index]
	}
	if name == "" {
		return nil
	}
	// Names need not be unique: several mounts may name one volume.
	isNamed := func(other any) bool { return nameOf(other) == name }
	if i := slices.IndexFunc(items, isNamed); i >= 0 && !slices.ContainsFunc(items[i+1:], isNamed) {
		return items[i]
	}
	return nil
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
