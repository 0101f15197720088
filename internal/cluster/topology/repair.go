package topology

import "slices"

// repairServers and repairWorkers try to mend Failed machines, before any is replaced.

func (p *planner) repairServers() error {
	p.repair(where(p.servers(), func(m *Machine) bool { return p.repairable(p.ControlPlane, m) }))
	return nil
}

func (p *planner) repairWorkers() error {
	var machines []*Machine
	for _, pool := range p.Pools {
		machines = slices.Concat(machines, where(p.pools[pool.Name], func(m *Machine) bool { return p.repairable(pool, m) }))
	}
	p.repair(machines)
	return nil
}

// repairable reports whether a Failed machine is worth mending: it once ran in the cluster,
// it is still there, and its pool could keep it. One that never joined has nothing to lose.
func (p *planner) repairable(pool Pool, m *Machine) bool {
	joined := m.HasNode && len(m.Applied.Servers) > 0
	return m.Phase == Failed && joined && !m.Gone && !m.Unreachable && !m.StartFailed && p.matchesTemplate(pool, m) && p.checkVersion(m) == nil
}

// repair plans on as if it worked. If it does not, the next plan replaces the machine.
func (p *planner) repair(machines []*Machine) {
	var steps []Step
	for _, m := range machines {
		why := "it failed, and is replaced unless this mends it: " + m.Reason
		switch {
		case m.Ready && !m.Expired:
			why = "it failed, but its Node is Ready again"
		case p.protected(m):
			why = "it failed: " + m.Reason
		}
		step := p.step(Repair, m, why)
		step.Optional = true
		steps = append(steps, step)
	}
	for _, m := range machines {
		m.Phase, m.Reason, m.Ready = Running, "", true
		m.Expiring, m.Expired = m.Expiring && !m.Expired, false
	}
	p.stage(steps...)
}
