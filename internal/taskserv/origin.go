package taskserv

import (
	"maps"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/bundle"
)

// origin names the taskserv, or the source that the service is. A taskserv
// with no version of its own goes by those of the sources that it has opened.
func (t *Taskserv) origin() bundle.Origin {
	origin := bundle.Origin{Source: "taskserv " + t.Folder.Name, Version: t.Folder.Version}
	var versions []string
	for _, key := range slices.Sorted(maps.Keys(t.sources)) {
		opened := t.sources[key]
		declared := opened.spec.source()
		// The query of an address may hold a token.
		name, _, _ := strings.Cut(strings.TrimSuffix(declared.String(), "@"+declared.Ref), "?")
		version := opened.pin.Short()
		if opened.release != nil {
			name, version = opened.release.Chart.Identity()
		}
		if t.isSource {
			return bundle.Origin{Source: string(declared.Kind) + " " + name, Version: version}
		}
		if version != "" {
			versions = append(versions, key+" "+version)
		}
	}
	if origin.Version == "" {
		origin.Version = strings.Join(versions, ", ")
	}
	return origin
}
