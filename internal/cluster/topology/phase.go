package topology

import (
	"fmt"
	"slices"
)

// A Phase is where a machine is in its life.
type Phase string

// The phases.
const (
	// Pending machines have a name, and nothing has been asked of the provider.
	Pending Phase = "Pending"
	// Provisioning machines may exist at the provider.
	Provisioning Phase = "Provisioning"
	// Provisioned machines exist, and have not finished joining.
	Provisioned Phase = "Provisioned"
	// Running machines have had a Ready Node with their provider ID.
	Running  Phase = "Running"
	Deleting Phase = "Deleting"
	Deleted  Phase = "Deleted"
	// Failed machines keep their reason until they are repaired or replaced.
	Failed Phase = "Failed"
)

// transitions is the one table of the phases that may follow each phase.
var transitions = map[Phase][]Phase{
	Pending:      {Provisioning, Deleting, Failed},
	Provisioning: {Provisioned, Deleting, Failed},
	Provisioned:  {Running, Deleting, Failed},
	Running:      {Deleting, Failed},
	Failed:       {Running, Deleting},
	Deleting:     {Deleted},
	Deleted:      {},
}

// Known reports whether p is one of the phases.
func (p Phase) Known() bool { return transitions[p] != nil }

// Enter moves the machine to a phase, if the table allows it or it is already there.
func (m *Machine) Enter(next Phase) error {
	if next != m.Phase && !slices.Contains(transitions[m.Phase], next) {
		return fmt.Errorf("machine %s cannot go from %s to %s", m.Name, m.Phase, next)
	}
	m.Phase = next
	return nil
}
