package topology

import "slices"

// certificatesExpired reports whether the machine needs a renewal before any other step can succeed.
func (m *Machine) certificatesExpired() bool { return m.Phase == Running && m.Expired }

func (m *Machine) renewing() bool { return m.available() && m.Applied.InProgress == Renewing }

func (m *Machine) renewalDue() bool { return m.renewing() || m.available() && m.Expiring }

// renew plans a stage for each batch of the machines.
func (p *planner) renew(machines []*Machine, batch int) {
	machines = where(p.unstuck(machines), func(m *Machine) bool { return !m.Unreachable })
	for machines := range slices.Chunk(machines, max(batch, 1)) {
		var steps []Step
		for _, m := range machines {
			steps = append(steps, p.step(Renew, m, m.whyRenew()))
			m.Expiring, m.Expired, m.Ready = false, false, true
			if !m.updating() {
				m.Applied.InProgress = ""
			}
		}
		p.stage(steps...)
	}
}

func (m *Machine) whyRenew() string {
	switch {
	case m.Expired:
		return "its certificates have expired"
	case m.Expiring:
		return "its certificates expire soon"
	}
	return "its renewal was begun"
}
