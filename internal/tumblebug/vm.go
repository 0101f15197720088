package tumblebug

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// The statuses that the client acts on. There are more, such as Suspended and Undefined.
const (
	Creating    = "Creating"
	Running     = "Running"
	Failed      = "Failed"
	Terminating = "Terminating"
	Terminated  = "Terminated"
)

// A VM is a machine of a cluster. To the server, a cluster is an "infra", and a
// VM is the first member of a "node group" that has its name.
type VM struct {
	Name      string            `json:"nodeGroupId"`
	ID        string            `json:"id"` // the server's
	Status    string            `json:"status"`
	Message   string            `json:"systemMessage"` // why it failed
	PublicIP  string            `json:"publicIP"`
	PrivateIP string            `json:"privateIP"`
	SSHPort   int               `json:"sshPort"`
	User      string            `json:"nodeUserName"`
	Labels    map[string]string `json:"label"` // with some of the server's own
	// Duplicated means that younger VMs have its name too. Only VMs sets it.
	Duplicated bool `json:"-"`
}

// A member is the server's record of a VM.
type member struct {
	VM
	TargetAction string `json:"targetAction"`
}

// VMs returns a cluster's VMs by name, failed ones included. A name appears
// once, with the oldest VM that has it.
func (c *Client) VMs(ctx context.Context, cluster string) (vms []VM, err error) {
	defer wrapError(&err, "cluster", cluster)
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()

	members, err := c.members(ctx, cluster)
	for _, m := range members {
		if last := len(vms) - 1; last >= 0 && vms[last].Name == m.Name {
			vms[last].Duplicated = true
		} else {
			vms = append(vms, m.VM)
		}
	}
	return vms, err
}

// DeleteVM returns once the cloud has terminated the VM and the server has
// forgotten it. One that is still being created is waited for. Absent is success.
func (c *Client) DeleteVM(ctx context.Context, cluster, name string) error {
	return c.deleteNamed(ctx, cluster, name, 0)
}

// DeleteDuplicates is DeleteVM for all but the oldest VM of a name.
func (c *Client) DeleteDuplicates(ctx context.Context, cluster, name string) error {
	return c.deleteNamed(ctx, cluster, name, 1)
}

func (c *Client) deleteNamed(ctx context.Context, cluster, name string, keep int) (err error) {
	defer wrapError(&err, "VM", name)
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()

	members, err := c.membersNamed(ctx, cluster, name)
	if err != nil {
		return err
	}
	return c.removeMembers(ctx, cluster, members[min(keep, len(members)):])
}

// DeleteCluster removes the record of a cluster that has no VMs left.
func (c *Client) DeleteCluster(ctx context.Context, cluster string) (err error) {
	defer wrapError(&err, "cluster", cluster)
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()

	members, err := c.members(ctx, cluster)
	if err != nil {
		return err
	}
	if len(members) > 0 {
		return fmt.Errorf("it still has VM %s", members[0].Name)
	}
	return c.remove(ctx, c.check("checkInfra", cluster), c.path("infra", cluster))
}

// members lists a cluster by name, and the members of one name from the oldest.
func (c *Client) members(ctx context.Context, cluster string) ([]member, error) {
	if err := checkName("cluster", cluster); err != nil {
		return nil, err
	}
	if found, err := c.check("checkInfra", cluster)(ctx); !found {
		return nil, err
	}
	var infra struct{ Node []member }
	if err := c.get(ctx, c.path("infra", cluster), &infra, c.listings); err != nil {
		return nil, err
	}
	for i, m := range infra.Node {
		infra.Node[i].Message = c.errorMessage([]byte(m.Message))
		infra.Node[i].SSHPort = cmp.Or(m.SSHPort, 22)
	}
	slices.SortFunc(infra.Node, func(a, b member) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID))
	})
	return infra.Node, nil
}

func (c *Client) membersNamed(ctx context.Context, cluster, name string) ([]member, error) {
	members, err := c.members(ctx, cluster)
	return slices.DeleteFunc(members, func(m member) bool { return m.Name != name }), err
}

func (c *Client) removeMembers(ctx context.Context, cluster string, members []member) error {
	for _, m := range members {
		if err := c.remove(ctx, c.check("infra", cluster, "checkNode", m.ID), c.path("infra", cluster, "node", m.ID)); err != nil {
			return err
		}
	}
	return nil
}
