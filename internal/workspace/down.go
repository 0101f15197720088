package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/deploy/revision"
	"github.com/planrun/planrun/internal/text"
)

// Down deletes a removal's orphans, and then its services, each after those that require it.
func (f Fleet) Down(ctx context.Context, all Services, removal Removal) ([]deploy.Result, error) {
	chosen := removal.Services
	f.server = chart.NewServer(ctx, f.Deployer.Client)
	direct := map[*Service]Services{}
	for _, service := range all.Own() {
		for _, required := range service.Requires {
			direct[required] = append(direct[required], service)
		}
	}
	// Through a service that is not chosen, the order passes on to its dependants.
	dependants, checked := map[*Service]Services{}, map[*Service]bool{}
	for _, service := range chosen {
		dependants[service] = slices.Clone(direct[service])
		for i := 0; i < len(dependants[service]); i++ {
			dependant := dependants[service][i]
			if slices.Contains(chosen, dependant) {
				continue
			}
			if !checked[dependant] {
				if err := f.refuseIfDependantStays(ctx, dependant, service); err != nil {
					return nil, err
				}
			}
			checked[dependant], dependants[service] = true, dependants[service].with(direct[dependant]...)
		}
	}
	first, pendingOrphan, err := f.downOrphans(ctx, removal.Orphans)
	if err != nil {
		return first, err
	}
	results, err := schedule{
		report: f.Deployer.Report, operation: bundle.Delete, parallel: f.Parallel,
		before: func(service *Service) Services { return dependants[service] },
		work: func(service *Service, pending string) (deploy.Result, error) {
			return f.uninstall(ctx, service, cmp.Or(pending, pendingOrphan))
		},
	}.run(ctx, chosen)
	return append(first, results...), err
}

func (f Fleet) refuseIfDependantStays(ctx context.Context, dependant, required *Service) error {
	present, err := f.deployerFor(dependant).IsPresent(ctx, dependant.Taskserv.Instance())
	if present {
		return fmt.Errorf("%s is installed and requires %s; to delete both, name both", dependant.Name, required.Name)
	}
	return dependant.fault(err)
}

// downOrphans stops at the first failure, as nothing says what the orphans require.
func (f Fleet) downOrphans(ctx context.Context, orphans []Orphan) (results []deploy.Result, pending string, err error) {
	for _, orphan := range orphans {
		d := f.deployerForOrphan(orphan)
		result, err := d.UninstallStored(ctx, orphan.Instance(), pending)
		results = append(results, result)
		if errors.Is(err, revision.ErrNoDelete) {
			where := "put its service back in " + FileName + ", enabled and as it was"
			if orphan.Commit != "" {
				where += " in commit " + text.ShellWord(orphan.Commit[:min(len(orphan.Commit), 12)])
			}
			err = fmt.Errorf("%w\nto run that plan, %s, and run %s\nto remove its objects without it, run %s",
				err, where, f.command("down", d.Service), f.command("down", orphan.Instance().String(), "--no-plan"))
		}
		if err != nil {
			return results, "", ServiceErrors{d.Service: err}
		}
		if result.Differs {
			pending = d.Service
		}
	}
	return results, pending, nil
}

// uninstall uses the stored plan for a service that lacks an input, such as the tag of its image.
func (f Fleet) uninstall(ctx context.Context, service *Service, pending string) (deploy.Result, error) {
	if service.Unset == nil {
		return f.runnerFor(service).Uninstall(ctx, service.Bundle, pending)
	}
	result, err := f.deployerFor(service).UninstallStored(ctx, service.Taskserv.Instance(), pending)
	if errors.Is(err, revision.ErrNoDelete) {
		err = errors.Join(service.Unset, err)
	}
	return result, err
}
