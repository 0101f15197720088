package tumblebugtest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A group is a request for nodes. Its name is not theirs: they are NAME-1, NAME-2 and so on.
type group struct {
	Name, ConnectionName, CSPImageName          string
	SpecID, ImageID, VNetID, SubnetID, SSHKeyID string
	SecurityGroupIDs                            []string
	NodeGroupSize, RootDiskSize                 int
	Label                                       map[string]string
}

func (g group) invalid() bool {
	required := []string{g.ConnectionName, g.SpecID, g.ImageID, g.VNetID, g.SubnetID, g.SSHKeyID}
	return !validName.MatchString(g.Name) || slices.Contains(required, "") || len(g.SecurityGroupIDs) == 0
}

type node struct {
	ID            string            `json:"id"`
	Group         string            `json:"nodeGroupId"`
	CloudID       string            `json:"cspResourceId,omitempty"`
	Status        string            `json:"status"`
	TargetAction  string            `json:"targetAction"`
	SystemMessage string            `json:"systemMessage"`
	PublicIP      string            `json:"publicIP"`
	PrivateIP     string            `json:"privateIP"`
	SSHPort       int               `json:"sshPort"`
	User          string            `json:"nodeUserName,omitempty"`
	Label         map[string]string `json:"label"`

	request   group
	number    int
	uses      []resourceID
	deletions int
}

func (r request) node() *node {
	if r.infra() != nil {
		for _, n := range r.infra().Nodes {
			if n.ID == r.PathValue("id") {
				return n
			}
		}
	}
	return nil
}

func (*Server) checkNode(r request) reply { return ok(object{"exists": r.node() != nil}) }

func (*Server) getNode(r request) reply {
	if r.node() == nil {
		return fail(http.StatusInternalServerError, "no Node found with Key %s", r.PathValue("id"))
	}
	return ok(r.node())
}

func (s *Server) addNode(r request) reply {
	var g group
	switch {
	case !r.decode(&g) || g.invalid():
		return fail(http.StatusInternalServerError, "request validation failed")
	case r.infra() == nil:
		return noInfra(r)
	}
	return s.provision(r.namespace, r.infra(), g)
}

// provision records the nodes at once, and answers when the cloud has made them.
// It fails only if all did, and even then their records stay.
func (s *Server) provision(ns *namespace, i *infra, groups ...group) reply {
	var added []*node
	for _, g := range groups {
		for range max(g.NodeGroupSize, 1) {
			added = append(added, i.add(g))
		}
	}
	var ids []string
	failed := 0
	for _, n := range added {
		ids = append(ids, n.ID)
		if err := s.boot(ns, n); err != nil {
			n.Status, n.SystemMessage = "Failed", err.Error()
			failed++
		}
		n.TargetAction = "None"
	}
	if failed == len(added) {
		return fail(http.StatusInternalServerError, "all %d VMs failed to create", failed)
	}
	return ok(object{"id": i.ID, "node": i.Nodes, "newNodeList": ids})
}

// add never finds a name taken: it counts on from the group's last node.
func (i *infra) add(g group) *node {
	n := &node{
		Group: strings.ToLower(g.Name), Status: "Creating", TargetAction: "Create",
		request: g, number: 1,
	}
	for _, other := range i.Nodes {
		if other.Group == n.Group {
			n.number = max(n.number, other.number+1)
		}
	}
	n.ID = n.Group + "-" + strconv.Itoa(n.number)
	i.Nodes = append(i.Nodes, n)
	return n
}

// deleteNode gives one answer to every failure. With force, it forgets the VM and leaves it running.
func (s *Server) deleteNode(r request) reply {
	n, i := r.node(), r.infra()
	if n == nil || r.URL.Query().Get("option") != "force" && !s.terminate(n) {
		return fail(http.StatusBadRequest, "Failed to delete the Node info")
	}
	i.Nodes = slices.DeleteFunc(i.Nodes, func(other *node) bool { return other == n })
	return ok(object{"message": "Deleted the Node info"})
}
