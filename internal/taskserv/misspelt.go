package taskserv

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/planrun/planrun/internal/values"
)

// MisspeltValues reports such values of the charts that have been opened. rendered returns the text of all the objects.
func (t *Taskserv) MisspeltValues(rendered func() []byte) error {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(t.sources)) {
		release := t.sources[name].release
		if release == nil {
			continue
		}
		for _, wrong := range release.Chart.Misspellings(rendered) {
			origin := path.Join(t.Folder.Path, PlanFile) + ": sources." + name
			if t.IsSource() {
				origin = t.given.Origin(wrong.Path)
			}
			faults = append(faults, fmt.Errorf("%s: the chart %s has no value %q; did you mean %q?", origin, release.Chart.Path, values.Path(wrong.Path), wrong.Meant))
		}
	}
	return errors.Join(faults...)
}

// IsSource reports whether it is a service that is only a chart, a kustomization or manifests.
func (t *Taskserv) IsSource() bool { return t.isSource }
