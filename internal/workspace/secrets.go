package workspace

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/planrun/planrun/internal/sops"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/taskserv"
)

// withSecrets puts the service's SOPS file, if the environment has one, over its other values.
func (w *Workspace) withSecrets(service *Service, request taskserv.Request) (_ taskserv.Request, err error) {
	if request.WorkspaceDir, err = filepath.Abs(filepath.Dir(w.Path)); err != nil {
		return request, err
	}
	path, declared := w.Environment.Secrets[service.Name]
	if !declared {
		return request, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(w.Path), path)
	}
	file, err := sops.Read(path)
	if err != nil {
		return request, service.fault(err)
	}
	for _, field := range []string{"name", "namespace"} {
		if request.Source == nil && file.Placeholders()[field] != nil {
			return request, service.fault(fmt.Errorf("%s: an instance's %s cannot be a secret; set it in %s", path, field, FileName))
		}
	}
	request.Values, err = request.Values.WithSOPS(file)
	return request, service.fault(err)
}

// checkSecrets refuses a SOPS file for a service that does not exist, in any environment.
func checkSecrets(environments map[string]Environment, services []string) error {
	for _, environment := range slices.Sorted(maps.Keys(environments)) {
		for _, name := range slices.Sorted(maps.Keys(environments[environment].Secrets)) {
			if !slices.Contains(services, name) {
				return fmt.Errorf("environments.%s.secrets.%s: there is no such service%s", environment, name, suggest.Hint(name, services))
			}
		}
	}
	return nil
}
