package planrun

import (
	"context"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/secret"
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
