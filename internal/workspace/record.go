package workspace

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/taskserv"
)

// A serviceRecord is a service as planrun.ncl declares it.
type serviceRecord struct {
	Taskserv taskservRef `json:"taskserv"`
	Trusted  bool        `json:"trusted"`
	taskserv.SourceSpec
	Namespace string         `json:"namespace"`
	Requires  []string       `json:"requires"`
	Outputs   map[string]any `json:"outputs"`
}

func (r serviceRecord) isSource() bool {
	return r.Chart != nil || r.Kustomize != nil || r.Manifests != nil
}

// folderOf checks a service, and finds its taskserv. Services of one taskserv share its folder.
func (w *Workspace) folderOf(name string, declared serviceRecord, folders map[taskservRef]*taskserv.Folder) (_ *taskserv.Folder, err error) {
	dir := filepath.Dir(w.Path)
	switch {
	case declared.isSource() == (declared.Taskserv != taskservRef{}):
		return nil, errors.New("it needs exactly one of `taskserv`, `chart`, `kustomize` and `manifests`")
	case declared.isSource():
		if _, err := declared.Source(); err != nil {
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

// Sources lists, by service, the sources of the named services or of all, with those of their plans.
func (w *Workspace) Sources(ctx context.Context, names ...string) (map[string][]source.Source, error) {
	named, err := w.Services.Named(names)
	if err == nil {
		err = w.evaluateInRounds(ctx, named.WithRequirements())
	}
	if err != nil {
		return nil, err
	}
	sources := map[string][]source.Source{}
	for _, service := range named {
		sources[service.Name] = append(Services{service}.remoteTaskservs(), service.Taskserv.Sources()...)
	}
	return sources, nil
}

// Store finds the workspace's sources.
func (w *Workspace) Store() *source.Store { return w.loader.Store }
