package topology

import (
	"fmt"
	"slices"
	"strings"
)

// Restore returns the steps that put a backup's database on one server, and take the other
// servers out of the cluster that they were in. [Reconcile] then has them join it.
//
// saved are the machines that had a Node in the backup. seed, if set, is the server on
// which an earlier run began.
func Restore(declared Declared, observed Observed, saved []Machine, seed string) (Plan, error) {
	p := newPlanner(declared, observed)
	p.plan.Partial = true
	p.plan.Losses = p.losses(saved)
	err := p.infrastructure()
	if err == nil {
		err = p.restore(saved, seed)
	}
	return p.plan, err
}

func (m *Machine) answers() bool { return !m.Gone && !m.Unreachable }

func (m *Machine) beingMade() bool { return m.Phase == Pending || m.Phase == Provisioning }

func named(name string) func(Machine) bool { return func(m Machine) bool { return m.Name == name } }

func (p *planner) restore(saved []Machine, begun string) error {
	pool := p.ControlPlane
	kept := where(p.servers(), func(m *Machine) bool { return m.answers() && !m.beingMade() })
	fresh := p.replacements(saved, len(kept))
	if len(kept)+len(fresh) == 0 {
		if p.spare(pool) == 0 {
			return p.noHostError(pool, 1)
		}
		fresh = p.addPending(pool, 1)
	}
	all := slices.Concat(kept, fresh)
	seed := slices.Concat(
		where(all, func(m *Machine) bool { return m.Name == begun }),
		where(all, func(m *Machine) bool { return p.matchesTemplate(pool, m) }),
		all,
	)[0]

	// Only the seed keeps its Node, and a volume is not seen to be on a machine that has none.
	// Nor is that of a newer claim, on any server.
	leaving := where(p.servers(), func(m *Machine) bool {
		if len(newerClaims(m, saved)) > 0 && (!p.matchesTemplate(pool, m) || len(all) > pool.Replicas) {
			return !m.Gone
		}
		return m != seed && !m.Gone && (m.Unreachable || !p.matchesTemplate(pool, m) || len(all) > pool.Replicas+1)
	})
	for _, m := range leaving {
		if i := slices.IndexFunc(saved, named(m.Name)); i >= 0 && len(m.Protected) == 0 {
			m.Protected = saved[i].Protected
		}
	}
	if err := p.checkVolumes(leaving, because("it cannot join the restored cluster")); err != nil {
		return err
	}

	step := func(verb Verb, m *Machine, why string) Step {
		return Step{Verb: verb, Machine: m.Name, Pool: m.Pool, Host: m.Host, Why: why, Version: p.Version, Peer: seed.Name, Servers: []string{seed.Name}}
	}
	p.provision(fresh, "the control plane needs it")
	p.stage(step(Unpack, seed, "it gets the backup, and checks it"))
	var resets []Step
	for _, m := range kept {
		resets = append(resets, step(Reset, m, "its database is replaced"))
	}
	for _, m := range p.workers() {
		if m.answers() && !m.beingMade() && !m.broken() && !slices.ContainsFunc(saved, named(m.Name)) {
			resets = append(resets, step(Reset, m, "it is newer than the backup, and joins again if its pool is declared"))
		}
	}
	p.stage(resets...)
	p.stage(step(Load, seed, "the cluster starts again from the backup"))
	return nil
}

// replacements returns the servers to get from the provider: those already asked for, and
// the backup's own where their hosts are bare. These keep their names, since a local
// volume that has outlived its machine is tied to one.
func (p *planner) replacements(saved []Machine, have int) []*Machine {
	pool := p.ControlPlane
	for _, m := range slices.Concat(p.servers(), p.workers()) {
		if m.Gone && !m.beingMade() {
			p.machinesOnHost[m.Host]--
		}
	}
	fresh := where(p.servers(), func(m *Machine) bool { return m.beingMade() && p.matchesTemplate(pool, m) })
	for _, old := range saved {
		taken := slices.ContainsFunc(p.servers(), func(m *Machine) bool { return m.Name == old.Name && (!m.Gone || m.beingMade()) })
		if old.Pool == ControlPlane && p.allowed[pool.Name][old.Host] && p.machinesOnHost[old.Host] == 0 && !taken && have+len(fresh) < pool.Replicas {
			fresh = append(fresh, &Machine{Name: old.Name, Pool: pool.Name, Host: old.Host, Phase: Pending})
			p.machinesOnHost[old.Host]++
		}
	}
	return fresh
}

// losses says what the backup cannot bring back of the machines and their volumes.
func (p *planner) losses(saved []Machine) (losses []string) {
	machines := slices.Concat(p.servers(), p.workers())
	for _, old := range saved {
		i := slices.IndexFunc(machines, func(m *Machine) bool { return m.Name == old.Name })
		var loss string
		switch {
		case i < 0 || machines[i].Gone:
			loss = old.subject() + " is gone"
		case machines[i].Unreachable:
			loss = old.subject() + " does not answer"
		default:
			continue
		}
		if len(old.Protected) > 0 {
			loss += ", and the backup does not hold its volume of protected claim " + strings.Join(old.Protected, ", ")
		}
		losses = append(losses, loss)
	}
	for _, m := range machines {
		for _, claim := range newerClaims(m, saved) {
			losses = append(losses, fmt.Sprintf("protected claim %s is newer than the backup; its data stays on %s, unprotected", claim, m.Name))
		}
	}
	return losses
}

// newerClaims lists the machine's protected claims that the backup does not have.
func newerClaims(m *Machine, saved []Machine) []string {
	return slices.DeleteFunc(slices.Clone(m.Protected), func(claim string) bool {
		return slices.ContainsFunc(saved, func(old Machine) bool { return slices.Contains(old.Protected, claim) })
	})
}

// reconnectWorkers brings the workers of a restored cluster back to it, all at once. One
// that cannot be is left to its pool, so that it does not hold up the control plane.
func (p *planner) reconnectWorkers() error {
	var steps []Step
	for _, pool := range p.Pools {
		for _, m := range where(p.pools[pool.Name], func(m *Machine) bool { return m.reconnecting() && m.answers() && !m.StartFailed }) {
			step := p.step(Reconnect, m, "the cluster was restored")
			step.Version, step.Optional = p.serverVersion(), true
			steps = append(steps, step)
			m.Phase, m.Expired = Running, false
			m.markApplied(pool, step)
		}
	}
	p.stage(steps...)
	return nil
}

func (m *Machine) reconnecting() bool {
	return (m.Phase == Running || m.Phase == Failed) && m.Applied.InProgress == Reconnecting
}
