package authoring

import (
	"context"
	"slices"

	"github.com/planrun/planrun/internal/export"
	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/workspace"
)

// A Rendering is the objects of some services, with their secrets.
type Rendering struct {
	Services []export.Service
	Warnings []string
}

// RenderTaskserv renders one template of the taskserv that an argument names, or with no file all that it deploys.
func RenderTaskserv(ctx context.Context, loader *load.Loader, arg, file string) (Rendering, error) {
	loaded, err := loader.Taskserv(ctx, arg)
	if err != nil {
		return Rendering{}, err
	}
	name, isService := load.ServiceNamedBy(arg)
	if !isService {
		name = loaded.Name
	}
	rendered, err := objectsOf(ctx, name, loaded, file)
	if err != nil {
		return Rendering{}, err
	}
	return Rendering{Services: []export.Service{rendered}, Warnings: warningsOf(loaded)}, nil
}

// RenderWorkspace renders the services that up would deploy, in its order.
func RenderWorkspace(ctx context.Context, loader *load.Loader) (Rendering, error) {
	services, err := loader.Services(ctx)
	if err != nil {
		return Rendering{}, err
	}
	services = services.LinkTenants(ctx).Own()
	rendering := Rendering{Services: make([]export.Service, len(services))}
	err = services.Each(func(service *workspace.Service) (err error) {
		if service.Unset != nil {
			return service.Unset
		}
		rendering.Services[slices.Index(services, service)], err = objectsOf(ctx, service.Name, service.Taskserv, "")
		return err
	})
	if err != nil {
		return Rendering{}, err
	}
	for _, service := range services {
		for _, warning := range warningsOf(service.Taskserv) {
			rendering.Warnings = append(rendering.Warnings, "service "+service.Name+": "+warning)
		}
	}
	return rendering, nil
}

func objectsOf(ctx context.Context, name string, loaded *taskserv.Taskserv, file string) (export.Service, error) {
	objects, err := loaded.Manifests(ctx, file)
	return export.Service{Name: name, Namespace: loaded.Namespace, Objects: objects, Mask: loaded.Mask}, err
}

func warningsOf(loaded *taskserv.Taskserv) []string {
	warnings := slices.Clone(loaded.Warnings())
	if loaded.HasStandIns() {
		warnings = append(warnings, "the passwords and keys that the chart generates are stand-ins here, which anyone can work out; do not apply them")
	}
	return warnings
}
