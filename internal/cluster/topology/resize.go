package topology

import (
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/text"
)

// A Growth asks for more machines, and for no other change. Its JSON is part of the state file.
type Growth struct {
	// After is the highest serial number that was in use when it was asked for.
	After int `json:"after"`
	// Counts holds how many machines each pool gains.
	Counts map[string]int `json:"counts"`
}

// Includes reports whether a cluster's machine was made for the growth.
func (g Growth) Includes(cluster string, m Machine) bool {
	_, serial, _ := ParseName(cluster, m.Name)
	return g.Counts[m.Pool] > 0 && serial > g.After
}

// Grow returns the steps that are left of a growth. Unlike [Reconcile], it leaves every
// older machine as it is, except to tell it of new servers.
func Grow(declared Declared, observed Observed, growth Growth) (Plan, error) {
	p := newPlanner(declared, observed)
	p.serial = max(p.serial, growth.After)
	return p.run(
		func() error { return p.growServers(growth) },
		func() error {
			for _, pool := range p.Pools {
				joining, err := p.newMachines(pool, growth)
				if err != nil {
					return err
				}
				p.provisionAndJoin(pool, joining, growth.reason(pool))
			}
			return nil
		},
	)
}

// growServers adds one at a time, and only to a control plane that is whole.
func (p *planner) growServers(growth Growth) error {
	if growth.Counts[ControlPlane] == 0 {
		return nil
	}
	for _, m := range p.servers() {
		if !growth.Includes(p.Name, *m) && (!m.available() || m.Unreachable) {
			return errors.New(m.subject() + " is not healthy, so no server can join: run `planrun cluster apply`")
		}
	}
	joining, err := p.newMachines(p.ControlPlane, growth)
	if err != nil {
		return err
	}
	for _, m := range joining {
		p.provisionAndJoin(p.ControlPlane, []*Machine{m}, growth.reason(p.ControlPlane))
	}
	p.repoint("")
	return nil
}

// newMachines returns the growth's machines in a pool that have yet to join, after naming any that are missing.
func (p *planner) newMachines(pool Pool, growth Growth) ([]*Machine, error) {
	begun := where(p.pools[pool.Name], func(m *Machine) bool { return growth.Includes(p.Name, *m) })
	if i := slices.IndexFunc(begun, (*Machine).broken); i >= 0 {
		return nil, fmt.Errorf("%s has failed: %s", begun[i].subject(), begun[i].Reason)
	}
	missing := max(growth.Counts[pool.Name]-len(begun), 0)
	if spare := p.spare(pool); spare < missing {
		return nil, p.noHostError(pool, missing-spare)
	}
	return append(where(begun, (*Machine).unfinished), p.addPending(pool, missing)...), nil
}

func (g Growth) reason(pool Pool) string {
	return pool.Name + " gains " + text.Count(g.Counts[pool.Name], "machine") + ", on request"
}

// Shrink returns the steps that remove the named machines. It leaves the others as they
// are, except to tell them of a server that goes.
func Shrink(declared Declared, observed Observed, names []string) (Plan, error) {
	const why = "it is not wanted any more"
	p := newPlanner(declared, observed)
	leaving := func(m *Machine) bool { return slices.Contains(names, m.Name) }
	return p.run(
		func() error {
			for _, m := range p.removalOrder(p.ControlPlane, where(p.servers(), leaving)) {
				if err := p.removeServer(m, why); err != nil {
					return err
				}
			}
			return nil
		},
		func() error { return p.remove(where(p.workers(), leaving), because(why)) },
	)
}
