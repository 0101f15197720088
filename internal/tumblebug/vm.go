package tumblebug

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/cluster/provider"
)

// A member is the server's record of a VM. To the server, a cluster is an "infra", and
// a machine's VM is the first member of a "node group" that has the machine's name.
type member struct {
	Name         string            `json:"nodeGroupId"`
	ID           string            `json:"id"`
	Status       string            `json:"status"`
	TargetAction string            `json:"targetAction"`
	Message      string            `json:"systemMessage"` // why it failed
	PublicIP     string            `json:"publicIP"`
	PrivateIP    string            `json:"privateIP"`
	SSHPort      int               `json:"sshPort"`
	User         string            `json:"nodeUserName"`
	Labels       map[string]string `json:"label"` // set only once the cloud has made it
}

func (m member) status() provider.Status {
	switch {
	case m.Status == "Failed":
		return provider.Failed
	case m.Status == "Terminating", m.Status == "Terminated":
		return provider.Deleting
	// The status can be updated before the rest of the record.
	case m.Status == "Creating", m.TargetAction == "Create" && (m.Status != "Running" || m.PublicIP+m.PrivateIP == ""):
		return provider.Creating
	case m.Status == "Running":
		return provider.Running
	}
	return provider.Stopped // Suspended, Rebooting, Undefined and more
}

// members lists a cluster by name, and the members of one name from the oldest.
func (c *Client) members(ctx context.Context, cluster string) ([]member, error) {
	if found, err := c.check("checkInfra", cluster)(ctx); !found {
		return nil, err
	}
	var infra struct{ Node []member }
	if err := c.get(ctx, c.path("infra", cluster), &infra, c.listings); err != nil {
		return nil, err
	}
	slices.SortFunc(infra.Node, func(a, b member) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID))
	})
	return infra.Node, nil
}

func (c *Client) hasMember(cluster, name string) probe {
	return func(ctx context.Context) (bool, error) {
		members, err := c.members(ctx, cluster)
		return slices.ContainsFunc(members, func(m member) bool { return m.Name == name }), err
	}
}

// deleteCluster removes the record of a cluster that has no VMs left.
func (c *Client) deleteCluster(ctx context.Context, cluster string) (err error) {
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
