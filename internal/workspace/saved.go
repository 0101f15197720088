package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/planfile"
	"github.com/planrun/planrun/internal/taskserv"
)

// saver adds a service's place in the order to its part of a plan. It is nil unless one is being saved.
func (f Fleet) saver(service *Service) func(*planfile.Part) {
	if f.Deployer.Save == nil {
		return nil
	}
	return func(part *planfile.Part) {
		part.Requires = service.Requires.Names()
		f.Deployer.Save(part)
	}
}

// warnOfEarlyLookups warns that a saved plan, unlike up, does not render a chart again after its requirements have run.
func (f Fleet) warnOfEarlyLookups(service *Service, pending string) {
	if f.Deployer.Save != nil && pending != "" && service.Taskserv.LooksUp() {
		schedule{report: f.Deployer.Report, operation: deploy.Up}.announce(service, engine.Event{
			Type: engine.EventWarning, Message: "its chart looks up objects, and the plan holds what it finds now, before " + pending + " has changed",
		})
	}
}

// Apply carries out a saved plan, once it has found that no part of it is stale. It needs no workspace.
func (f Fleet) Apply(ctx context.Context, plan *planfile.Plan) ([]deploy.Result, error) {
	services, runs, byName := make(Services, len(plan.Parts)), map[*Service]*deploy.SavedRun{}, map[string]*Service{}
	for i, part := range plan.Parts {
		service := &Service{Name: part.Service, Taskserv: &taskserv.Taskserv{Name: part.Name, Namespace: part.Namespace}}
		for _, name := range part.Requires {
			service.Requires = append(service.Requires, byName[name])
		}
		run, err := f.Deployer.Open(plan, part)
		if err != nil {
			return nil, &deploy.InputError{Err: service.faultInPlan(err)}
		}
		services[i], runs[service], byName[service.Name] = service, run, service
	}
	if err := f.verify(ctx, services, runs); err != nil {
		return nil, err
	}
	if lone := byName[""]; lone != nil {
		result, err := runs[lone].Run(ctx)
		return []deploy.Result{result}, err
	}
	return schedule{
		report: f.Deployer.Report, operation: deploy.Up, parallel: f.Parallel,
		before: func(service *Service) Services { return service.Requires },
		work:   func(service *Service, _ string) (deploy.Result, error) { return runs[service].Run(ctx) },
	}.run(ctx, services)
}

// verify returns one error that lists what has changed, in any service, since the plan was saved.
func (f Fleet) verify(ctx context.Context, services Services, runs map[*Service]*deploy.SavedRun) error {
	moved := make([][]string, len(services))
	err := fanout.All(len(services), f.Parallel, func(i int) error {
		err := runs[services[i]].Verify(ctx)
		stale, isStale := errors.AsType[*deploy.StaleError](err)
		if !isStale {
			return services[i].faultInPlan(err)
		}
		for _, line := range stale.Moved {
			if services[i].Name != "" {
				line = services[i].Name + ": " + line
			}
			moved[i] = append(moved[i], line)
		}
		return nil
	})
	if all := slices.Concat(moved...); len(all) > 0 {
		return errors.Join(&deploy.StaleError{Moved: all}, err)
	}
	return err
}

// faultInPlan names no service for the plan of one operation, which has none.
func (s *Service) faultInPlan(err error) error {
	if s.Name == "" {
		return err
	}
	return s.fault(err)
}
