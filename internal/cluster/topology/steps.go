package topology

import (
	"cmp"
	"slices"
)

// Each method here plans one stage, and simulates it on the planner's machines.

func (p *planner) stage(steps ...Step) {
	if len(steps) > 0 {
		p.plan.Stages = append(p.plan.Stages, steps)
	}
}

func (p *planner) step(verb Verb, m *Machine, why string) Step {
	return Step{
		Verb: verb, Machine: m.Name, Pool: m.Pool, Host: m.Host, Why: why,
		Version: cmp.Or(m.Version, p.Version), Peer: p.peer(m.Name), Servers: p.serverNames(m),
	}
}

func because(why string) func(*Machine) string { return func(*Machine) string { return why } }

// grow adds machines to a pool.
func (p *planner) grow(pool Pool, count int) error {
	if spare := p.spare(pool); spare < count {
		return p.noHostError(pool, max(pool.Replicas-len(p.pools[pool.Name]), count)-spare)
	}
	why := replicasReason(pool)
	if all := p.pools[pool.Name]; len(all) >= pool.Replicas {
		old := slices.IndexFunc(all, func(m *Machine) bool { return p.outdated(pool, m) != "" })
		why = p.outdated(pool, all[old])
	}
	p.provisionAndJoin(pool, p.addPending(pool, count), why)
	return nil
}

// addPending adds Pending machines, each with a free host if hosts are static.
func (p *planner) addPending(pool Pool, count int) (added []*Machine) {
	for range count {
		p.serial++
		m := &Machine{Name: machineName(p.Name, pool.Name, p.serial), Pool: pool.Name, Phase: Pending, Template: pool.Template}
		if p.Static {
			m.Host = pool.Hosts[slices.IndexFunc(pool.Hosts, func(host string) bool { return p.machinesOnHost[host] == 0 })]
			p.machinesOnHost[m.Host]++
		}
		added = append(added, m)
	}
	p.pools[pool.Name] = append(p.pools[pool.Name], added...)
	return added
}

func (p *planner) provisionAndJoin(pool Pool, machines []*Machine, why string) {
	p.provision(machines, why)
	p.install(Join, pool, machines, why)
}

func (p *planner) provision(machines []*Machine, why string) {
	var steps []Step
	for _, m := range where(machines, func(m *Machine) bool { return m.Phase != Provisioned }) {
		steps = append(steps, Step{Verb: Provision, Machine: m.Name, Pool: m.Pool, Host: m.Host, Why: why, Fatal: true})
		m.Phase = Provisioned
	}
	p.stage(steps...)
}

func (p *planner) install(verb Verb, pool Pool, machines []*Machine, why string) {
	var steps []Step
	for _, m := range machines {
		step := p.step(verb, m, why)
		switch {
		case verb == Init:
			step.Peer = m.Name
		case m.Pool == ControlPlane:
			step.Version = p.serverVersion()
		default:
			step.Version = p.Version
		}
		// A machine that may hold the only copy of a cluster is never marked Failed. Nor is
		// one that rejoins, since the next run would wipe it with its volumes.
		step.Fatal = verb == Join && !m.Rejoining || !p.initialized
		steps = append(steps, step)
		m.Phase, m.HasNode, m.Metadata = Running, true, pool.Metadata
		m.markApplied(pool, step)
	}
	p.stage(steps...)
}

func (p *planner) update(pool Pool, machines ...*Machine) {
	p.renew(where(machines, (*Machine).renewing), len(machines)) // the update would overwrite the record of that renewal
	var steps []Step
	for _, m := range machines {
		step := p.step(Update, m, "the distribution's values or files changed")
		step.Version = p.Version
		if m.updating() {
			step.Why = "its update was begun"
		}
		if m.Version != p.Version || m.Applied.Bootstrap != pool.Bootstrap {
			alone := len(p.servers()) == 1 && len(p.workers()) == 0
			step.Why, step.Drain = p.outdated(pool, m), !alone
		}
		steps = append(steps, step)
		m.markApplied(pool, step)
	}
	p.stage(steps...)
}

func (m *Machine) markApplied(pool Pool, step Step) {
	m.Version, m.Ready = step.Version, true
	m.Applied = Applied{Bootstrap: pool.Bootstrap, Config: pool.Config, Servers: step.Servers}
}

// start marks a machine Failed if starting it fails. The last server and machines with
// protected volumes are exempt, since they cannot be replaced.
func (p *planner) start(machines []*Machine) {
	var plain, protected []Step
	machines = p.unstuck(machines)
	for _, m := range machines {
		step := p.step(Start, m, "its Node is not Ready")
		if step.Optional = p.protected(m); step.Optional {
			protected = append(protected, step)
			continue
		}
		step.Fatal = step.Peer != m.Name
		plain = append(plain, step)
	}
	for _, m := range machines {
		m.Ready, m.Unreachable = true, false
	}
	p.stage(plain...)
	p.stage(protected...)
}

func (p *planner) remove(machines []*Machine, why func(*Machine) string) error {
	machines = where(machines, func(m *Machine) bool { return !p.keptByRestore(m) })
	if err := p.checkVolumes(machines, why); err != nil {
		return err
	}
	var steps []Step
	for _, m := range machines {
		step := p.step(Remove, m, why(m))
		step.Drain = step.Peer != "" && m.HasNode
		steps = append(steps, step)
	}
	for _, m := range slices.Clone(machines) {
		p.pools[m.Pool] = slices.DeleteFunc(p.pools[m.Pool], func(other *Machine) bool { return other == m })
		if !m.Unreachable { // a host that cannot be wiped cannot be used again
			p.machinesOnHost[m.Host]--
		}
	}
	p.stage(steps...)
	return nil
}
