package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/values"
)

// An Environment is where the services run, and what is different there.
type Environment struct {
	// Name is empty if no environment was chosen.
	Name      string `json:"-"`
	ID        string `json:"id"`
	Protected bool   `json:"protected"`
	Context   string `json:"context"`
	// Cluster is the path of a cluster's file.
	Cluster   string                    `json:"cluster"`
	ClusterID string                    `json:"cluster_id"`
	Services  map[string]override       `json:"services"`
	Values    map[string]map[string]any `json:"values"`
	// Secrets has the path of each service's SOPS file.
	Secrets map[string]string `json:"secrets"`
}

// An override is what an environment changes of a service.
type override struct {
	Enabled   *bool            `json:"enabled"`
	External  *bool            `json:"external"`
	Name      string           `json:"name"`
	Namespace string           `json:"namespace"`
	Requires  []string         `json:"requires"`
	Taskserv  *source.Location `json:"taskserv"`
	Chart     *source.Location `json:"chart"`
	Kustomize *source.Location `json:"kustomize"`
	Manifests *source.Location `json:"manifests"`
}

// over returns the service as it is in the environment.
func (o override) over(r serviceRecord) (serviceRecord, error) {
	r.Enabled, r.External = cmp.Or(o.Enabled, r.Enabled), cmp.Or(o.External, r.External)
	r.Name, r.Namespace = cmp.Or(o.Name, r.Name), cmp.Or(o.Namespace, r.Namespace)
	if o.Requires != nil {
		r.Requires = o.Requires
	}
	if o.Taskserv != nil && r.Taskserv.text != "" {
		return r, errors.New("taskserv: only a taskserv that has a location can be given another version")
	} else if o.Taskserv != nil {
		r.Taskserv.Location = *overlay(&r.Taskserv.Location, o.Taskserv)
	}
	r.Chart, r.Kustomize, r.Manifests = overlay(r.Chart, o.Chart), overlay(r.Kustomize, o.Kustomize), overlay(r.Manifests, o.Manifests)
	return r, nil
}

func overlay(base, top *source.Location) *source.Location {
	if base == nil || top == nil {
		return cmp.Or(top, base)
	}
	return &source.Location{
		Path: cmp.Or(top.Path, base.Path), Git: cmp.Or(top.Git, base.Git), Ref: cmp.Or(top.Ref, base.Ref), URL: cmp.Or(top.URL, base.URL),
		Repo: cmp.Or(top.Repo, base.Repo), Name: cmp.Or(top.Name, base.Name), Version: cmp.Or(top.Version, base.Version),
	}
}

// chooseEnvironment also checks that every environment speaks only of services that exist.
func (w *Workspace) chooseEnvironment(record workspaceRecord, name string) error {
	services := slices.Sorted(maps.Keys(record.Services))
	w.Environments = slices.Sorted(maps.Keys(record.Environments))
	if name != "" && !slices.Contains(w.Environments, name) {
		return fmt.Errorf("there is no environment %q%s", name, suggest.Hint(name, w.Environments))
	}
	for _, environment := range w.Environments {
		for field, named := range record.Environments[environment].namedServices() {
			if i := slices.IndexFunc(named, func(service string) bool { return !slices.Contains(services, service) }); i >= 0 {
				return fmt.Errorf("environments.%s.%s.%s: there is no such service%s", environment, field, named[i], suggest.Hint(named[i], services))
			}
		}
	}
	w.Environment = record.Environments[name]
	w.Environment.Name = name
	if file := w.Environment.Cluster; file != "" && w.Environment.Context != "" {
		return fmt.Errorf("environments.%s names both a cluster and a context; keep one", name)
	} else if file != "" && !filepath.IsAbs(file) {
		w.Environment.Cluster = filepath.Join(filepath.Dir(w.Path), file)
	}
	return nil
}

// namedServices lists, by field, the services that the environment speaks of.
func (e Environment) namedServices() map[string][]string {
	return map[string][]string{
		"values": slices.Sorted(maps.Keys(e.Values)), "services": slices.Sorted(maps.Keys(e.Services)), "secrets": slices.Sorted(maps.Keys(e.Secrets)),
	}
}

// field returns the path of a field of the environment.
func (e Environment) field(keys ...string) values.Path {
	return append(values.Path{"environments", e.Name}, keys...)
}

// RequireTarget fails unless the inputs that say which cluster this is, and whose its instances are, were given.
func (w *Workspace) RequireTarget() error {
	e := w.Environment
	return w.unset.at(values.Path{"name"}, e.field("id"), e.field("protected"), e.field("context"), e.field("cluster"), e.field("cluster_id"))
}

// Owner returns what a service's instance records of whose it is.
func (w *Workspace) Owner(service string) *state.Owner {
	e := w.Environment
	return &state.Owner{
		Workspace: cmp.Or(w.name, state.DefaultWorkspace), Environment: cmp.Or(e.ID, e.Name), EnvironmentName: e.Name,
		Service: service, Protected: e.Protected,
	}
}
