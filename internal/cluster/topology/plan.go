package topology

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/planrun/planrun/internal/text"
)

// A Plan is stages that run in order. The steps of a stage run concurrently.
type Plan struct {
	Stages [][]Step `json:"stages"`
	// Partial means that the rest can be planned only once these steps have run.
	Partial bool `json:"partial,omitempty"`
	// Unresolved explains each machine that no step can repair, and what to do. A run with
	// any of them fails, after running all its steps.
	Unresolved []string `json:"left,omitempty"`
	// Deferred explains each removal that a restore leaves to a later apply.
	Deferred []string `json:"deferred,omitempty"`
	// Losses says what a restore does not bring back.
	Losses []string `json:"losses,omitempty"`
	// Added lists what the plan counts as declared, though the file does not have it.
	Added []Addition `json:"added,omitempty"`
}

// An Addition is a number of machines that were added to a pool on request.
type Addition struct {
	Pool     string `json:"pool"`
	Replicas int    `json:"replicas"`
	Spec     string `json:"spec,omitempty"`
}

func (a Addition) String() string {
	line := "Added over HTTP: " + text.Count(a.Replicas, "machine") + " in " + a.Pool
	if a.Spec != "" {
		line += " (" + a.Spec + ")"
	}
	return line
}

// A Step is one change, to one machine unless it is to the infrastructure.
type Step struct {
	Verb    Verb   `json:"verb"`
	Machine string `json:"machine,omitempty"`
	Pool    string `json:"pool,omitempty"`
	Host    string `json:"host,omitempty"`
	Why     string `json:"why"`

	// Version is what the machine is to run.
	Version string `json:"version,omitempty"`
	// Peer is the control-plane machine whose API server the step uses. It is empty if
	// there is no cluster.
	Peer string `json:"peer,omitempty"`
	// Servers names the control-plane machines that the machine should connect to.
	Servers []string `json:"servers,omitempty"`
	// Drain means that the machine's pods are evicted first.
	Drain bool `json:"drain,omitempty"`
	// Fatal means that if the step fails, the machine has Failed.
	Fatal bool `json:"fatal,omitempty"`
	// Optional means that a failure sets the machine's StartFailed, and the rest is planned again.
	Optional bool `json:"optional,omitempty"`
}

// A Verb is the kind of a [Step].
type Verb string

// The verbs.
const (
	// Build gets or creates what the machines share, and Demolish deletes it.
	Build    Verb = "build"
	Demolish Verb = "demolish"
	// Provision gets a machine from the provider.
	Provision Verb = "provision"
	// Prune deletes duplicate VMs, which a delayed create request can leave.
	Prune Verb = "prune"
	// Init creates the cluster on its first machine, and Join adds any other.
	Init Verb = "found"
	Join Verb = "join"
	// Start restarts the services of a machine that is not Ready, and reinstalls them if need be.
	Start Verb = "start"
	// Repair does the same for a Failed machine, which is then Running again.
	Repair Verb = "repair"
	// Update changes a machine's version or configuration in place.
	Update Verb = "update"
	// Renew gives a machine new certificates, and restarts what uses them.
	Renew Verb = "renew"
	// Label sets a Node's labels, annotations and taints.
	Label Verb = "label"
	// Repoint tells a machine where the control plane now is.
	Repoint Verb = "repoint"
	// Remove takes a machine out of the cluster and gives it back to the provider.
	Remove Verb = "remove"
	// Backup saves the cluster in a file.
	Backup Verb = "backup"
	// Unpack copies a backup to a server, and Load starts the cluster from it there.
	Unpack Verb = "unpack"
	Load   Verb = "restore"
	// Reset makes a machine forget its cluster, and keeps its volumes.
	Reset Verb = "reset"
	// Reconnect brings a worker back to a restored cluster.
	Reconnect Verb = "reconnect"
)

// Has reports whether any step has the verb.
func (p Plan) Has(verb Verb) bool {
	return slices.ContainsFunc(slices.Concat(p.Stages...), func(step Step) bool { return step.Verb == verb })
}

// String lists the steps and their reasons, numbered by stage.
func (p Plan) String() string {
	var text strings.Builder
	for _, added := range p.Added {
		fmt.Fprintln(&text, added)
	}
	if len(p.Stages)+len(p.Unresolved)+len(p.Deferred) == 0 {
		return text.String() + "Nothing to change.\n"
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for i, stage := range p.Stages {
		number := fmt.Sprintf("%d.", i+1)
		for _, step := range stage {
			verb := string(step.Verb)
			if step.Drain {
				verb = "drain, " + verb
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", number, verb, step.Subject(), step.Why)
			number = ""
		}
	}
	_ = table.Flush() // a Builder takes everything
	if p.Partial {
		text.WriteString("The rest is planned once these steps have run.\n")
	}
	for _, left := range slices.Concat(p.Unresolved, p.Deferred) {
		text.WriteString("Left as it is: " + left + "\n")
	}
	for _, loss := range p.Losses {
		text.WriteString("Lost: " + loss + "\n")
	}
	return text.String()
}

// Subject names what the step changes.
func (s Step) Subject() string {
	switch {
	case s.Machine == "":
		return "infrastructure"
	case s.Host == "":
		return s.Machine
	}
	return s.Machine + " on " + s.Host
}
