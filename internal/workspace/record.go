package workspace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/values"
)

// A serviceRecord is a service as planrun.ncl declares it.
type serviceRecord struct {
	Taskserv taskservRef `json:"taskserv"`
	Trusted  bool        `json:"trusted"`
	Enabled  *bool       `json:"enabled"`
	External *bool       `json:"external"`
	taskserv.SourceSpec
	Namespace string         `json:"namespace"`
	Requires  []string       `json:"requires"`
	Outputs   map[string]any `json:"outputs"`
}

func (r serviceRecord) isSource() bool {
	return r.Chart != nil || r.Kustomize != nil || r.Manifests != nil
}

// A taskservRef is a service's `taskserv`: a name or a path as text, or a location.
type taskservRef struct {
	text string
	source.Location
}

func (r *taskservRef) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &r.text) == nil {
		return nil
	}
	return json.Unmarshal(data, &r.Location)
}

func (r taskservRef) check() error {
	if err := r.Check(source.Taskserv); err != nil {
		return fmt.Errorf("taskserv: %w", err)
	}
	return nil
}

// locate finds a taskserv that is not remote.
func (r taskservRef) locate(dir string) (*taskserv.Folder, error) {
	if r.text != "" {
		return taskserv.Locate(dir, r.text)
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return taskserv.Locate(dir, r.Path+"/") // the slash makes it a path
}

// link makes the services that the environment enables, and orders them.
func (w *Workspace) link(records map[string]serviceRecord) (err error) {
	if i := slices.IndexFunc(w.unset, func(e *UnsetError) bool { return e.field.String() == "services" }); i >= 0 {
		return w.unset[i]
	}
	w.byName = map[string]*Service{}
	folders := map[taskservRef]*taskserv.Folder{}
	for _, name := range slices.Sorted(maps.Keys(records)) {
		declared, err := w.Environment.Services[name].over(records[name])
		if err != nil {
			return fmt.Errorf("%s.%w", w.Environment.field("services", name), err)
		}
		if err := w.unsetOf(name, "enabled"); err != nil {
			return err
		}
		if declared.Enabled != nil && !*declared.Enabled {
			w.disabled = append(w.disabled, name)
			continue
		}
		if err := w.unsetOf(name, "external", "requires", "trusted", "taskserv", "chart", "kustomize", "manifests"); err != nil {
			return err
		}
		service := w.newService(name, declared)
		if service.folder, err = w.folderOf(name, declared, folders); err != nil {
			return fmt.Errorf("services.%s: %w", name, err)
		}
		w.byName[name] = service
	}
	for _, name := range slices.Sorted(maps.Keys(w.byName)) {
		if err := w.RefuseDisabled(w.byName[name].needs()...); err != nil {
			return fmt.Errorf("%w, and %s requires it or reads its outputs", err, name)
		}
	}
	if w.Services, err = order(w.byName); err != nil {
		return err
	}
	for _, service := range w.Services {
		for _, other := range service.readsFrom {
			service.Unset = cmp.Or(service.Unset, w.byName[other].Unset)
		}
	}
	return nil
}

func (w *Workspace) newService(name string, declared serviceRecord) *Service {
	own, environment := values.Path{"services", name, "values"}, w.Environment.field("values", name)
	service := &Service{
		Name: name, External: declared.External != nil && *declared.External, record: declared,
		layers: []layer{{own, declared.Values}, {environment, w.Environment.Values[name]}},
		Unset:  w.unset.at(own[:2], environment, w.Environment.field("services", name), w.Environment.field("secrets", name)),
	}
	service.readsFrom, service.unnamed = servicesReadBy(service.layers), w.unsetOf(name, "name", "namespace")
	for _, layer := range service.layers {
		if !declared.isSource() {
			service.unnamed = cmp.Or(service.unnamed, w.unset.at(append(slices.Clip(layer.field), "name"), append(slices.Clip(layer.field), "namespace")))
		}
	}
	return service
}

// unsetOf fails if one of a service's fields lacks an input, in the service or in the environment.
func (w *Workspace) unsetOf(service string, fields ...string) error {
	var paths []values.Path
	for _, field := range fields {
		paths = append(paths, values.Path{"services", service, field}, w.Environment.field("services", service, field))
	}
	return w.unset.at(paths...)
}

// folderOf checks a service, and finds its taskserv. Services of one taskserv share its folder.
func (w *Workspace) folderOf(name string, declared serviceRecord, folders map[taskservRef]*taskserv.Folder) (_ *taskserv.Folder, err error) {
	dir := filepath.Dir(w.Path)
	switch {
	case declared.isSource() == (declared.Taskserv != taskservRef{}):
		return nil, errors.New("it needs exactly one of `taskserv`, `chart`, `kustomize` and `manifests`")
	case declared.isSource():
		if err := declared.CheckSource(); err != nil {
			return nil, err
		}
		dir, err := filepath.Abs(dir)
		return taskserv.EmptyFolder(name, dir), err
	case declared.Outputs != nil:
		return nil, errors.New("a taskserv declares its own `outputs`")
	case declared.Taskserv.IsRemote():
		return nil, cmp.Or(declared.Taskserv.check(), declared.Check()) // it may have yet to be locked
	case folders[declared.Taskserv] == nil:
		folders[declared.Taskserv], err = declared.Taskserv.locate(dir)
	}
	return folders[declared.Taskserv], cmp.Or(err, declared.Check())
}
