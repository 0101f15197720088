package planrun

import (
	"context"
	"slices"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/workspace"
)

// A Listing sums up the instance of a Namespace and Name: its Revision and when that was Updated, its Source, Version and
// Commit, and the Workspace, Environment and Service that it belongs to. Its State is "deployed", "running", "failed",
// "interrupted", "deleted" or "unreadable". As JSON, it is what `planrun ls -o json` prints.
type Listing = deploy.Listing

// The states of a [Listing] that are not those of a run.
const (
	StateDeployed = deploy.Deployed
	// StateDeleted means that only what a delete keeps is left.
	StateDeleted = deploy.Deleted
	// StateUnreadable means that the record is damaged or of a newer format, as the Message says.
	StateUnreadable = deploy.Unreadable
)

// List returns the instances of a namespace, or of all if it is empty. It reads only their records.
func List(ctx context.Context, cluster *Cluster, namespace string, options Options) ([]Listing, error) {
	d := options.deployer(&secret.Mask{}, actions.For)
	if err := cluster.bind(ctx, &d, ""); err != nil {
		return nil, err
	}
	return d.List(ctx, namespace)
}

// Namespace returns the namespace of the kubeconfig's context, which is "default" if that names none.
func (c *Cluster) Namespace() string {
	if c == nil || c.client.Namespace == "" {
		return "default"
	}
	return c.client.Namespace
}

// An Orphan is a [Listing] of an instance that belongs to a workspace and environment, and that planrun.ncl no longer has.
// Its Reason is "removed", "disabled" or "moved", and its Advice says how to remove it. Unless it is Certain,
// it may be that of another workspace with no name. [Down] takes its Service, or its NAMESPACE/NAME.
type Orphan = workspace.Orphan

// Locate is [Workspace.Identify], but also knows the name of an [Orphan], even one that has been deleted.
func (w *Workspace) Locate(ctx context.Context, cluster *Cluster, name string, options Options) (Instance, error) {
	if w.space.Service(name) != nil || w.loader.HasValues() {
		return w.Identify(ctx, name)
	}
	fleet := w.fleet(options)
	_, removal, err := w.removal(ctx, cluster, &fleet, []string{name}, nil)
	if err != nil {
		return Instance{}, err
	}
	instance := Instance(removal.Orphans[0].Instance())
	w.identified[instance] = removal.Orphans[0].Service
	return instance, nil
}

// Orphans returns those of a workspace's orphans that are installed. [Up] and [Down] report them as events.
func Orphans(ctx context.Context, cluster *Cluster, w *Workspace, options Options) ([]Orphan, error) {
	fleet := w.fleet(options)
	var err error
	if slices.ContainsFunc(w.space.Services, func(service *workspace.Service) bool { return service.Taskserv == nil }) {
		_, err = w.loader.Services(ctx)
	}
	if err := w.bind(ctx, cluster, &fleet, err); err != nil {
		return nil, err
	}
	orphans, err := fleet.Orphans(ctx)
	return workspace.Installed(orphans), err
}
