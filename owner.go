package planrun

import (
	"context"
	"fmt"
	"strings"

	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/state"
)

// A Deletion is what a run is about to remove from a protected environment.
type Deletion struct {
	// Environment is the environment's name.
	Environment string
	Services    []string
}

func (d Deletion) String() string {
	return fmt.Sprintf("This deletes %s from the protected environment %s.", strings.Join(d.Services, ", "), d.Environment)
}

// confirm asks before a run deletes services of a protected environment.
func (o Options) confirm(ctx context.Context, owner *state.Owner, services ...string) error {
	switch {
	case owner == nil || !owner.Protected || o.DryRun || o.ReadOnly || len(services) == 0:
		return nil
	case o.Confirm == nil:
		return fmt.Errorf("the environment %s is protected, so deleting from it needs Options.Confirm", owner.EnvironmentName)
	}
	return o.Confirm(ctx, Deletion{Environment: owner.EnvironmentName, Services: services})
}

// writer is [Cluster.deployer] for a run that changes the instance, on behalf of the options' workspace.
func (c *Cluster) writer(ctx context.Context, instance Instance, options Options) (deploy.Deployer, error) {
	w := options.Workspace
	if w == nil {
		return c.deployer(ctx, instance, options)
	}
	name := w.identified[instance]
	if service := w.space.Service(name); service != nil && service.External {
		return deploy.Deployer{}, &InputError{Err: service.RequireOwn()}
	}
	d, err := c.deployer(ctx, instance, options)
	d.Owner = w.space.Owner(name)
	return d, err
}
