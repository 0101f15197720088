package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/private"
)

// Kubeconfig returns an administrator's kubeconfig, after testing it. If the cluster
// is reached through a tunnel, it works until [Cluster.Close]. One reachable server is
// enough, whatever the state of the other machines.
func (c *Cluster) Kubeconfig(ctx context.Context) ([]byte, error) {
	s, err := c.loadState()
	if err != nil {
		return nil, err
	}
	s.Machines = slices.DeleteFunc(s.Machines, func(r record) bool { return r.Pool != topology.ControlPlane })
	// The servers on record come first, so that a host that is off costs no time.
	c.server = ""
	for _, list := range []lister{c.provider.Find, c.provider.List} {
		if c.server == "" {
			_, listErr := c.observeProvider(ctx, s, list)
			err = errors.Join(listErr, c.findServer(ctx, s))
		}
	}
	err = errors.Join(err, c.unreachableHostsError("a server"))
	switch {
	case c.server != "":
		return c.export(ctx, c.server)
	case err != nil && len(s.Machines) == 0:
		return nil, err
	case !s.Initialized && len(s.Machines) == 0:
		return nil, c.noClusterError()
	}
	return nil, errors.Join(c.apiDownError(), err)
}

// TemporaryKubeconfig writes the cluster's kubeconfig to a private file, for as long as a command needs it.
func (c *Cluster) TemporaryKubeconfig(ctx context.Context) (path string, remove func(), err error) {
	content, err := c.Kubeconfig(ctx)
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp("", "planrun-")
	if err != nil {
		return "", nil, err
	}
	path, remove = filepath.Join(dir, "kubeconfig"), func() { _ = os.RemoveAll(dir) }
	if err := private.Write(path, content); err != nil {
		remove()
		return "", nil, err
	}
	return path, remove, nil
}

// Tunnelled reports whether the API server is reached through SSH.
func (c *Cluster) Tunnelled() bool { return c.declaration.Tunnel }

func (c *Cluster) export(ctx context.Context, server string) ([]byte, error) {
	conn, err := c.apiConnection(ctx, server)
	if err != nil {
		return nil, err
	}
	address := cmp.Or(c.declaration.Endpoint, c.store.machine(server).Instance.PublicAddress)
	config := conn.kubeconfig(c.Name, address, address)
	client, err := connect(config)
	if err != nil {
		return nil, err
	}
	if err := pingAPI(ctx, client, server); err != nil {
		return nil, fmt.Errorf("the cluster is up, but a kubeconfig for %s does not work: %w", address, err)
	}
	return clientcmd.Write(*config)
}

// saveKubeconfig returns the path of the file, or "" with a tunnel, whose address is temporary.
func (c *Cluster) saveKubeconfig(ctx context.Context) (string, error) {
	content, err := c.export(ctx, c.firstServer())
	if err != nil || c.Tunnelled() {
		return "", err
	}
	path := c.store.path("kubeconfig")
	return path, private.Write(path, content)
}

// liveServer is the server that last answered or, if that one is leaving or gone, another.
func (c *Cluster) liveServer() string {
	if c.store.machine(c.server).Phase == topology.Running {
		return c.server
	}
	return c.firstServer()
}

// firstServer is the oldest one that is not known to be down, so that a kubeconfig seldom changes.
func (c *Cluster) firstServer() string {
	for _, r := range c.store.state.usableServers() {
		if _, failed := c.startErrors.Load(r.Name); r.Phase == topology.Running && !failed {
			return r.Name
		}
	}
	return c.server
}
