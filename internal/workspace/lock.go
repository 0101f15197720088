package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/taskserv"
)

func (s Services) remoteTaskservs() (sources []source.Source) {
	for _, service := range s {
		if ref := service.record.Taskserv; ref.IsRemote() {
			sources = append(sources, source.Source{Kind: source.Taskserv, Location: ref.Location})
		}
	}
	return sources
}

// Uses lists each service's sources.
type Uses map[string][]source.Source

func (u Uses) all() []source.Source { return slices.Concat(slices.Collect(maps.Values(u))...) }

func (u Uses) add(more Uses) {
	for name, sources := range more {
		u[name] = append(u[name], sources...)
	}
}

// ServicesOf names the services that use a source.
func (u Uses) ServicesOf(wanted source.Source) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(u)) {
		if slices.ContainsFunc(u[name], wanted.Same) {
			names = append(names, name)
		}
	}
	return names
}

// Lock pins the remote sources of the named services, or of all, and writes planrun.lock.
// With no names, it also removes the entries that no service uses.
func (w *Workspace) Lock(ctx context.Context, upgrade bool, names ...string) ([]source.Change, Uses, error) {
	store, others := w.loader.Store, Uses{}
	uses, err := w.usesInEveryEnvironment(ctx, names, func(named Services) error {
		// Taskservs come first, as their plans may have sources. Those of required services are needed for their outputs.
		if err := store.Lock(ctx, named.remoteTaskservs(), upgrade); err != nil {
			return err
		}
		for _, required := range named.WithRequirements() {
			others[required.Name] = append(others[required.Name], Services{required}.remoteTaskservs()...)
		}
		return store.Lock(ctx, others.all(), false)
	})
	if err == nil {
		err = store.Lock(ctx, uses.all(), upgrade)
	}
	if err != nil {
		return nil, nil, err
	}
	uses.add(others)
	changes, err := store.Save(ctx, len(names) == 0)
	return changes, uses, err
}

// Outdated lists the sources of the named services, or of all, that have something newer than their pins.
func (w *Workspace) Outdated(ctx context.Context, names ...string) ([]source.Update, Uses, error) {
	uses, err := w.usesInEveryEnvironment(ctx, names, func(Services) error { return nil })
	if err != nil {
		return nil, nil, err
	}
	updates, err := w.loader.Store.Outdated(ctx, uses.all())
	return updates, uses, err
}

// usesInEveryEnvironment joins the uses of all environments, as they share one lock file.
// prepare is called in each, before its services are evaluated.
func (w *Workspace) usesInEveryEnvironment(ctx context.Context, names []string, prepare func(Services) error) (Uses, error) {
	if _, err := w.Services.Named(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(w.disabled, name) })); err != nil {
		return nil, err
	}
	uses, err := w.uses(ctx, names, prepare)
	if _, required := errors.AsType[*taskserv.RequiredError](err); required && len(w.Environments) > 0 {
		uses = Uses{} // each environment gives that value, or fails below
	} else if err != nil {
		return nil, err
	}
	for _, environment := range w.Environments {
		there, err := w.In(ctx, environment)
		if err != nil {
			return nil, err
		}
		more, err := there.uses(ctx, names, prepare)
		if err != nil {
			return nil, fmt.Errorf("environment %s: %w", environment, err)
		}
		uses.add(more)
	}
	return uses, nil
}

// uses lists the sources of those named services that are enabled, or of all, with those of their plans.
func (w *Workspace) uses(ctx context.Context, names []string, prepare func(Services) error) (Uses, error) {
	named := slices.DeleteFunc(slices.Clone(w.Services), func(service *Service) bool { return len(names) > 0 && !slices.Contains(names, service.Name) })
	if err := prepare(named); err != nil {
		return nil, err
	}
	if err := w.evaluateInRounds(ctx, named.WithRequirements()); err != nil {
		return nil, err
	}
	uses := Uses{}
	for _, service := range named {
		sources, err := w.sourcesOf(ctx, service)
		if err != nil {
			return nil, service.fault(err)
		}
		uses[service.Name] = append(Services{service}.remoteTaskservs(), sources...)
	}
	return uses, nil
}

func (w *Workspace) sourcesOf(ctx context.Context, service *Service) ([]source.Source, error) {
	if service.Unset == nil {
		return service.Taskserv.Sources(), nil
	}
	request, err := w.request(ctx, service)
	if err != nil {
		return nil, err
	}
	return w.loader.Sources(ctx, request)
}
