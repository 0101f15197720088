package taskserv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/kustomize"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/values"
)

// An openSource is a source that has been found and read.
type openSource struct {
	spec SourceSpec
	// A chart has a release, to be rendered for a cluster. The others have their output at once.
	release *chart.Release
	output  *chart.Output
	shown   string
	// pin is empty for a local source.
	pin source.Pin
}

// Sources lists the charts, kustomizations and manifests that the taskserv uses.
func (t *Taskserv) Sources() (sources []source.Source) {
	for _, name := range slices.Sorted(maps.Keys(t.specs)) {
		sources = append(sources, t.specs[name].source())
	}
	return sources
}

// Warnings are about the sources that have been rendered so far.
func (t *Taskserv) Warnings() (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(t.sources)) {
		if release := t.sources[name].release; release != nil {
			warnings = append(warnings, release.Chart.Warnings...)
		}
	}
	return warnings
}

// SourceOf returns the name of the source that a step's file comes from. It is empty for a template.
func (t *Taskserv) SourceOf(file *engine.File) string {
	name, _, _ := strings.Cut(file.Name, "/")
	if opened := t.sources[name]; opened != nil && opened.shown == file.Path {
		return name
	}
	return ""
}

// open finds and reads a source, once.
func (t *Taskserv) open(ctx context.Context, name string) (*openSource, error) {
	if opened := t.sources[name]; opened != nil {
		return opened, nil
	}
	spec, declared := t.specs[name]
	if !declared {
		return nil, fmt.Errorf("%s/%s has no sources.%s%s", t.Folder.Path, PlanFile, name, suggest.Hint(name, slices.Sorted(maps.Keys(t.specs))))
	}
	wanted := spec.source()
	found, err := t.loader.Store.Locate(ctx, wanted, t.base)
	if err != nil {
		return nil, err
	}
	if t.confined && !wanted.IsRemote() {
		found.Root = t.Folder.Root
	}
	opened := &openSource{spec: spec, shown: found.Path, output: &chart.Output{}, pin: found.Pin}
	if wanted.IsRemote() {
		opened.shown = wanted.String()
	} else if here, err := os.Getwd(); err == nil && strings.HasPrefix(found.Path, here+"/") {
		opened.shown = strings.TrimPrefix(found.Path, here+"/")
	}
	switch wanted.Kind {
	case source.Chart:
		opened.release = &chart.Release{
			Name: cmp.Or(spec.Name, t.Name), Namespace: t.Namespace, Instance: t.Instance(), Key: name, KubeVersion: t.loader.KubeVersion, Mask: t.Mask,
			HasPlaceholders: len(t.Undecrypted()) > 0,
		}
		opened.release.Chart, err = chart.Load(found.Path, opened.shown, spec.Values)
	case source.Kustomize:
		opened.output.Objects, err = kustomize.Build(found.Path, found.Root, opened.shown)
	default:
		opened.output.Objects, err = manifest.ReadFiles(found.Path, opened.shown)
	}
	if err != nil {
		return nil, err
	}
	t.sources[name] = opened
	return opened, nil
}

// LooksUp reports whether one of the charts that have been opened reads objects from the cluster.
func (t *Taskserv) LooksUp() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.sources)), func(s *openSource) bool { return s.release != nil && s.release.Chart.LooksUp() })
}

// MisspeltValues reports the misspelt values of the charts that have been opened.
// rendered returns the text of all the objects.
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
