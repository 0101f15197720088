package kube

import (
	"slices"
	"strconv"
	"strings"
)

// helmList reads one of Helm's annotations that list words.
func helmList(object *Object, key string) (words []string) {
	for _, word := range ListAnnotation(object, key) {
		words = append(words, strings.ToLower(strings.TrimSpace(word)))
	}
	return words
}

// KeptByHelm reports whether a chart asks that the object outlive its release.
func KeptByHelm(object *Object) bool { return Annotation(object, "helm.sh/resource-policy") == "keep" }

// IsHook reports whether an object, which may be nil, is a Helm hook.
func IsHook(object *Object) bool { return Annotation(object, "helm.sh/hook") != "" }

// HookEvents lists the events at which Helm runs a hook.
func HookEvents(hook *Object) []string {
	events := helmList(hook, "helm.sh/hook")
	if i := slices.Index(events, "test-success"); i >= 0 {
		events[i] = "test" // its name in Helm 2
	}
	return events
}

// HookWeight orders the hooks of one event. Helm takes what is no number as 0.
func HookWeight(hook *Object) int {
	weight, _ := strconv.Atoi(Annotation(hook, "helm.sh/hook-weight"))
	return weight
}

// HookIsDeletedOn reports whether a hook has a deletion policy, such as "hook-succeeded".
func HookIsDeletedOn(hook *Object, policy string) bool {
	return slices.Contains(helmList(hook, "helm.sh/hook-delete-policy"), policy)
}
