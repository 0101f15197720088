package patch

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/planrun/planrun/internal/kube"
)

// ignoreAnnotation lists an object's ignored fields, one a line. On the manifest,
// it reaches a status and a rollback, which have no planrun.ncl.
const ignoreAnnotation = "planrun/ignore"

// YieldIgnored returns a manifest whose ignored fields are as the live object has them.
func YieldIgnored(manifest, live *kube.Object) *kube.Object {
	paths := kube.Annotation(manifest, ignoreAnnotation)
	if paths == "" || live == nil {
		return manifest
	}
	manifest = manifest.DeepCopy()
	for path := range strings.SplitSeq(paths, "\n") {
		yield(manifest.Object, live.Object, strings.Split(path, "/")[1:])
	}
	return manifest
}

// yield returns declared with what is at the path taken from live. Nil stands for nothing.
func yield(declared, live any, path []string) any {
	if len(path) == 0 {
		return runtime.DeepCopyJSONValue(live)
	}
	step := strings.NewReplacer("~1", "/", "~0", "~").Replace(path[0])
	switch declared := declared.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, field := range declared {
			if step != "*" && step != key {
				continue
			}
			declared[key] = yield(field, fields[key], path[1:])
			if declared[key] == nil {
				delete(declared, key)
			}
		}
	case []any:
		items, _ := live.([]any)
		for i, item := range declared {
			// An item that is new is being created, with all of its fields.
			if counterpart := kube.Counterpart(item, i, items); counterpart != nil && (step == "*" || step == strconv.Itoa(i)) {
				declared[i] = yield(item, counterpart, path[1:])
			}
		}
	}
	return declared
}
