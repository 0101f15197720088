package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/fanout"
)

// DefaultParallel is how many services are worked on at once.
const DefaultParallel = 16

// A Fleet runs many services on one cluster.
type Fleet struct {
	// Deployer is copied for each service, which has its own mask.
	Deployer  deploy.Deployer
	Parallel  int
	Workspace *Workspace

	server *chart.Server
}

func (f Fleet) deployerFor(service *Service) deploy.Deployer {
	d := f.Deployer
	d.Service, d.Mask, d.Owner = service.Name, service.Taskserv.Mask, f.Workspace.Owner(service.Name)
	d.OnService = f.onService(service.Name)
	d.Save = f.saver(service)
	return d
}

// runnerFor is deployerFor with the service's charts.
func (f Fleet) runnerFor(service *Service) deploy.Deployer {
	d := f.deployerFor(service)
	d.Render = service.Taskserv.Renderer(d.Actions, f.viewFor(service))
	return d
}

func (f Fleet) deployerForOrphan(orphan Orphan) deploy.Deployer {
	d := f.Deployer
	d.Service, d.Mask, d.Owner = cmp.Or(orphan.Service, orphan.Name), d.Mask.Child(nil), f.Workspace.Owner(orphan.Service)
	d.OnService = f.onService(d.Service)
	return d
}

// Render gives each service its bundle, and checks the operations that are to run.
func (f Fleet) Render(ctx context.Context, services Services, operations ...string) error {
	return services.Own().Each(func(service *Service) error {
		if service.Unset != nil {
			return service.Unset
		}
		service.Bundle = service.Taskserv.Bundle(ctx, f.Deployer.Actions)
		for _, operation := range operations {
			if _, err := f.Deployer.Select(service.Bundle, operation); err != nil {
				return fmt.Errorf("%s: %w", operation, err)
			}
		}
		return nil
	})
}

// Up brings services to their declared state, each after those that it requires.
// Those in reinit run init even if they are installed.
func (f Fleet) Up(ctx context.Context, services, reinit Services) ([]deploy.Result, error) {
	if err := f.refuseOthers(ctx, services.Own()); err != nil {
		return nil, err
	}
	reportOrphans := f.startOrphanSearch(ctx)
	defer reportOrphans()
	return schedule{
		report: f.Deployer.Report, operation: deploy.Up, parallel: f.Parallel,
		before: func(service *Service) Services { return service.Requires },
		work: func(service *Service, pending string) (deploy.Result, error) {
			if service.External {
				return f.checkExternal(ctx, service)
			}
			f.warnOfEarlyLookups(service, pending)
			return f.runnerFor(service).Converge(ctx, service.Bundle, slices.Contains(reinit, service), pending)
		},
	}.run(ctx, services)
}

// refuseOthers checks who owns each instance before any service is changed, to catch a wrong or
// missing --env. In a workspace without environments, each service's own check is enough.
func (f Fleet) refuseOthers(ctx context.Context, services Services) error {
	if len(f.Workspace.Environments) == 0 {
		return nil
	}
	return fanout.All(len(services), f.Parallel, func(i int) error {
		return services[i].fault(f.deployerFor(services[i]).RefuseOthers(ctx, services[i].Taskserv.Instance()))
	})
}

// Status examines every service. It returns those that it could, and the faults of the rest.
func (f Fleet) Status(ctx context.Context, services Services) ([]*deploy.Status, error) {
	statuses := make([]*deploy.Status, len(services))
	err := fanout.All(len(services), f.Parallel, func(i int) error {
		service := services[i]
		status, err := f.deployerFor(service).Status(ctx, service.Taskserv.Instance())
		if err != nil {
			return service.fault(err)
		}
		if status.Installed && f.hasEdits(ctx, service, status.Inputs) {
			status.Notes = append(status.Notes, "its values or files are not those of this revision; `planrun up --dry-run` shows what would change")
		}
		statuses[i] = status
		return nil
	})
	return slices.DeleteFunc(statuses, func(status *deploy.Status) bool { return status == nil }), err
}

// hasEdits reports whether a service is known to differ from what was deployed. Without all of its inputs and secrets, nothing is known.
func (f Fleet) hasEdits(ctx context.Context, service *Service, deployed string) bool {
	if service.External || service.Unset != nil {
		return false
	}
	b := service.Taskserv.Bundle(ctx, f.Deployer.Actions)
	return len(b.Placeholders) == 0 && b.Inputs != deployed
}
