package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
)

// ErrNoOutputs is the failure of a service that reads from one which could not be evaluated.
var ErrNoOutputs = errors.New("it reads the outputs of a service that could not be evaluated")

// EvaluateEach is [Workspace.Evaluate] that goes on past a failure. It returns each
// service's, or else a fault of the services together.
func (w *Workspace) EvaluateEach(ctx context.Context) (map[*Service]error, error) {
	failures, explained := map[*Service]error{}, false
	together := w.Evaluate(ctx)
	for _, service := range w.Services {
		switch {
		case service.Unset != nil:
			failures[service] = service.Unset
		case together == nil:
		case slices.ContainsFunc(service.sources, func(name string) bool { return failures[w.byName[name]] != nil }):
			failures[service] = ErrNoOutputs
		default:
			failures[service] = w.evaluateAlone(ctx, service)
			explained = explained || failures[service] != nil
		}
	}
	if _, unset := errors.AsType[*UnsetError](together); explained || unset {
		together = nil
	}
	return failures, together
}

func (w *Workspace) evaluateAlone(ctx context.Context, service *Service) error {
	request, err := w.request(ctx, service)
	if err == nil {
		service.Taskserv, err = w.loader.Load(ctx, request)
	}
	return err
}

// Dir is the folder of the service's taskserv, if it has one on disk.
func (s *Service) Dir() string {
	if s.folder == nil || s.record.isSource() {
		return ""
	}
	return s.folder.Dir
}

// In reads the same workspace, with the same inputs, for another environment.
func (w *Workspace) In(ctx context.Context, environment string) (*Workspace, error) {
	return Open(ctx, w.loader, filepath.Dir(w.Path), Choice{Environment: environment, Inputs: w.inputs})
}
