package planrun

import (
	"context"
	"errors"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/workspace"
)

// Purge follows a delete, and removes what that kept: objects, claims and their volumes, keys, the instance's
// state, and its namespace if planrun made that and nothing else is in it. Protected claims need [Unprotect] first.
func Purge(ctx context.Context, cluster *Cluster, instance Instance, options Options) (Result, error) {
	d, err := cluster.writer(ctx, instance, options)
	if err == nil {
		err = options.confirm(ctx, d.Owner, instance.String())
	}
	if err != nil {
		return Result{}, err
	}
	return d.Purge(ctx, bundle.Instance(instance))
}

// PurgeWorkspace follows [Down], and is [Purge] for the same names. It refuses if one of those is still installed.
func PurgeWorkspace(ctx context.Context, cluster *Cluster, w *Workspace, options Options, services ...string) ([]Result, error) {
	fleet := w.fleet(options)
	_, removal, err := w.removal(ctx, cluster, &fleet, services, nil)
	if err == nil {
		err = options.confirm(ctx, w.space.Owner(""), removal.Names()...)
	}
	if err != nil {
		return nil, err
	}
	return fleet.Purge(ctx, removal)
}

// removal connects a fleet, and finds the services and the orphans that the names mean. prepare is offline work on the services.
func (w *Workspace) removal(ctx context.Context, cluster *Cluster, fleet *workspace.Fleet, names []string, prepare func(workspace.Services) error) (all workspace.Services, _ workspace.Removal, err error) {
	var chosen workspace.Services
	var others []string
	if all, err = w.loader.Services(ctx); err == nil {
		chosen, others, err = all.LinkTenants(ctx).Choose(names)
	}
	if err == nil && prepare != nil {
		err = prepare(chosen)
	}
	if err = w.bind(ctx, cluster, fleet, err); errors.Is(err, ErrNoCluster) && len(others) > 0 {
		_, unknown := w.space.Named(others[0])
		err = inputError(w.loader.Mask, unknown)
	}
	if err != nil {
		return nil, workspace.Removal{}, err
	}
	removal, err := fleet.Removal(ctx, chosen, others, len(names) == 0)
	return all, removal, w.loader.Mask.Error(err)
}
