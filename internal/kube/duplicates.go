package kube

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/internal/text"
)

// podTemplatePaths says where each built-in kind keeps a pod's metadata and spec.
// A custom resource needs no entry: its schema treats both kinds of apply alike.
var podTemplatePaths = map[schema.GroupKind][]string{
	{Kind: "Pod"}:                        {},
	{Kind: "PodTemplate"}:                {"template"},
	{Kind: "ReplicationController"}:      {"spec", "template"},
	{Group: "apps", Kind: "DaemonSet"}:   {"spec", "template"},
	{Group: "apps", Kind: "Deployment"}:  {"spec", "template"},
	{Group: "apps", Kind: "ReplicaSet"}:  {"spec", "template"},
	{Group: "apps", Kind: "StatefulSet"}: {"spec", "template"},
	{Group: "batch", Kind: "Job"}:        {"spec", "template"},
	{Group: "batch", Kind: "CronJob"}:    {"spec", "jobTemplate", "spec", "template"},
}

// WithoutDuplicates returns the manifest without the repeated list entries that
// `kubectl apply` accepts and server-side apply refuses, or manifest itself if it
// has none. It never changes its argument.
//
// The result means the same as the manifest. Entries that no single entry can
// replace, such as two names for one port, stay, and the server reports them.
func WithoutDuplicates(manifest *Object) *Object {
	if IDOf(manifest).Is(CRDs) {
		return manifest // it has none of these lists, and is slow to copy
	}
	// Unlike DeepCopy, this accepts any scalar.
	result := &Object{Object: text.MapScalars(manifest.Object, func(scalar any) any { return scalar }).(map[string]any)}
	kind := IDOf(manifest).GroupKind()

	dedupeMetadata(Field[map[string]any](result, "metadata"))
	if kind == (schema.GroupKind{Kind: "ServiceAccount"}) {
		mergeEntries(result.Object, "secrets", keyField("name"), mergeFields)
	}
	if path, hasPods := podTemplatePaths[kind]; hasPods {
		template := &Object{Object: Field[map[string]any](result, path...)}
		dedupeMetadata(Field[map[string]any](template, "metadata"))
		dedupePodSpec(Field[map[string]any](template, "spec"))
	}
	if reflect.DeepEqual(result.Object, manifest.Object) {
		return manifest
	}
	return result
}

func dedupeMetadata(metadata map[string]any) {
	mergeEntries(metadata, "ownerReferences", keyField("uid"), mergeFields)
	if finalizers, isList := metadata["finalizers"].([]any); isList {
		metadata["finalizers"] = union(finalizers)
	}
}

func dedupePodSpec(spec map[string]any) {
	mergeEntries(spec, "imagePullSecrets", keyField("name"), mergeFields)
	mergeEntries(spec, "hostAliases", keyField("ip"), func(first, later map[string]any) bool {
		names, _ := first["hostnames"].([]any)
		more, _ := later["hostnames"].([]any)
		first["hostnames"] = union(append(names, more...))
		return true
	})
	for _, field := range []string{"initContainers", "containers"} {
		containers, _ := entries(spec, field)
		for _, container := range containers {
			mergeEntries(container, "ports", portKey, mergeFields)
			dedupeEnv(container)
		}
	}
}

func keyField(name string) func(map[string]any) string {
	return func(entry map[string]any) string { return fmt.Sprint(entry[name]) }
}

func portKey(port map[string]any) string {
	protocol, _ := port["protocol"].(string)
	return fmt.Sprint(port["containerPort"], "/", cmp.Or(protocol, "TCP"))
}

// entries returns a list of records. A malformed list is left for the server to report.
func entries(parent map[string]any, field string) (records []map[string]any, ok bool) {
	items, _ := parent[field].([]any)
	for _, item := range items {
		record, isRecord := item.(map[string]any)
		if !isRecord {
			return nil, false
		}
		records = append(records, record)
	}
	return records, len(records) > 0
}

// mergeEntries merges each entry of a list into the first with its key, if merge can.
func mergeEntries(parent map[string]any, field string, key func(map[string]any) string, merge func(first, later map[string]any) bool) {
	records, ok := entries(parent, field)
	if !ok {
		return
	}
	var kept []any
	firsts := map[string]map[string]any{}
	for _, record := range records {
		first, repeated := firsts[key(record)]
		if !repeated {
			firsts[key(record)] = record
		}
		if !repeated || !merge(first, record) {
			kept = append(kept, record)
		}
	}
	parent[field] = kept
}

// mergeFields adds later's fields to first, unless the two disagree on one.
func mergeFields(first, later map[string]any) bool {
	for name, value := range later {
		if have, set := first[name]; set && !reflect.DeepEqual(have, value) {
			return false
		}
	}
	maps.Copy(first, later)
	return true
}

// union returns items without repeats, in order.
func union(items []any) []any {
	kept := items[:0]
	for _, item := range items {
		if !slices.ContainsFunc(kept, func(other any) bool { return reflect.DeepEqual(item, other) }) {
			kept = append(kept, item)
		}
	}
	return kept
}

// envReference matches an escaped dollar or a $(NAME), as the kubelet reads them.
var envReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// dedupeEnv keeps the last definition of each variable, as the kubelet does.
//
// A $(NAME) sees the latest definition above it, which may be one that is
// overridden. That one's text is written into the reference, or, if only the
// kubelet can work it out, it stays under a new name.
func dedupeEnv(container map[string]any) {
	env, ok := entries(container, "env")
	if !ok {
		return
	}
	named := func(name any) func(map[string]any) bool {
		return func(variable map[string]any) bool { return variable["name"] == name }
	}
	var kept []any
	for i, variable := range env {
		name, _ := variable["name"].(string)
		next := slices.IndexFunc(env[i+1:], named(name))
		if next < 0 {
			kept = append(kept, variable)
			continue
		}
		scope := env[i+1 : i+next+2] // the override's own value still sees this definition
		used := slices.ContainsFunc(scope, func(other map[string]any) bool {
			value, _ := other["value"].(string)
			return slices.Contains(envReference.FindAllString(value, -1), "$("+name+")")
		})
		value, isText := variable["value"].(string)
		switch {
		case isOptional(scope[next]) && !reflect.DeepEqual(variable, scope[next]), used && isOptional(variable):
			kept = append(kept, variable) // which definition counts depends on what exists
		case !used:
		case variable["valueFrom"] == nil && (isText || variable["value"] == nil) && !strings.Contains(value, "$"):
			replaceReferences(scope, name, value)
		default:
			alias := name + "_OVERRIDDEN"
			for n := 2; slices.ContainsFunc(env, named(alias)); n++ {
				alias = fmt.Sprint(name, "_OVERRIDDEN_", n)
			}
			variable["name"] = alias
			replaceReferences(scope, name, "$("+alias+")")
			kept = append(kept, variable)
		}
	}
	container["env"] = kept
}

// isOptional reports whether the kubelet skips the variable when its source is missing.
func isOptional(variable map[string]any) bool {
	sources, _ := variable["valueFrom"].(map[string]any)
	for _, source := range sources {
		if fields, _ := source.(map[string]any); fields["optional"] == true {
			return true
		}
	}
	return false
}

func replaceReferences(env []map[string]any, name, replacement string) {
	for _, variable := range env {
		if value, isText := variable["value"].(string); isText {
			variable["value"] = envReference.ReplaceAllStringFunc(value, func(reference string) string {
				if reference == "$("+name+")" {
					return replacement
				}
				return reference
			})
		}
	}
}
