package topology

// Observed is a cluster's actual state.
type Observed struct {
	// Infrastructure is the digest that was last applied.
	Infrastructure string
	// Initialized means that a cluster exists, even if its API is not reachable.
	Initialized, APIReachable bool
	// Restoring means that the run is a restore, which has loaded its backup.
	Restoring bool
	// Serial is the highest number that any machine has had.
	Serial int
	// Machines are oldest first.
	Machines []Machine
	// UnreachableHosts names the static hosts that have no known machine and do not answer over SSH.
	UnreachableHosts []string
}

// A Machine is a host or a VM, with its Node. Its JSON is part of the state file.
type Machine struct {
	Name string `json:"name"`
	Pool string `json:"pool"`
	// Host is the name of its static host.
	Host   string `json:"host,omitempty"`
	Phase  Phase  `json:"phase"`
	Reason string `json:"reason,omitempty"`
	// Template is the digest of what it was made from.
	Template string `json:"template,omitempty"`
	// Version is what its Node reports or, before that, what it is being given.
	Version string  `json:"version,omitempty"`
	Applied Applied `json:"applied,omitzero"`
	HasNode bool    `json:"has_node,omitempty"`
	// Rejoining means that it was in the cluster before a restore, so it may hold volumes
	// though it has yet to join.
	Rejoining bool `json:"rejoining,omitempty"`
	// Protected lists the protected claims whose volumes are on its disks.
	Protected []string `json:"protected,omitempty"`

	Ready bool `json:"-"`
	// Unreachable means that it does not answer over SSH.
	Unreachable bool `json:"-"`
	// Gone means that its provider does not have it, or reports it as failed.
	Gone bool `json:"-"`
	// StartFailed means that this run has tried to start or repair it, and failed.
	StartFailed bool `json:"-"`
	// Duplicated means that its provider runs a second machine under its name.
	Duplicated bool `json:"-"`
	// Expiring means that a certificate expires soon or has expired, and Expired that it has.
	Expiring, Expired bool     `json:"-"`
	Metadata          Metadata `json:"-"`
}

// Applied is the configuration that planrun last applied to a machine, and any change in progress.
type Applied struct {
	Bootstrap string `json:"bootstrap,omitempty"`
	Config    string `json:"config,omitempty"`
	// Servers names the control-plane machines through which it reaches the API.
	Servers    []string `json:"servers,omitempty"`
	InProgress Intent   `json:"begun,omitempty"`
}

// An Intent is a change in progress on a Running machine. It is recorded before the change starts.
type Intent string

// The intents.
const (
	Updating Intent = "updating"
	// Drained is Updating, on a machine that planrun must also uncordon.
	Drained Intent = "drained"
	Leaving Intent = "leaving"
	// Renewing lasts until the services are healthy with their new certificates.
	Renewing Intent = "renewing"
	// Reconnecting means that the Node came from a backup, and its machine has yet to follow.
	Reconnecting Intent = "reconnecting"
)

func (m *Machine) subject() string { return Step{Machine: m.Name, Host: m.Host}.Subject() }

func (m *Machine) broken() bool { return m.Phase == Failed || m.Phase == Deleting }

func (m *Machine) unfinished() bool {
	return m.Phase == Pending || m.Phase == Provisioning || m.Phase == Provisioned
}

func (m *Machine) updating() bool {
	return m.Phase == Running && m.Applied.InProgress != "" && m.Applied.InProgress != Renewing
}

func (m *Machine) available() bool { return m.Phase == Running && m.Ready && !m.updating() }

// serving machines run pods. One that has Failed does, if its Node has recovered.
func (m *Machine) serving() bool {
	return m.available() || m.Phase == Failed && m.Ready && m.Applied.InProgress == ""
}

// stopped reports whether the machine is not Ready, and starting its services is the
// only repair to try.
func (m *Machine) stopped() bool {
	return m.Phase == Running && !m.Ready && (!m.updating() || m.Unreachable)
}

func (m *Machine) etcdMember() bool { return m.HasNode }

func (m *Machine) healthyMember() bool { return m.HasNode && m.Ready }

// where returns the machines for which keep holds.
func where(machines []*Machine, keep func(*Machine) bool) (kept []*Machine) {
	for _, m := range machines {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}
