package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/deploy/revision"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/text"
)

// A Removal is what down or purge acts on.
type Removal struct {
	Services Services
	Orphans  []Orphan
	// Spared are the other orphans.
	Spared []Orphan
}

// Names lists the services, and those that the orphans were.
func (r Removal) Names() []string {
	names := r.Services.Names()
	for _, orphan := range r.Orphans {
		names = append(names, cmp.Or(orphan.Service, orphan.Name))
	}
	return names
}

// Choose sorts the names of a removal into services and others. No names mean all services.
func (s Services) Choose(names []string) (chosen Services, others []string, err error) {
	known := s.Names()
	for _, service := range s {
		if len(names) == 0 && !service.External || slices.Contains(names, service.Name) {
			chosen = append(chosen, service)
		}
	}
	others = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(known, name) })
	return chosen, others, chosen.Each((*Service).RequireOwn)
}

// Removal adds to the chosen services the orphans that are named. The whole of an
// environment with an id of its own, as a preview is, takes in all of them. That needs a workspace with
// a name, as two repositories may well have previews of one id in one namespace.
func (f Fleet) Removal(ctx context.Context, chosen Services, others []string, whole bool) (Removal, error) {
	orphans, err := f.Orphans(ctx)
	if err != nil {
		return Removal{}, err
	}
	var named []Orphan
	for _, name := range others {
		found := matching(orphans, name)
		if installed := Installed(found); len(installed) == 1 {
			found = installed
		}
		switch len(found) {
		case 0:
			return Removal{}, &deploy.InputError{Err: f.unknown(ctx, name)}
		case 1:
			named = append(named, found[0])
		default:
			return Removal{}, &deploy.InputError{Err: fmt.Errorf("%s may mean %s or %s; name one so", name, found[0].Instance(), found[1].Instance())}
		}
	}
	removal, owner := Removal{Services: chosen}, f.Workspace.Owner("")
	for _, orphan := range orphans {
		if slices.Contains(named, orphan) || whole && owner.Workspace != state.DefaultWorkspace && owner.Environment != owner.EnvironmentName {
			removal.Orphans = append(removal.Orphans, orphan)
		} else {
			removal.Spared = append(removal.Spared, orphan)
		}
	}
	// The newest go first, as a service is installed after those that it requires.
	slices.SortStableFunc(removal.Orphans, func(a, b Orphan) int { return b.FirstRun.Compare(a.FirstRun) })
	return removal, nil
}

// unknown also looks for an instance of that name which has no record of whose it is.
func (f Fleet) unknown(ctx context.Context, name string) error {
	_, err := f.Workspace.Named(name)
	listings, _ := f.Deployer.List(ctx, "") // it is only for a hint
	for _, l := range listings {
		if l.Workspace == "" && l.State != deploy.Deleted && (l.Name == name || l.Instance().String() == name) {
			byHand := f.Deployer.WithClusterFlags(fmt.Sprintf("planrun delete TASKSERV -n %s --set name=%s", l.Namespace, l.Name))
			return fmt.Errorf("%w\n%s is installed, but has no record of a workspace, as when an older planrun installed it. "+
				"To delete it, put its service back in %s and run this again, or run `%s` with its values", err, l.Instance(), FileName, byHand)
		}
	}
	return err
}

func (f Fleet) deployerOf(orphan Orphan) deploy.Deployer {
	d := f.Deployer
	d.Service, d.Mask, d.Owner = cmp.Or(orphan.Service, orphan.Name), d.Mask.Child(nil), f.Workspace.Owner(orphan.Service)
	d.OnService = f.onService(d.Service)
	return d
}

// onService is nil unless the environment is protected, and so refuses a command that names only the instance.
func (f Fleet) onService(name string) func(string, ...string) string {
	if !f.Workspace.Environment.Protected {
		return nil
	}
	return func(command string, args ...string) string {
		return f.command(append([]string{command, "@" + name}, args...)...)
	}
}

// downOrphans stops at the first failure, as nothing says what the orphans require.
func (f Fleet) downOrphans(ctx context.Context, orphans []Orphan) (results []deploy.Result, pending string, err error) {
	for _, orphan := range orphans {
		d := f.deployerOf(orphan)
		result, err := d.UninstallStored(ctx, orphan.Instance(), pending)
		if results = append(results, result); errors.Is(err, revision.ErrNoDelete) {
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

// uninstall makes do with the stored plan for a service that lacks an input, such as the tag of its image.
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

// Purge removes what delete has kept of each instance. They take turns, so that the last in a namespace knows that it is.
// All get a silent dry run first, so that a refusal of one comes before another has lost anything.
func (f Fleet) Purge(ctx context.Context, removal Removal) ([]deploy.Result, error) {
	var deployers []deploy.Deployer
	var listings []deploy.Listing
	for _, orphan := range removal.Orphans {
		deployers, listings = append(deployers, f.deployerOf(orphan)), append(listings, orphan.Listing)
	}
	for _, service := range slices.Backward(removal.Services) {
		listing, err := f.Deployer.Lookup(ctx, service.Taskserv.Instance())
		if err != nil {
			return nil, service.fault(err)
		}
		deployers, listings = append(deployers, f.deployerFor(service)), append(listings, listing)
	}
	for i, l := range listings {
		owner := deployers[i].Owner
		if l.State != deploy.Deleted && l.State != deploy.Unreadable && (l.Workspace == "" || l.Workspace == owner.Workspace && l.Environment == owner.Environment) {
			return nil, fmt.Errorf("nothing was purged: %s is still installed; run %s first", l.Instance(), f.command("down", downName(removal, l, owner.Service)))
		}
	}
	if len(deployers) > 1 && !f.Deployer.DryRun && !f.Deployer.NoPreflight {
		rehearsers := slices.Clone(deployers)
		for i := range rehearsers {
			rehearsers[i].DryRun, rehearsers[i].Report = true, nil
		}
		if _, err := purgeEach(ctx, rehearsers, listings); err != nil {
			return nil, fmt.Errorf("nothing was purged: %w", err)
		}
	}
	return purgeEach(ctx, deployers, listings)
}

func purgeEach(ctx context.Context, deployers []deploy.Deployer, listings []deploy.Listing) (results []deploy.Result, err error) {
	failures := ServiceErrors{}
	var previewed []bundle.Instance
	for i, d := range deployers {
		d.PurgedFirst = previewed
		result, err := d.Purge(ctx, listings[i].Instance())
		if results = append(results, result); result.Status == engine.Interrupted {
			return results, err
		} else if err != nil {
			failures[d.Service] = err
		} else if d.DryRun && result.Differs {
			previewed = append(previewed, listings[i].Instance())
		}
	}
	if len(failures) > 0 {
		return results, failures
	}
	return results, nil
}

func downName(removal Removal, l deploy.Listing, service string) string {
	if slices.ContainsFunc(removal.Orphans, func(o Orphan) bool { return o.Listing == l }) {
		return l.Instance().String()
	}
	return service
}
