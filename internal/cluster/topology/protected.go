package topology

import (
	"fmt"
	"slices"
	"strings"
)

// protected reports whether the machine holds a volume that must not be destroyed.
func (p *planner) protected(m *Machine) bool { return len(m.Protected) > 0 && !p.DestroyVolumes }

func (p *planner) checkVolumes(machines []*Machine, why func(*Machine) string) error {
	if i := slices.IndexFunc(machines, p.protected); i >= 0 {
		m := machines[i]
		return fmt.Errorf("%s must go (%s), but it holds the volume of protected claim %s: move the data, or pass --destroy-volumes",
			m.Name, why(m), strings.Join(m.Protected, ", "))
	}
	return nil
}

// stuck reports whether a machine can be neither repaired nor replaced. It counts as
// unavailable in its pool, and does not block the rest of the cluster.
func (p *planner) stuck(m *Machine) bool {
	return p.protected(m) && (m.Phase == Failed || m.Phase == Running && !m.Ready && (m.Unreachable || m.StartFailed))
}

func (p *planner) unstuck(machines []*Machine) []*Machine {
	return where(machines, func(m *Machine) bool { return !p.stuck(m) })
}

// canChangeWorkers is false if a stuck server leaves the control plane unavailable or
// on an old version.
func (p *planner) canChangeWorkers() bool {
	servers := p.servers()
	behind := func(m *Machine) bool { return m.etcdMember() && m.Version != p.Version }
	return !slices.ContainsFunc(servers, p.stuck) || slices.ContainsFunc(servers, (*Machine).available) && !slices.ContainsFunc(servers, behind)
}

func (p *planner) reportStuck() error {
	for _, m := range where(slices.Concat(p.servers(), p.workers()), p.stuck) {
		problem, remedy := "is down", "bring it back"
		if m.Phase == Failed {
			problem, remedy = "has failed", "move the data"
		}
		p.plan.Unresolved = append(p.plan.Unresolved, fmt.Sprintf("%s %s, and holds the volume of protected claim %s: %s, or pass --destroy-volumes to replace it",
			m.subject(), problem, strings.Join(m.Protected, ", "), remedy))
	}
	return nil
}
