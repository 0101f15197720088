package taskserv

import (
	"embed"
	"encoding/json"
	"errors"
	"maps"

	"github.com/planrun/planrun/internal/patch"
)

// ofSource returns the taskserv of a service that is only a source. Every step of its plan names that source.
func (l Loader) ofSource(request Request) (*Taskserv, error) {
	spec := *request.Source
	spec.Values, spec.Set = request.Values.Record(), request.Patches
	if err := spec.CheckSource(); err != nil {
		return nil, err
	}
	if !ValidName(request.Name) || !ValidName(request.Namespace) {
		return nil, errors.New("its `name` and `namespace` must each be at most 63 lower-case letters, digits and inner dashes")
	}
	kind, plan := string(spec.source().Kind), map[string]json.RawMessage{}
	for operation, actions := range map[string][]string{
		"init": {"apply"}, "update": {"apply"}, "delete": {"delete"}, "restart": {"rollout-restart", "wait-ready"}, "test": {"chart.hook"},
	} {
		var steps []stepRecord
		for _, action := range actions {
			steps = append(steps, stepRecord{Action: action, Source: kind})
		}
		plan[operation], _ = json.Marshal(steps) // they hold only text
	}
	outputs := map[string]any{"name": request.Name, "namespace": request.Namespace}
	maps.Copy(outputs, request.Outputs)
	values := map[string]any{"name": request.Name, "namespace": request.Namespace, "values": spec.Values, "outputs": outputs}

	request.Patches = patch.Set{}
	t, err := l.newTaskserv(request, answer{Taskserv: values, Plan: plan})
	if err == nil {
		t.specs = map[string]SourceSpec{kind: spec}
		t.isSource = true
		t.Folder = EmptyFolder(t.Folder.Name, "") // it has no programs
	}
	return t, err
}

// IsSource reports whether it is a service that is only a chart, a kustomization or manifests.
func (t *Taskserv) IsSource() bool { return t.isSource }

// EmptyFolder stands for the files of a service that is only a source, whose paths start at dir.
func EmptyFolder(name, dir string) *Folder {
	return &Folder{Name: name, Path: "@" + name, Dir: dir, Files: embed.FS{}}
}
