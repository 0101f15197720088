package topology

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// Reconcile returns the steps that take the cluster from what is observed to
// what is declared. An error is a refusal: no safe steps lead there.
func Reconcile(declared Declared, observed Observed) (Plan, error) {
	p := newPlanner(declared, observed)
	if err := p.checkVersions(); err != nil {
		return Plan{}, err
	}
	down := observed.Initialized && !observed.APIReachable
	// Outdated firewall rules may be what makes the machines unreachable.
	if p.infrastructureOutdated() && (down || slices.ContainsFunc(observed.Machines, func(m Machine) bool { return m.Unreachable })) {
		p.plan.Partial = true
		return p.run(p.infrastructure)
	}
	if down {
		return p.run(p.startControlPlane)
	}
	return p.run(p.infrastructure, p.prune, p.initCluster,
		p.repairServers, p.recoverServers, p.reconnectWorkers, p.repairWorkers, p.removeBroken, p.controlPlane, p.workerPools, p.reportStuck, p.reportDeferred)
}

// A planner simulates each step on its own copy of the cluster, so that the next step
// is planned from the resulting state.
type planner struct {
	Declared
	wanted         *version.Version // Version, parsed
	built          string
	initialized    bool
	restoring      bool
	serial         int
	unreachable    []string
	pools          map[string][]*Machine
	machinesOnHost map[string]int             // of each static host: a stale record can share one with its successor
	allowed        map[string]map[string]bool // each pool's Hosts, as a set
	plan           Plan
}

func newPlanner(declared Declared, observed Observed) *planner {
	p := &planner{
		Declared: declared, built: observed.Infrastructure, initialized: observed.Initialized, serial: observed.Serial, unreachable: observed.UnreachableHosts,
		restoring: observed.Restoring, pools: map[string][]*Machine{}, machinesOnHost: map[string]int{}, allowed: map[string]map[string]bool{},
	}
	for _, pool := range append([]Pool{declared.ControlPlane}, declared.Pools...) {
		p.allowed[pool.Name] = make(map[string]bool, len(pool.Hosts))
		for _, host := range pool.Hosts {
			p.allowed[pool.Name][host] = true
		}
	}
	for _, m := range observed.Machines {
		p.pools[m.Pool] = append(p.pools[m.Pool], &m)
		p.machinesOnHost[m.Host]++
	}
	for _, host := range observed.UnreachableHosts {
		p.machinesOnHost[host]++
	}
	return p
}

func (p *planner) run(phases ...func() error) (Plan, error) {
	for _, phase := range phases {
		if err := phase(); err != nil {
			return Plan{}, err
		}
	}
	return p.plan, nil
}

func (p *planner) servers() []*Machine { return p.pools[ControlPlane] }

func (p *planner) workers() (machines []*Machine) {
	for _, name := range slices.Sorted(maps.Keys(p.pools)) {
		if name != ControlPlane {
			machines = append(machines, p.pools[name]...)
		}
	}
	return machines
}

func (p *planner) infrastructureOutdated() bool {
	return p.Infrastructure != "" && p.built != p.Infrastructure
}

func (p *planner) infrastructure() error {
	if p.infrastructureOutdated() {
		p.stage(Step{Verb: Build, Why: "the machines need a network, a security group and a key"})
	}
	return nil
}

func (p *planner) prune() error {
	var steps []Step
	for _, m := range where(slices.Concat(p.servers(), p.workers()), func(m *Machine) bool { return m.Duplicated }) {
		steps = append(steps, Step{Verb: Prune, Machine: m.Name, Pool: m.Pool, Why: "a second VM has its name"})
	}
	p.stage(steps...)
	return nil
}

// removeBroken removes Failed machines and finishes removals, which frees their hosts
// and takes dead members out of etcd before any other joins. A worker that
// still serves is left to its pool, to be replaced within the budgets.
func (p *planner) removeBroken() error {
	why := func(m *Machine) string {
		if m.Phase == Failed {
			return "it failed: " + m.Reason
		}
		return "its removal was begun"
	}
	broken := func(m *Machine) bool { return m.broken() && !p.stuck(m) }
	for _, m := range p.removalOrder(p.ControlPlane, where(p.servers(), broken)) {
		if err := p.removeServer(m, why(m)); err != nil {
			return err
		}
	}
	return p.remove(where(p.workers(), func(m *Machine) bool { return broken(m) && !m.serving() }), why)
}

// workerPools creates pools, then updates pools, then deletes pools. Of the
// updates, those that give hosts back go first.
func (p *planner) workerPools() error {
	if !p.canChangeWorkers() {
		return nil
	}
	rank := func(pool Pool) int {
		switch size := len(p.pools[pool.Name]); {
		case size == 0:
			return 0
		case size > pool.Replicas:
			return 1
		}
		return 2
	}
	declared := map[string]bool{}
	for _, pool := range slices.SortedStableFunc(slices.Values(p.Pools), func(a, b Pool) int { return cmp.Compare(rank(a), rank(b)) }) {
		declared[pool.Name] = true
		if err := p.workerPool(pool); err != nil {
			return err
		}
	}
	if err := p.remove(where(p.workers(), func(m *Machine) bool { return !declared[m.Pool] }), because("its pool is no longer declared")); err != nil {
		return err
	}
	return p.retryStuckPools()
}

// retryStuckPools plans the pools with a stuck machine again, since a later pool may
// have freed a host for them.
func (p *planner) retryStuckPools() error {
	for planned := -1; planned < len(p.plan.Stages); {
		planned = len(p.plan.Stages)
		for _, pool := range p.Pools {
			if !slices.ContainsFunc(p.pools[pool.Name], p.stuck) {
				continue
			}
			if err := p.workerPool(pool); err != nil {
				return err
			}
		}
	}
	return nil
}
