package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/taskserv"
)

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
	named, err := w.Services.Named(names)
	if err != nil {
		return nil, nil, err
	}
	// Taskservs come first, as their plans may have sources. Those of required services are needed for their outputs.
	store := w.loader.Store
	if err := store.Lock(ctx, named.remoteTaskservs(), upgrade); err != nil {
		return nil, nil, err
	}
	if err := store.Lock(ctx, named.WithRequirements().remoteTaskservs(), false); err != nil {
		return nil, nil, err
	}
	uses, err := w.usesInEveryEnvironment(ctx, names)
	if err == nil {
		err = store.Lock(ctx, uses.all(), upgrade)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, required := range named.WithRequirements() {
		uses[required.Name] = append(uses[required.Name], Services{required}.remoteTaskservs()...)
	}
	changes, err := store.Save(ctx, len(names) == 0)
	return changes, uses, err
}

// Outdated lists the sources of the named services, or of all, that have something newer than their pins.
func (w *Workspace) Outdated(ctx context.Context, names ...string) ([]source.Update, Uses, error) {
	uses, err := w.usesInEveryEnvironment(ctx, names)
	if err != nil {
		return nil, nil, err
	}
	updates, err := w.loader.Store.Outdated(ctx, uses.all())
	return updates, uses, err
}

// usesInEveryEnvironment is needed because a plan's sources may depend on its values, and all environments share one lock.
func (w *Workspace) usesInEveryEnvironment(ctx context.Context, names []string) (Uses, error) {
	uses, err := w.Sources(ctx, names...)
	if _, required := errors.AsType[*taskserv.RequiredError](err); required && len(w.environments) > 0 {
		uses = Uses{} // each environment gives that value, or fails below
	} else if err != nil {
		return nil, err
	}
	for _, env := range slices.Sorted(maps.Keys(w.environments)) {
		if err == nil && len(w.environments[env].Values)+len(w.environments[env].Secrets) == 0 {
			continue
		}
		there, err := Open(ctx, w.loader, filepath.Dir(w.Path), env)
		if err != nil {
			return nil, err
		}
		more, err := there.Sources(ctx, names...)
		if err != nil {
			return nil, fmt.Errorf("environment %s: %w", env, err)
		}
		for name, sources := range more {
			uses[name] = append(uses[name], sources...)
		}
	}
	return uses, nil
}
