package workspace

import (
	"fmt"
	"path/filepath"

	"github.com/planrun/planrun/internal/sops"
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
