package topology

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// checkVersions refuses what Kubernetes does not support. Builds of one release,
// such as +k3s1 and +k3s2, are merely different.
func (p *planner) checkVersions() error {
	var err error
	if p.wanted, err = version.ParseSemantic(p.Version); err != nil {
		return fmt.Errorf("version: %w", err)
	}
	for _, m := range where(slices.Concat(p.servers(), p.workers()), func(m *Machine) bool { return m.Phase == Running && !m.reconnecting() }) {
		if err := p.checkVersion(m); err != nil {
			return err
		}
	}
	return nil
}

// checkVersion says why a machine cannot be brought to the declared version.
func (p *planner) checkVersion(m *Machine) error {
	switch have, _ := version.ParseSemantic(m.Version); {
	case have == nil: // it has reported none
	case p.wanted.LessThan(have):
		return fmt.Errorf("%s runs %s, and Kubernetes cannot be downgraded to %s", m.Name, m.Version, p.Version)
	case p.wanted.Major() != have.Major() || p.wanted.Minor() > have.Minor()+1:
		return fmt.Errorf("%s runs %s, and %s would skip a minor version: bring every machine to v%d.%d first",
			m.Name, m.Version, p.Version, have.Major(), have.Minor()+1)
	}
	return nil
}

// serverVersion is what a new control-plane machine must run: the newest version
// that the control plane runs, which is the declared one only after an upgrade.
func (p *planner) serverVersion() string {
	newest, text := version.MajorMinor(0, 0), p.Version
	for _, m := range p.servers() {
		have, err := version.ParseSemantic(m.Version)
		switch {
		case err != nil || m.Phase != Running:
		case m.Version == p.Version:
			return p.Version
		case have.GreaterThan(newest):
			newest, text = have, m.Version
		}
	}
	return text
}
