package program

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/taskserv"
)

// protocol changes only when a program written for the last version would go wrong.
// Either side ignores the fields that it does not know.
const protocol = 1

// A request is what the program reads on standard input.
type request struct {
	Protocol  int            `json:"protocol"`
	Operation string         `json:"operation"`
	Cluster   string         `json:"cluster"`
	Params    map[string]any `json:"params"`
	Machine   *newMachine    `json:"machine,omitempty"` // to create
	ID        string         `json:"id,omitempty"`      // to delete
}

type newMachine struct {
	Name     string         `json:"name"`
	Template string         `json:"template"`
	Spec     string         `json:"spec,omitempty"`
	Image    string         `json:"image,omitempty"`
	DiskSize int            `json:"disk_size,omitempty"`
	Params   map[string]any `json:"params"`
}

// A listedMachine is an entry in the reply to "list".
type listedMachine struct {
	ID            string          `json:"id"`
	Cluster       string          `json:"cluster"`
	Name          string          `json:"name"`
	Template      string          `json:"template"`
	Created       time.Time       `json:"created"`
	Status        provider.Status `json:"status"`
	Message       string          `json:"message"`
	Address       string          `json:"address"`
	PublicAddress string          `json:"public_address"`
	SSHPort       int             `json:"ssh_port"`
}

// parseList returns the cluster's machines, oldest first. Another cluster's are left
// out, so that a program's loose filter cannot get them deleted.
func parseList(content []byte, cluster string) ([]provider.VM, error) {
	var reply struct {
		Protocol int               `json:"protocol"`
		Machines []json.RawMessage `json:"machines"`
	}
	// The reply is not quoted, as it may be anything that the program printed.
	switch err := json.Unmarshal(content, &reply); {
	case reply.Protocol > protocol:
		return nil, fmt.Errorf("it answered in protocol %d, and this planrun knows %d: upgrade planrun", reply.Protocol, protocol)
	case err != nil, reply.Protocol != protocol, reply.Machines == nil:
		return nil, fmt.Errorf(`its standard output must be {"protocol": %d, "machines": [...]} and nothing else`, protocol)
	}
	var ours []listedMachine
	seen := map[string]bool{}
	for i, entry := range reply.Machines {
		var m listedMachine
		err := json.Unmarshal(entry, &m)
		if m.Cluster != "" && m.Cluster != cluster {
			continue
		}
		if err == nil {
			err = m.check()
		}
		if err == nil && seen[m.ID] {
			err = fmt.Errorf("an earlier machine has the id %q too", m.ID)
		}
		if err != nil {
			return nil, fmt.Errorf("machines[%d]: %w", i, err)
		}
		ours, seen[m.ID] = append(ours, m), true
	}
	slices.SortStableFunc(ours, func(a, b listedMachine) int { return a.Created.Compare(b.Created) })
	var vms []provider.VM
	for _, m := range ours {
		vms = append(vms, provider.VM{
			ID: m.ID, Name: m.Name, Template: m.Template, Status: m.Status, Message: m.Message,
			Address: m.Address, PublicAddress: m.PublicAddress, SSHPort: m.SSHPort,
		})
	}
	return vms, nil
}

func (m listedMachine) check() error {
	statuses := []provider.Status{provider.Creating, provider.Running, provider.Stopped, provider.Failed, provider.Deleting}
	switch {
	case m.ID == "" || m.Cluster == "" || m.Name == "" || m.Template == "" || m.Created.IsZero():
		return errors.New("it needs id, cluster, name, template and created")
	case !taskserv.ValidName(m.Name): // it names a file
		return fmt.Errorf("%q is not a name that planrun gave", m.Name)
	case !slices.Contains(statuses, m.Status):
		return fmt.Errorf("its status is %q, and must be one of %q", m.Status, statuses)
	case m.Status == provider.Running && m.Address == "" && m.PublicAddress == "":
		return errors.New("it is running, and has no address")
	case m.SSHPort < 0 || m.SSHPort > math.MaxUint16:
		return fmt.Errorf("%d is not a port", m.SSHPort)
	}
	for _, address := range []string{m.Address, m.PublicAddress} {
		if ip, err := netip.ParseAddr(address); address != "" && (err != nil || ip.Zone() != "") {
			return fmt.Errorf("%q is not an IP address", address)
		}
	}
	return nil
}
