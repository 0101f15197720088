package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/state"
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

// Removal adds the named orphans to the chosen services. Removing a whole environment that sets
// an id, such as a preview, removes all of its orphans too, but only if the workspace has a name:
// two unnamed repositories may use the same id in one namespace.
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

// unknown is the error for a name that matches nothing. It points out an instance of that name that records no owner.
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
