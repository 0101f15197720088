package validate

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/internal/suggest"
)

// table describes the stable kinds of Kubernetes. Linking their Go types instead
// would add 5 MB to the binary, and 4 MB to the memory of every command.
//
//go:embed kinds.txt
var table string

// An api is the parsed table. A type is a record's or an enum's name, a key of scalars, "any",
// or another type after "[]" for a list or "{}" for a mapping.
type api struct {
	kinds   map[schema.GroupVersionKind]string
	records map[string]map[string]string
	enums   map[string][]string
}

const metadataType = "meta/v1.ObjectMeta"

var builtin = sync.OnceValue(func() api {
	known := api{kinds: map[schema.GroupVersionKind]string{}, records: map[string]map[string]string{}, enums: map[string][]string{}}
	for line := range strings.Lines(table) {
		switch words := strings.Fields(line); words[0] {
		case "kind":
			known.kinds[schema.FromAPIVersionAndKind(words[1], words[2])] = words[3]
		case "enum":
			known.enums[words[1]] = words[2:]
		case "record":
			fields := map[string]string{}
			for _, field := range words[2:] {
				name, fieldType, _ := strings.Cut(field, ":")
				fields[name] = fieldType
			}
			known.records[words[1]] = fields
		}
	}
	return known
})

// unknownKind reports a kind that looks like a mistyped built-in one. It is empty
// for any that a CRD, a beta API or a newer Kubernetes might provide.
func unknownKind(kind schema.GroupVersionKind) string {
	var siblings []string
	var home schema.GroupVersion
	for known := range builtin().kinds {
		if known.GroupVersion() == kind.GroupVersion() {
			siblings = append(siblings, known.Kind)
		}
		if known.Kind == kind.Kind && known.Version > home.Version {
			home = known.GroupVersion()
		}
	}
	// A CRD's group has a dot. The removed beta versions of these two groups are still common.
	removed := kind.Version == "v1beta1" && (kind.Group == "networking.k8s.io" && strings.HasPrefix(kind.Kind, "Ingress") || kind.Group == "rbac.authorization.k8s.io")
	if !home.Empty() && (!strings.Contains(kind.Group, ".") || removed) {
		return fmt.Sprintf("its apiVersion is %s, not %s", home, kind.GroupVersion())
	}
	if hint := suggest.Hint(kind.Kind, siblings); hint != "" {
		return fmt.Sprintf("%s has no such kind%s", kind.GroupVersion(), hint)
	}
	return ""
}
