// Package cluster reconciles machines with a cluster's Nickel file.
//
// It observes the provider, the hosts and the Nodes, has package topology plan
// the steps, and runs each as a plan of the engine: the operations of the
// distribution, which is a taskserv, between actions on the machine's Node.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/backup"
	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/taskserv"
)

// Options are the user's choices for a run.
type Options struct {
	SSH ssh.Options
	// Timeout bounds each step that has none of its own.
	Timeout time.Duration
	// Lease overrides the duration of the cluster's Lease.
	Lease time.Duration
	// DestroyVolumes allows removing a machine that holds a protected volume.
	DestroyVolumes bool
	// Report, if set, receives the events, one at a time, with secrets masked.
	Report func(engine.Event)
}

// A lister is a provider's List or Find.
type lister func(context.Context, []provider.Instance) ([]provider.Instance, error)

// A Cluster is a validated declaration, with the connections and state to act on it.
type Cluster struct {
	// Name is the declared name.
	Name string

	file, dir    string
	declaration  *declaration
	declared     topology.Declared
	options      Options
	loader       taskserv.Loader
	distribution *taskserv.Folder
	hosts        *ssh.Pool
	provider     provider.Provider
	store        *store
	lease        lease
	sources      map[string]string // digests, by local file
	configs      map[string]string // what checkOperations returned, by the digest of its inputs

	// serverOperations names the distribution's operations for a server.
	serverOperations []string
	// backupPath is where the user wants this run's backup, and saved is where it went.
	backupPath string
	saved      Saved
	// restoring is the backup that this run restores.
	restoring *backup.File

	// server is the machine whose API server answered at the last observation. If none
	// did, apiErr says why.
	server string
	apiErr error
	// free holds the static hosts that had no known machine at the last observation, by name.
	free map[string]provider.Instance
	// warned holds the warnings that have been given.
	warned sync.Map
	// startErrors holds the error of each machine whose Optional step has failed.
	startErrors sync.Map

	mu          sync.Mutex
	connections map[string]*apiConnection // by machine
	reportMu    sync.Mutex
}

// Open reads a cluster's file, and checks it and every operation that it could
// lead to. It contacts nothing, so each of its errors is bad input.
func Open(ctx context.Context, loader taskserv.Loader, file string, options Options) (*Cluster, error) {
	d, err := readDeclaration(ctx, loader.Nickel, file)
	if err != nil {
		return nil, err
	}
	options.SSH.Mask = loader.Mask
	c := &Cluster{
		Name: d.Name, file: file, declaration: d, options: options, loader: loader,
		hosts: ssh.NewPool(options.SSH), sources: map[string]string{}, configs: map[string]string{}, connections: map[string]*apiConnection{},
	}
	if c.dir, err = filepath.Abs(filepath.Dir(file)); err != nil {
		return nil, err
	}
	c.store = &store{dir: filepath.Join(filepath.Dir(file), ".planrun", d.Name)}
	if c.distribution, err = taskserv.Locate(c.dir, d.Class.Distribution); err != nil {
		return nil, fmt.Errorf("%s: class.distribution: %w", file, err)
	}
	if c.provider, err = c.openProvider(); err != nil {
		return nil, fmt.Errorf("%s: class.infrastructure: %w", file, err)
	}
	if c.declared, err = c.desiredTopology(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Cluster) probeTimeout() time.Duration {
	return min(cmp.Or(c.options.Timeout, engine.DefaultTimeout), 2*time.Minute)
}

// Close ends the connections and tunnels.
func (c *Cluster) Close() {
	c.closeConnections()
	c.hosts.Close()
}

// emit reports an event of the cluster, or of the machine that it names.
func (c *Cluster) emit(event engine.Event) {
	if c.options.Report == nil {
		return
	}
	c.reportMu.Lock()
	defer c.reportMu.Unlock()
	event.Time, event.Service, event.Message = time.Now(), event.Name, c.loader.Mask.Text(event.Message)
	c.options.Report(event)
}

// warn reports each warning once, however often the cluster is observed.
func (c *Cluster) warn(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, warned := c.warned.LoadOrStore(message, true); !warned {
		c.emit(engine.Event{Type: engine.EventWarning, Name: c.Name, Message: message})
	}
}
