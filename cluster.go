package planrun

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
)

// ClusterOptions say how to reach a cluster. The zero value means the user's current context.
type ClusterOptions struct {
	// Kubeconfig is read in place of $KUBECONFIG or ~/.kube/config, and Context is used in place of its current one.
	Kubeconfig, Context string
	// Config, if set, is used in place of any kubeconfig.
	Config *rest.Config
	// ID, if set, refuses any cluster whose kube-system namespace has another UID.
	ID string
	// Timeout bounds the first contact. The default is 5 minutes.
	Timeout time.Duration
	// SSH is for [Workspace.Connect], if planrun built the environment's cluster.
	SSH SSHOptions
}

// A Cluster is a connection to Kubernetes. It is safe for concurrent use.
type Cluster struct {
	client  *kube.Client
	options ClusterOptions
	// file declares the cluster, if the kubeconfig is a temporary one made from that.
	file     string
	answered atomic.Bool
	closers  []func()
}

// Connect finds a cluster. It does not wait for the server: the connection opens
// in the background, while a taskserv loads. ctx bounds only that first contact.
func Connect(ctx context.Context, options ClusterOptions) (*Cluster, error) {
	c := &Cluster{options: options}
	if err := c.dial(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Cluster) dial(ctx context.Context) (err error) {
	if c.options.Config != nil {
		c.client, err = kube.New(c.options.Config)
	} else {
		c.client, err = kube.Connect(c.options.Kubeconfig, c.options.Context)
	}
	if err != nil {
		return &InputError{Err: err}
	}
	go c.ping(ctx) //nolint:errcheck // it only opens the connection; a run meets any fault itself
	return nil
}

// ping returns what keeps the server from answering.
func (c *Cluster) ping(ctx context.Context) error {
	if c.answered.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.options.Timeout, engine.DefaultTimeout))
	defer cancel()
	// A gateway may serve the APIs and not the version.
	if _, err := c.client.Version(ctx); err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("%s: %w", c, err)
	}
	c.answered.Store(true)
	return nil
}

// String names the cluster for people.
func (c *Cluster) String() string { return c.client.Target }

// Close ends the tunnel and removes the kubeconfig that [Workspace.Connect] may have needed.
func (c *Cluster) Close() {
	for _, end := range c.closers {
		end()
	}
}

// deployer returns one for an instance whose taskserv is not loaded.
func (c *Cluster) deployer(ctx context.Context, instance Instance, options Options) (deploy.Deployer, error) {
	d := options.deployer(&secret.Mask{}, actions.For)
	if !taskserv.ValidName(instance.Namespace) || !taskserv.ValidName(instance.Name) {
		return d, &InputError{Err: fmt.Errorf("%q is not the NAMESPACE/NAME of an instance", instance)}
	}
	return d, c.bind(ctx, &d, "")
}

// bind points a deployer at the cluster, if that is the one which the options and the environment pin.
func (c *Cluster) bind(ctx context.Context, d *deploy.Deployer, pinned string) error {
	if c == nil {
		return &InputError{Err: ErrNoCluster}
	}
	d.Client, d.WithClusterFlags = c.client, c.withClusterFlags
	if d.ReadOnly {
		var err error
		if d.Client, err = c.client.ReadOnly(); err != nil {
			return err
		}
		if d.Report != nil {
			d.Report(engine.Event{Time: time.Now(), Type: engine.EventWarning, Message: deploy.ReadOnlyLimits})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	if err := c.client.CheckID(ctx, c.options.ID); err != nil || pinned == c.options.ID {
		return err
	}
	return c.client.CheckID(ctx, pinned)
}

// withClusterFlags makes a planrun or kubectl command that a message suggests reach this cluster.
func (c *Cluster) withClusterFlags(command string) string {
	if c.file != "" {
		return "planrun cluster kubeconfig --file " + text.ShellWord(c.file) + " -- " + command
	}
	if c.options.Kubeconfig != "" {
		command += " --kubeconfig " + text.ShellWord(c.options.Kubeconfig)
	}
	if c.options.Context != "" {
		command += " --context " + text.ShellWord(c.options.Context)
	}
	return command
}
