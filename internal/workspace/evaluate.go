package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/taskserv"
)

// Evaluate evaluates every service's taskserv.
func (w *Workspace) Evaluate(ctx context.Context) error {
	if err := w.evaluateInRounds(ctx, w.Services); err != nil {
		return err
	}
	if err := w.Services.Each(func(service *Service) error { return w.identifyUnset(ctx, service) }); err != nil {
		return err
	}
	instances := map[string]*Service{}
	for _, service := range w.Services {
		instance := service.Taskserv.Namespace + "/" + service.Taskserv.Name
		if twin := instances[instance]; twin != nil {
			return fmt.Errorf("%s: the services %s and %s are both the instance %s; give one another name or namespace",
				w.Path, twin.Name, service.Name, instance)
		}
		instances[instance] = service
	}
	return nil
}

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
		case slices.ContainsFunc(service.readsFrom, func(name string) bool { return failures[w.byName[name]] != nil }):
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

// identifyUnset finds the instance of a service that lacks an input, which is all that some commands need.
func (w *Workspace) identifyUnset(ctx context.Context, service *Service) error {
	if service.Unset == nil {
		return nil
	}
	if service.unnamed != nil {
		return service.unnamed
	}
	request, err := w.request(ctx, service)
	if err == nil {
		service.Taskserv, err = w.loader.Identify(ctx, request)
	}
	return err
}

// Request returns one service's taskserv and values. It evaluates only the
// services that this one requires, so a fault in another is not in its way.
func (w *Workspace) Request(ctx context.Context, name string) (taskserv.Request, error) {
	named, err := w.Named(name)
	if err == nil {
		err = named[0].unnamed
	}
	if err == nil {
		err = w.evaluateInRounds(ctx, named[0].Requires.WithRequirements())
	}
	if err != nil {
		return taskserv.Request{}, err
	}
	return w.request(ctx, named[0])
}

// evaluateInRounds takes as few rounds as the services' reading of each other's outputs allows.
func (w *Workspace) evaluateInRounds(ctx context.Context, waiting Services) error {
	waiting = slices.DeleteFunc(slices.Clone(waiting), func(service *Service) bool { return service.Unset != nil })
	for len(waiting) > 0 {
		var round, later Services
		for _, service := range waiting {
			if slices.ContainsFunc(service.readsFrom, func(name string) bool { return w.byName[name].Taskserv == nil }) {
				later = append(later, service)
			} else {
				round = append(round, service)
			}
		}
		if err := w.evaluate(ctx, round); err != nil {
			return err
		}
		waiting = later
	}
	return nil
}

func (w *Workspace) evaluate(ctx context.Context, round Services) (err error) {
	requests := make([]taskserv.Request, len(round))
	for i, service := range round {
		if requests[i], err = w.request(ctx, service); err != nil {
			return err
		}
	}
	loaded, err := w.loader.LoadAll(ctx, requests)
	if failed, ok := errors.AsType[*taskserv.RequestError](err); ok {
		return round[failed.Index].fault(err)
	}
	if err != nil {
		return err
	}
	for i, service := range round {
		service.Taskserv = loaded[i]
	}
	return nil
}

func (w *Workspace) request(ctx context.Context, service *Service) (_ taskserv.Request, err error) {
	declared := service.record
	if service.folder == nil {
		if service.folder, err = w.loader.Fetch(ctx, declared.Taskserv.Location); err != nil {
			return taskserv.Request{}, service.fault(err)
		}
	}
	request := taskserv.Request{Folder: service.folder, Patches: declared.Set, Trusted: declared.Trusted, Incomplete: service.Unset}
	if declared.isSource() {
		request.Name = cmp.Or(declared.Name, service.Name)
		request.Source, request.Namespace, request.Outputs = &declared.SourceSpec, cmp.Or(declared.Namespace, service.Name), declared.Outputs
	} else {
		for field, value := range map[string]string{"name": declared.Name, "namespace": declared.Namespace} {
			if value != "" {
				request.Values = request.Values.With(w.Path+": services."+service.Name, map[string]any{field: value})
			}
		}
	}
	for _, layer := range service.layers {
		record, err := w.withOutputs(layer.record)
		if err != nil {
			return request, fmt.Errorf("%s: %s: %w", w.Path, layer.field, err)
		}
		request.Values = w.unset.placeholders(request.Values.With(w.Path+": "+layer.field.String(), record), layer.field)
	}
	return w.withSecrets(service, request)
}
