package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/node"
	"github.com/planrun/planrun/internal/ssh"
)

// A declaration is a cluster's file, as schemas/lib/cluster.ncl exports it.
type declaration struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Class   struct {
		Distribution   string              `json:"distribution"`
		Values         map[string]any      `json:"values"`
		Infrastructure infrastructure      `json:"infrastructure"`
		ControlPlane   template            `json:"control_plane"`
		Workers        map[string]template `json:"workers"`
	} `json:"class"`
	Values       map[string]any           `json:"values"`
	ControlPlane pool                     `json:"control_plane"`
	Pools        map[string]pool          `json:"pools"`
	Hosts        map[string]provider.Host `json:"hosts"`
	SSH          ssh.Target               `json:"ssh"`
	Endpoint     string                   `json:"endpoint"`
	Tunnel       bool                     `json:"tunnel"`
	Backup       backupSettings           `json:"backup"`
	NetworkCheck bool                     `json:"network_check"`

	// added is not from the file: it is the cluster's record, as last observed.
	added map[string]addedPool
}

type template struct {
	Machine   provider.Shape `json:"machine"`
	Bootstrap map[string]any `json:"bootstrap"`
}

type pool struct {
	node.Metadata
	Template       string `json:"template"`
	Replicas       int    `json:"replicas"`
	MaxSurge       budget `json:"max_surge"`
	MaxUnavailable budget `json:"max_unavailable"`
}

// A budget is a number of machines, or a percentage of a pool.
type budget struct {
	amount  int
	percent bool
}

func (b *budget) UnmarshalJSON(data []byte) (err error) {
	digits, percent := strings.CutSuffix(strings.Trim(string(data), `"`), "%")
	b.percent = percent
	b.amount, err = strconv.Atoi(digits)
	return err
}

// budgets rounds max_surge up and max_unavailable down, as a Deployment does. If both
// are zero, no rollout could start, so one machine may be unavailable.
func (p pool) budgets() (surge, unavailable int) {
	surge = p.MaxSurge.amount
	if p.MaxSurge.percent {
		surge = (surge*p.Replicas + 99) / 100
	}
	unavailable = p.MaxUnavailable.amount
	if p.MaxUnavailable.percent {
		unavailable = unavailable * p.Replicas / 100
	}
	return surge, max(unavailable, 1-surge)
}

func readDeclaration(ctx context.Context, program *nickel.Program, path string) (*declaration, error) {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s; name the cluster's file with --file", path)
	}
	const checked = `fun sources _data => (std.array.first sources) | (import "schemas/lib/cluster.ncl").Cluster`
	d := &declaration{}
	if err := program.Export(ctx, nickel.Job{Function: checked, Sources: []nickel.Source{{Path: path}}}, d); err != nil {
		return nil, err
	}
	d.Class.Infrastructure.Tunnel = d.Tunnel
	var errs []error
	for _, fault := range d.validate() {
		errs = append(errs, fmt.Errorf("%s: %w", path, fault))
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	d.SSH.IdentityFile = resolve(dir, d.SSH.IdentityFile)
	for name, host := range d.Hosts {
		host.User, host.Port, host.Jump = cmp.Or(host.User, d.SSH.User), cmp.Or(host.Port, d.SSH.Port), cmp.Or(host.Jump, d.SSH.Jump)
		host.IdentityFile = resolve(dir, cmp.Or(host.IdentityFile, d.SSH.IdentityFile))
		d.Hosts[name] = host
	}
	return d, errors.Join(append(errs, err)...)
}

func resolve(dir, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (d *declaration) static() bool { return d.Class.Infrastructure.Provider == staticProvider }

// poolNames lists the control plane, then the file's worker pools.
func (d *declaration) poolNames() []string {
	return append([]string{topology.ControlPlane}, slices.Sorted(maps.Keys(d.Pools))...)
}

// pool returns a pool and its template. Both are empty for one that is no longer declared.
func (d *declaration) pool(name string) (pool, template) {
	added, isAdded := d.added[name]
	if name == topology.ControlPlane {
		p := d.ControlPlane
		p.Replicas += added.Replicas + added.Replicas%2 // it stays odd, though they are deleted one by one
		return p, d.Class.ControlPlane
	}
	if _, declared := d.Pools[name]; isAdded && !declared {
		return d.addedPool(added)
	}
	return d.Pools[name], d.Class.Workers[d.Pools[name].Template]
}

// hostsOf lists the hosts that a template reserves, or else those that no template reserves.
func (d *declaration) hostsOf(t template) []string {
	if t.Machine.Hosts != nil {
		return t.Machine.Hosts
	}
	free := maps.Clone(d.Hosts)
	for _, name := range d.poolNames() {
		_, other := d.pool(name)
		for _, host := range other.Machine.Hosts {
			delete(free, host)
		}
	}
	return slices.Sorted(maps.Keys(free))
}
