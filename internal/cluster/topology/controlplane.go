package topology

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// lostClusterHint is the advice for a cluster whose servers cannot be recovered, and whose
// volumes cannot be checked.
const lostClusterHint = "run `planrun cluster restore FILE` if you have a backup, or else " +
	"`planrun cluster destroy --destroy-volumes` to lose all its data and start again"

// initCluster creates the cluster on its first machine, unless there is a cluster.
func (p *planner) initCluster() error {
	pool := p.ControlPlane
	if p.initialized {
		// The state was lost while the first machine was being initialized.
		if servers := p.servers(); len(servers) == 1 && servers[0].Phase == Provisioned {
			p.install(Init, pool, servers, "its founding was begun")
		}
		return nil
	}
	unusable := func(m *Machine) bool {
		return m.broken() || !p.matchesTemplate(pool, m) || m.Version != "" && m.Version != p.Version
	}
	// The state may be lost or stale, so only the machine can say that it holds no cluster.
	if len(p.unreachable) > 0 {
		return fmt.Errorf("host %s does not answer over SSH, so it cannot be asked whether it holds a cluster: bring it back, or take it out of `hosts`", p.unreachable[0])
	}
	for _, m := range p.servers() {
		if booting := m.Phase == Provisioning && !unusable(m); m.Unreachable && !booting {
			return fmt.Errorf("%s does not answer over SSH, so it cannot be asked whether it holds a cluster: bring it back, or %s", m.subject(), lostClusterHint)
		}
	}
	if err := p.remove(where(p.servers(), unusable), because("it did not found the cluster")); err != nil {
		return err
	}
	if len(p.servers()) == 0 {
		if p.spare(pool) == 0 {
			return p.noHostError(pool, pool.Replicas)
		}
		p.addPending(pool, 1)
	}
	const why = "there is no cluster yet"
	p.provision(p.servers(), why)
	p.install(Init, pool, p.servers(), why)
	p.initialized = true
	return nil
}

// startControlPlane starts every member at once, since none may become ready without the others.
func (p *planner) startControlPlane() error {
	members := where(p.servers(), (*Machine).etcdMember)
	reachable := where(members, func(m *Machine) bool { return !m.Unreachable && !m.Gone })
	if len(members) == 0 {
		return errors.New("there was a cluster, and none of its control-plane machines is left: " + lostClusterHint)
	}
	if len(reachable) < quorum(len(members)) {
		return fmt.Errorf("the API server does not answer, and SSH reaches %d of %d control-plane machines, which is no quorum: "+
			"bring the others back, or %s", len(reachable), len(members), lostClusterHint)
	}
	// One that was being removed may have nothing left to start.
	if staying := where(reachable, func(m *Machine) bool { return m.Phase != Deleting }); len(staying) >= quorum(len(members)) {
		reachable = staying
	}
	var steps []Step
	for _, m := range reachable {
		step := p.step(Start, m, "the API server does not answer")
		step.Peer = m.Name
		switch {
		case m.Expired:
			step.Verb, step.Why = Renew, m.whyRenew()
		case m.updating():
			step.Verb, step.Version, step.Why = Update, p.Version, step.Why+", and its update was begun"
		}
		steps = append(steps, step)
	}
	p.stage(steps...)
	p.plan.Partial = true
	return nil
}

// recoverServers repairs the etcd members that are down, before any other is changed.
func (p *planner) recoverServers() error {
	p.renew(where(p.servers(), (*Machine).certificatesExpired), 1)
	p.start(where(p.servers(), (*Machine).stopped))
	p.renew(where(p.servers(), (*Machine).renewing), 1)
	for _, m := range where(p.unstuck(p.servers()), func(m *Machine) bool { return m.updating() && !m.Ready }) {
		p.update(p.ControlPlane, m)
	}
	return nil
}

// controlPlane changes one machine at a time, and each only while all others are healthy.
func (p *planner) controlPlane() error {
	if slices.ContainsFunc(p.servers(), p.stuck) {
		return nil
	}
	pool := p.ControlPlane
	for _, m := range where(p.servers(), (*Machine).unfinished) {
		if len(p.servers()) > pool.Replicas+1 || !p.matchesTemplate(pool, m) {
			if err := p.removeServer(m, "it never joined, and is not needed"); err != nil {
				return err
			}
			continue
		}
		p.provisionAndJoin(pool, []*Machine{m}, "its joining was begun")
	}
	for {
		servers := p.servers()
		stale := where(servers, func(m *Machine) bool { return p.outdated(pool, m) != "" })
		behind := where(servers, func(m *Machine) bool { return m.updating() || m.Version != p.Version })
		var err error
		switch size := len(servers); {
		case size > pool.Replicas:
			m := p.removalOrder(pool, servers)[0]
			err = p.removeServer(m, p.whyRemove(pool)(m))
		// Two members lose their quorum when either restarts, so a third comes first.
		case size == 2, size < pool.Replicas && len(behind) == 0:
			err = p.grow(pool, 1)
		case len(behind) > 0:
			p.update(pool, behind[0])
		case len(stale) > 0 && p.updatesInPlace(pool, stale[0], p.spare(pool)):
			p.update(pool, stale[0])
		case len(stale) > 0:
			err = p.grow(pool, 1)
		default:
			p.updateWithoutDrain(pool)
			p.repoint("")
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func quorum(members int) int { return members/2 + 1 }

func (p *planner) removeServer(m *Machine, why string) error {
	rest := where(p.servers(), func(other *Machine) bool { return other != m && other.etcdMember() })
	switch healthy := len(where(rest, (*Machine).healthyMember)); {
	case len(rest) == 0:
		return errors.New(m.Name + " is the last control-plane machine, and " + why + ": " + lostClusterHint)
	case m.etcdMember() && healthy < quorum(len(rest)):
		return fmt.Errorf("removing %s would leave %d healthy of %d etcd members, which is no quorum: mend the others first",
			m.Name, healthy, len(rest))
	}
	p.repoint(m.Name)
	return p.remove([]*Machine{m}, because(why))
}

// repoint gives machines the control plane's current addresses. If a server is
// leaving, only the machines that use it are updated.
func (p *planner) repoint(leaving string) {
	if p.StableEndpoint {
		return
	}
	servers := slices.DeleteFunc(p.serverNames(nil), func(name string) bool { return name == leaving })
	var steps []Step
	for _, m := range slices.Concat(p.servers(), p.workers()) {
		known := m.Applied.Servers
		if m.Phase != Running || m.Unreachable || m.Name == leaving || slices.Equal(known, servers) || leaving != "" && !slices.Contains(known, leaving) {
			continue
		}
		step := p.step(Repoint, m, "the control plane is now "+strings.Join(servers, ", "))
		step.Servers, step.Peer, m.Applied.Servers = servers, p.peer(leaving), servers
		steps = append(steps, step)
	}
	p.stage(steps...)
}

// serverNames lists the Running control-plane machines, and one that is about to be.
func (p *planner) serverNames(joining *Machine) (names []string) {
	for _, m := range p.servers() {
		if m.Phase == Running || m == joining {
			names = append(names, m.Name)
		}
	}
	return names
}

// peer picks the healthiest control-plane machine, and the one to avoid only if there is no other.
func (p *planner) peer(avoid string) string {
	if !p.initialized {
		return ""
	}
	for _, healthy := range []func(*Machine) bool{(*Machine).available, (*Machine).healthyMember} {
		for _, m := range p.servers() {
			if m.Name != avoid && healthy(m) && !m.Unreachable && !m.Expired {
				return m.Name
			}
		}
	}
	return avoid
}
