package cluster

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/planrun/planrun/internal/cluster/topology"
)

// An Inventory lists a cluster's machines. Unlike a [Status], it compares nothing with the file.
type Inventory struct {
	Name string
	// Provider is the kind, such as "static". Namespace and Connection are empty unless it has them.
	Provider, Namespace, Connection string
	Machines                        []InventoryMachine
	// Busy means that a run from this checkout is under way.
	Busy bool
	// Unfinished means that a change has begun, which [Cluster.Finish] would end.
	Unfinished bool
	// Recorded is when the state was last written.
	Recorded time.Time
	// Trouble is why the cluster could not be observed.
	Trouble string
}

// An InventoryMachine is one machine of an [Inventory].
type InventoryMachine struct {
	Name, Pool, Version    string
	Phase                  topology.Phase
	Reason                 string
	Address, PublicAddress string
	// Spec is its instance type or, for a static host, its template. It is empty if that is not known.
	Spec string
	// Added means that the file does not declare it.
	Added bool
	// Node is empty unless its Node was observed.
	Node NodeFacts
}

// NodeFacts are what only a machine's Node knows.
type NodeFacts struct {
	Created time.Time
	Labels  map[string]string
}

// Recorded returns the inventory as this checkout last recorded it. It contacts nothing,
// and may be called concurrently on a Cluster that is used for nothing else.
func (c *Cluster) Recorded() (Inventory, error) {
	st := &store{dir: c.store.dir}
	inventory := c.emptyInventory()
	err := st.read()
	return c.fill(inventory, &st.state), err
}

// Inventory observes the machines and their Nodes. It takes no lock and writes nothing. It
// ends the cluster's reporting, or a server would repeat each warning for every read.
func (c *Cluster) Inventory(ctx context.Context) Inventory {
	c.options.Report = nil
	inventory := c.emptyInventory()
	s, err := &c.store.state, c.observeMachines(ctx)
	if err == nil && s.Initialized && c.server == "" {
		err = errors.New("the API server does not answer")
	}
	if err != nil {
		inventory.Trouble = c.loader.Mask.Text(err.Error())
	}
	return c.fill(inventory, s)
}

// emptyInventory is taken before the state is read, so that the inventory is at least as new as it says.
func (c *Cluster) emptyInventory() Inventory {
	i := c.declaration.Class.Infrastructure
	inventory := Inventory{Name: c.Name, Provider: i.Provider, Namespace: i.Namespace, Connection: i.Connection, Busy: c.store.busy()}
	if info, err := os.Stat(c.store.path("state.json")); err == nil {
		inventory.Recorded = info.ModTime()
	}
	return inventory
}

func (c *Cluster) fill(inventory Inventory, s *state) Inventory {
	c.sortByAge(s)
	d := *c.declaration
	d.added, inventory.Unfinished = s.Added.Pools, s.Added.Growth != nil
	for _, r := range s.Machines {
		inventory.Unfinished = inventory.Unfinished || slices.Contains(s.Added.Leaving, r.Name)
		m := InventoryMachine{
			Name: r.Name, Pool: r.Pool, Version: r.Version, Phase: r.Phase, Reason: r.Reason,
			Address: r.Instance.Address, PublicAddress: r.Instance.PublicAddress, Added: s.isAdded(&r), Node: r.node,
		}
		switch p, t := d.pool(r.Pool); {
		case d.static():
			m.Spec = cmp.Or(p.Template, defaultTemplate)
		case digest(t.Machine) == r.Template:
			m.Spec = t.Machine.Spec
		default: // the file's template has changed since
			m.Spec = d.added[r.Pool].Spec
		}
		inventory.Machines = append(inventory.Machines, m)
	}
	return inventory
}
