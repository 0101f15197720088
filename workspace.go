package planrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/checkout"
	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/workspace"
)

// A Workspace is a planrun.ncl, seen from one of its environments. It is not safe for concurrent use.
type Workspace struct {
	loader *load.Loader
	space  *workspace.Workspace
	// identified holds the service of each instance that has been looked up.
	identified map[Instance]string
}

// LoadWorkspace reads the planrun.ncl of a folder, or of its nearest parent that has one.
// Its services are evaluated when they are needed.
func LoadWorkspace(ctx context.Context, options LoadOptions) (*Workspace, error) {
	loader := options.loader()
	space, err := loader.Workspace(ctx)
	if err == nil {
		err = space.RequireTarget()
	}
	if err != nil {
		return nil, inputError(loader.Mask, err)
	}
	return &Workspace{loader: loader, space: space, identified: map[Instance]string{}}, nil
}

// Load is [Load] for one of the workspace's services.
func (w *Workspace) Load(ctx context.Context, service string) (*Service, error) {
	loaded, err := loadService(ctx, w.loader, "@"+service)
	if err == nil {
		w.identified[loaded.Instance()] = service
	}
	return loaded, err
}

// Identify is [Identify] for one of the workspace's services.
func (w *Workspace) Identify(ctx context.Context, service string) (Instance, error) {
	instance, err := identify(ctx, w.loader, "@"+service)
	if err == nil {
		w.identified[instance] = service
	}
	return instance, err
}

// Connect is [Connect] for the environment's cluster, unless the options name another.
func (w *Workspace) Connect(ctx context.Context, options ClusterOptions) (*Cluster, error) {
	if pinned := w.space.Environment.ClusterID; pinned != "" && options.ID != "" && options.ID != pinned {
		return nil, &InputError{Err: fmt.Errorf("the environment %s pins the cluster %s, but --cluster-id is %s", w.loader.Env, pinned, options.ID)}
	}
	options.ID, options.Context = cmp.Or(options.ID, w.space.Environment.ClusterID), cmp.Or(options.Context, w.space.Environment.Context)
	if w.space.Environment.Cluster == "" || options.Kubeconfig != "" || options.Config != nil {
		return Connect(ctx, options)
	}

	evaluator, _ := w.loader.Evaluator() // it has read the workspace
	machines, err := cluster.Open(ctx, evaluator, w.space.Environment.Cluster, cluster.Options{SSH: options.SSH.internal(), Timeout: options.Timeout})
	if err != nil {
		return nil, inputError(w.loader.Mask, err)
	}
	c := &Cluster{options: options, file: w.space.Environment.Cluster, closers: []func(){machines.Close}}
	var remove func()
	if c.options.Kubeconfig, remove, err = machines.TemporaryKubeconfig(ctx); err == nil {
		c.closers = append(c.closers, remove)
		err = c.dial(ctx)
	}
	if err != nil {
		c.Close()
		return nil, w.loader.Mask.Error(err)
	}
	return c, nil
}

// Up brings the named services, or all, to their declared state, each after those
// that it requires. It runs init where a service is not installed, update where its
// inputs have changed or it has drifted, and otherwise nothing.
func Up(ctx context.Context, cluster *Cluster, w *Workspace, options Options, services ...string) ([]Result, error) {
	fleet := w.fleet(options)
	if err := w.space.RefuseDisabled(services...); err != nil {
		return nil, inputError(w.loader.Mask, err)
	}
	named, err := w.named(ctx, services)
	chosen := named.WithRequirements()
	if err == nil {
		err = fleet.Render(ctx, chosen, bundle.Update, bundle.Init)
	}
	if err == nil {
		err = chosen.RefuseOverlap()
	}
	if err := w.bind(ctx, cluster, &fleet, err); err != nil {
		return nil, err
	}
	if err := fleet.RenderCharts(ctx, chosen); err != nil {
		return nil, inputError(w.loader.Mask, err)
	}
	if !options.Init {
		named = nil
	}
	return fleet.Up(ctx, chosen, named)
}

// Down deletes the named services, or all, each after those that require it. A name may be that of
// an [Orphan], which is deleted by the plan that was stored with its latest successful revision.
func Down(ctx context.Context, cluster *Cluster, w *Workspace, options Options, services ...string) ([]Result, error) {
	fleet := w.fleet(options)
	all, removal, err := w.removal(ctx, cluster, &fleet, services, func(chosen workspace.Services) error {
		if options.NoPlan && (len(chosen) > 0 || len(services) == 0) {
			return errors.New("--no-plan is only for instances that planrun.ncl no longer has, and they must be named")
		}
		complete := slices.DeleteFunc(slices.Clone(chosen), func(service *workspace.Service) bool { return service.Unset != nil })
		return fleet.Render(ctx, complete, bundle.Delete)
	})
	if err == nil {
		err = options.confirm(ctx, w.space.Owner(""), removal.Names()...)
	}
	if err != nil {
		return nil, err
	}
	defer fleet.ReportOrphans(removal.Spared)
	return fleet.Down(ctx, all, removal)
}

// WorkspaceStatus is [Status] for every service. It returns those that it could
// examine, beside the errors of the rest.
func WorkspaceStatus(ctx context.Context, cluster *Cluster, w *Workspace, options Options) ([]*InstanceStatus, error) {
	fleet := w.fleet(options)
	services, err := w.loader.Services(ctx)
	if err := w.bind(ctx, cluster, &fleet, err); err != nil {
		return nil, err
	}
	return fleet.Status(ctx, services)
}

func (w *Workspace) fleet(options Options) workspace.Fleet {
	return workspace.Fleet{
		Workspace: w.space, Deployer: options.deployer(w.loader.Mask, w.loader.ActionsFor),
		Parallel: options.parallel(),
	}
}

func (o Options) parallel() int { return cmp.Or(max(o.Parallel, 0), workspace.DefaultParallel) }

func (w *Workspace) named(ctx context.Context, names []string) (workspace.Services, error) {
	all, err := w.loader.Services(ctx)
	if err != nil {
		return nil, err
	}
	return all.LinkTenants(ctx).Named(names)
}

// bind points a fleet at the cluster, unless the user's files have a fault, which is reported first.
// It pings the server, so that one that is down fails the run once, not once for each service.
func (w *Workspace) bind(ctx context.Context, cluster *Cluster, fleet *workspace.Fleet, fault error) error {
	if fault != nil {
		return inputError(w.loader.Mask, fault)
	}
	if err := cluster.bind(ctx, &fleet.Deployer, w.space.Environment.ClusterID); err != nil {
		return err
	}
	fleet.Deployer.Checkout = checkout.Of(ctx, filepath.Dir(w.space.Path))
	return cluster.ping(ctx)
}
