package workspace

import (
	"context"
	"fmt"
	"sync"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/planfile"
)

// RequireOwn fails for a service that someone else deploys.
func (s *Service) RequireOwn() error {
	if s.External {
		return fmt.Errorf("%s is external: someone else deploys it, and nothing here writes to it", s.Name)
	}
	return nil
}

// Own leaves out the external services.
func (s Services) Own() (own Services) {
	for _, service := range s {
		if !service.External {
			own = append(own, service)
		}
	}
	return own
}

func (f Fleet) checkExternal(ctx context.Context, service *Service) (deploy.Result, error) {
	d, instance := f.deployerFor(service), service.Taskserv.Instance()
	workloads := sync.OnceValue(func() []kube.ID { return f.workloads(ctx, service) })
	if d.Save != nil {
		d.Save(&planfile.Part{Service: service.Name, Namespace: instance.Namespace, Name: instance.Name, External: true, Workloads: workloads()})
	}
	return d.CheckExternal(ctx, instance, workloads)
}

// workloads lists those that a service's init renders offline.
func (f Fleet) workloads(ctx context.Context, service *Service) (ids []kube.ID) {
	if service.Unset != nil {
		return nil
	}
	plan, err := service.Taskserv.Plan(ctx, bundle.Init)
	if err != nil {
		return nil // it is then reported as not installed
	}
	for id := range ownedAfter(bundle.NewOperation(plan, f.Deployer.Actions(plan))) {
		if id.HasRollout() {
			ids = append(ids, id)
		}
	}
	return ids
}
