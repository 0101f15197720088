package taskserv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kustomize"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/patch"
	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/templates"
)

// A SourceSpec declares a chart, a kustomization or plain manifests, as a service of
// planrun.ncl or as one of a plan's sources.
type SourceSpec struct {
	Chart     *source.Location `json:"chart,omitempty"`
	Kustomize *source.Location `json:"kustomize,omitempty"`
	Manifests *source.Location `json:"manifests,omitempty"`
	// Name is a chart's release name, if that is not the instance's.
	Name string `json:"name,omitempty"`
	// Values are a chart's own.
	Values map[string]any `json:"values,omitempty"`
	patch.Set
}

// Source returns the one location that the spec must have.
func (s SourceSpec) Source() (found source.Source, err error) {
	count := 0
	for kind, location := range map[source.Kind]*source.Location{source.Chart: s.Chart, source.Kustomize: s.Kustomize, source.Manifests: s.Manifests} {
		if location != nil {
			found, count = source.Source{Kind: kind, Location: *location}, count+1
		}
	}
	switch {
	case count != 1:
		return found, errors.New("it needs exactly one of `chart`, `kustomize` and `manifests`")
	case found.Kind != source.Chart && len(s.Values) > 0:
		return found, fmt.Errorf("only a chart takes values; use `patches` to change the objects of `%s`", found.Kind)
	}
	if err := found.Check(found.Kind); err != nil {
		return found, fmt.Errorf("%s: %w", found.Kind, err)
	}
	return found, s.Check()
}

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
		found, _ := t.specs[name].Source() // it was checked on loading
		sources = append(sources, found)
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
	wanted, _ := spec.Source() // it was checked on loading
	found, err := t.loader.Store.Locate(ctx, wanted, t.base)
	if err != nil {
		return nil, err
	}
	if t.confined && !wanted.IsRemote() {
		found.Root = t.Folder.Root
	}
	opened := &openSource{spec: spec, shown: found.Path, output: &chart.Output{}, pin: source.Pin{Version: found.Version, Digest: found.Digest}}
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
		opened.output.Objects, err = ReadManifests(found.Path, opened.shown)
	}
	if err != nil {
		return nil, err
	}
	t.sources[name] = opened
	return opened, nil
}

// ReadManifests reads a file, or the YAML and JSON files under a folder, in the order of their paths.
func ReadManifests(root, shown string) ([]engine.Document, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	files, err := manifestFiles(root)
	if err != nil {
		return nil, err
	}
	parsed := make([][]engine.Document, len(files))
	err = fanout.UntilError(len(files), runtime.GOMAXPROCS(0), func(i int) error {
		content, err := text.ReadPath(files[i])
		if err != nil {
			return err
		}
		name := shown + strings.TrimPrefix(files[i], root)
		parsed[i], err = manifest.Parse(name, &templates.Output{Text: string(text.Clean(content))})
		for j := range parsed[i] {
			parsed[i][j].Path = name
		}
		return err
	})
	documents := slices.Concat(parsed...)
	if err == nil && len(documents) == 0 {
		err = fmt.Errorf("%s holds no manifests", shown)
	}
	return documents, fanout.First(err)
}

func manifestFiles(root string) (files []string, err error) {
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != root && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && (file == root || isManifestFile(entry.Name())):
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

func isManifestFile(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return slices.Contains([]string{".yaml", ".yml", ".json"}, ext) && !strings.HasPrefix(name, ".") && !strings.HasPrefix(strings.ToLower(name), "kustomization.")
}

// loadSources evaluates a plan's `sources`, if a step names one. A plan whose steps
// name none may use that field for anything.
func (l Loader) loadSources(ctx context.Context, t *Taskserv, q query) error {
	used := false
	for _, exported := range t.operations {
		if bytes.Contains(exported, []byte(`"source"`)) {
			_, sourced, _ := decodeSteps(exported) // planning the operation reports a fault
			used = used || len(sourced) > 0
		}
	}
	if !used {
		return nil
	}
	return l.readSources(ctx, t, q)
}

// Sources is [Taskserv.Sources] for an incomplete request. It evaluates nothing else.
func (l Loader) Sources(ctx context.Context, request Request) ([]source.Source, error) {
	if request.Source != nil {
		found, err := request.Source.Source()
		return []source.Source{found}, err
	}
	request.Values = request.Values.Public()
	t := &Taskserv{Folder: request.Folder, confined: request.isConfined()}
	if err := l.forService(request).readSources(ctx, t, request.query("sources")); err != nil {
		return nil, cmp.Or(context.Cause(ctx), request.Incomplete, err)
	}
	return t.Sources(), nil
}

func (l Loader) readSources(ctx context.Context, t *Taskserv, q query) error {
	q.Want = "sources"
	answers, err := l.evaluate(ctx, q)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(answers[0].Sources))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if err := decoder.Decode(&t.specs); err != nil {
		return fmt.Errorf("%s/%s: sources: %s", t.Folder.Path, PlanFile, strings.TrimPrefix(err.Error(), "json: "))
	}
	for _, name := range slices.Sorted(maps.Keys(t.specs)) {
		found, err := t.specs[name].Source()
		if err == nil {
			err = t.checkTrustOf(found)
		}
		if !ValidName(strings.ReplaceAll(name, "_", "-")) {
			err = errors.New("a source's name is lower-case letters, digits and inner dashes")
		}
		if err != nil {
			return fmt.Errorf("%s/%s: sources.%s: %w", t.Folder.Path, PlanFile, name, err)
		}
	}
	return nil
}

// ofSource returns the taskserv of a service that is only a source. Its plan is the obvious one.
func (l Loader) ofSource(request Request) (*Taskserv, error) {
	spec := *request.Source
	spec.Values, spec.Set = request.Values.Record(), request.Patches
	found, err := spec.Source()
	if err != nil {
		return nil, err
	}
	if !ValidName(request.Name) || !ValidName(request.Namespace) {
		return nil, errors.New("its `name` and `namespace` must each be at most 63 lower-case letters, digits and inner dashes")
	}
	plan := map[string]json.RawMessage{}
	for operation, actions := range map[string][]string{
		"init": {"apply"}, "update": {"apply"}, "delete": {"delete"}, "restart": {"rollout-restart", "wait-ready"}, "test": {"chart.hook"},
	} {
		var steps []stepRecord
		for _, action := range actions {
			steps = append(steps, stepRecord{Action: action, Source: string(found.Kind)})
		}
		plan[operation], _ = json.Marshal(steps) // they hold only text
	}
	outputs := map[string]any{"name": request.Name, "namespace": request.Namespace}
	maps.Copy(outputs, request.Outputs)
	values := map[string]any{"name": request.Name, "namespace": request.Namespace, "values": spec.Values, "outputs": outputs}

	request.Patches = patch.Set{}
	t, err := l.newTaskserv(request, answer{Taskserv: values, Plan: plan})
	if err == nil {
		t.specs = map[string]SourceSpec{string(found.Kind): spec}
		t.isSource = true
		t.Folder = EmptyFolder(t.Folder.Name, "") // it has no programs
	}
	return t, err
}
