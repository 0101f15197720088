package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/planrun/planrun/internal/kube"
)

// managedAnnotation holds the Metadata last applied, so that what is dropped
// from it can be removed without touching what others set.
const managedAnnotation = "planrun/managed"

// Metadata is the labels, annotations and taints that planrun keeps on a Node.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Taints are each KEY[=VALUE]:EFFECT.
	Taints []string `json:"taints,omitempty"`
}

// Check reports what the API server would refuse.
func (m Metadata) Check() error {
	var errs []error
	report := func(what, text string, messages ...string) {
		if len(messages) > 0 {
			errs = append(errs, fmt.Errorf("%s %q: %s", what, text, messages[0]))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		report("label", key, append(validation.IsQualifiedName(key), validation.IsValidLabelValue(m.Labels[key])...)...)
	}
	for _, key := range slices.Sorted(maps.Keys(m.Annotations)) {
		report("annotation", key, validation.IsQualifiedName(key)...)
	}
	for i, text := range m.Taints {
		t := parseTaint(text)
		if !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, t.effect) || t.String() != text {
			report("taint", text, "expected KEY[=VALUE]:EFFECT, with NoSchedule, PreferNoSchedule or NoExecute")
		}
		report("taint", text, append(validation.IsQualifiedName(t.key), validation.IsValidLabelValue(t.value)...)...)
		if first := slices.IndexFunc(m.Taints[:i], t.conflictsWith); first >= 0 && m.Taints[first] != text {
			report("taint", text, fmt.Sprintf("a Node cannot also have %q, with the same key and effect", m.Taints[first]))
		}
	}
	return errors.Join(errs...)
}

// Apply edits a Node to have this metadata in place of the last.
func (m Metadata) Apply(object *kube.Object) {
	last := lastApplied(object)
	replace := func(live, old, wanted map[string]string) map[string]string {
		result := map[string]string{}
		maps.Copy(result, live)
		maps.DeleteFunc(result, func(key, _ string) bool { _, managed := old[key]; return managed })
		maps.Copy(result, wanted)
		return result
	}
	record, _ := json.Marshal(m) // strings always encode
	annotations := replace(object.GetAnnotations(), last.Annotations, m.Annotations)
	annotations[managedAnnotation] = string(record)
	object.SetAnnotations(annotations)
	object.SetLabels(replace(object.GetLabels(), last.Labels, m.Labels))

	live := kube.Field[[]any](object, "spec", "taints")
	taints := slices.DeleteFunc(slices.Clone(live), func(item any) bool {
		t := taintOf(item)
		return !slices.Contains(m.Taints, t.String()) && slices.ContainsFunc(slices.Concat(last.Taints, m.Taints), t.conflictsWith)
	})
	for _, text := range m.Taints {
		if t := parseTaint(text); !slices.ContainsFunc(taints, func(item any) bool { return taintOf(item) == t }) {
			taints = append(taints, map[string]any{"key": t.key, "value": t.value, "effect": t.effect})
		}
	}
	if len(taints)+len(live) > 0 {
		_ = unstructured.SetNestedSlice(object.Object, taints, "spec", "taints") // spec is a record
	}
}

// Managed returns what the Node has now of the metadata last applied.
func Managed(object *kube.Object) Metadata {
	last := lastApplied(object)
	current := func(live, managed map[string]string) map[string]string {
		maps.DeleteFunc(live, func(key, _ string) bool { _, found := managed[key]; return !found })
		return live
	}
	now := Metadata{Labels: current(object.GetLabels(), last.Labels), Annotations: current(object.GetAnnotations(), last.Annotations)}
	for _, item := range kube.Field[[]any](object, "spec", "taints") {
		if t := taintOf(item); slices.ContainsFunc(last.Taints, t.conflictsWith) {
			now.Taints = append(now.Taints, t.String())
		}
	}
	slices.Sort(now.Taints)
	return now
}

func lastApplied(object *kube.Object) (last Metadata) {
	_ = json.Unmarshal([]byte(kube.Annotation(object, managedAnnotation)), &last) // without one, planrun manages nothing
	return last
}

type taint struct{ key, value, effect string }

func parseTaint(text string) (t taint) {
	text, t.effect, _ = strings.Cut(text, ":")
	t.key, t.value, _ = strings.Cut(text, "=")
	return t
}

func taintOf(item any) taint {
	fields, _ := item.(map[string]any)
	get := func(name string) string { value, _ := fields[name].(string); return value }
	return taint{get("key"), get("value"), get("effect")}
}

func (t taint) String() string { return strings.TrimSuffix(t.key+"="+t.value, "=") + ":" + t.effect }

// conflictsWith reports whether a Node can have only one of the two taints.
func (t taint) conflictsWith(text string) bool {
	other := parseTaint(text)
	return t.key == other.key && t.effect == other.effect
}
