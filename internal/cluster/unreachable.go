package cluster

import (
	"errors"
	"fmt"
	"slices"
)

// unreachableHosts names the static hosts that are unreachable and have no known
// machine. The state may be lost or stale, so any of them may still hold one.
func (c *Cluster) unreachableHosts() (names []string) {
	for name, host := range c.free {
		if host.Unreachable {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// unreachableHostsError is the error for a run that needs those hosts, or nil if there are none.
func (c *Cluster) unreachableHostsError(why string) error {
	var faults []error
	for _, name := range c.unreachableHosts() {
		faults = append(faults, fmt.Errorf("host %s: %s", name, c.free[name].Failure))
	}
	if faults == nil {
		return nil
	}
	return fmt.Errorf("%w\na host that does not answer may hold %s: bring it back, or take it out of `hosts`", errors.Join(faults...), why)
}

// skipUnreachableHosts lets a run continue without those hosts if the cluster's
// machines are known anyway: from its Nodes, or from a complete state file.
func (c *Cluster) skipUnreachableHosts(s *state, stateIncomplete bool) error {
	if c.server == "" && (stateIncomplete || len(s.Machines) == 0) {
		return c.unreachableHostsError("part of a cluster")
	}
	for _, name := range c.unreachableHosts() {
		c.warn("host %s is passed over: %s", name, c.free[name].Failure)
	}
	return nil
}
