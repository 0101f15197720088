package server

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/cluster/topology"
)

// cspLabel is the label in which CB-Ladybug keeps a Node's cloud.
const cspLabel = "topology.cloud-barista.github.io/csp"

// A status is the body of an error, and of the reply to a DELETE.
type status struct {
	Kind    string `json:"kind"`
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func statusf(code int, format string, args ...any) status {
	return status{Kind: "Status", Code: code, Message: fmt.Sprintf(format, args...)}
}

func (s status) Error() string { return s.Message }

type list[T any] struct {
	Kind  string `json:"kind"`
	Items []T    `json:"items"`
}

type clusterBody struct {
	Name       string `json:"name"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	K8sVersion string `json:"k8sVersion"`
	Status     struct {
		Phase   string `json:"phase"`
		Reason  string `json:"reason"`
		Message string `json:"message"`
	} `json:"status"`
	CPLeader    string     `json:"cpLeader"`
	CreatedTime string     `json:"createdTime"`
	Nodes       []nodeBody `json:"nodes"`
	// ClusterConfig stays empty. CB-Ladybug puts the administrator's kubeconfig there.
	ClusterConfig string `json:"clusterConfig"`
}

type nodeBody struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Role        string `json:"role"`
	PublicIP    string `json:"publicIp"`
	PrivateIP   string `json:"privateIp"`
	Spec        string `json:"spec"`
	CSP         string `json:"csp"`
	CreatedTime string `json:"createdTime"`
	CSPLabel    string `json:"cspLabel"`
	RegionLabel string `json:"regionLabel"`
	ZoneLabel   string `json:"zoneLabel"`
	// Credential stays empty. CB-Ladybug puts the SSH key there.
	Credential string `json:"credential"`

	// The rest are planrun's own.
	Pool  string         `json:"pool"`
	Phase topology.Phase `json:"phase"`
	Added bool           `json:"added"`
}

func namespaceOf(inventory cluster.Inventory) string { return cmp.Or(inventory.Namespace, "default") }

func newCluster(inventory cluster.Inventory) clusterBody {
	c := clusterBody{Name: inventory.Name, Kind: "Cluster", Namespace: namespaceOf(inventory), Nodes: []nodeBody{}}
	cloud, _, _ := strings.Cut(inventory.Connection, "-") // it is PROVIDER-REGION
	var failures []string
	deleting := 0
	for _, m := range inventory.Machines {
		node := newNode(m, cmp.Or(cloud, inventory.Provider))
		c.Nodes, c.CreatedTime = append(c.Nodes, node), cmp.Or(c.CreatedTime, node.CreatedTime)
		switch {
		case m.Phase == topology.Failed:
			failures = append(failures, m.Name+": "+m.Reason)
		case m.Phase == topology.Deleting:
			deleting++
		case m.Phase == topology.Running && m.Pool == topology.ControlPlane && c.CPLeader == "":
			c.CPLeader, c.K8sVersion = m.Name, m.Version
		}
	}
	switch s := &c.Status; {
	case deleting > 0 && deleting == len(c.Nodes):
		s.Phase = "Deleting"
	case inventory.Busy:
		s.Phase = "Provisioning"
	case inventory.Trouble != "":
		s.Phase, s.Reason, s.Message = "Failed", "NotObserved", inventory.Trouble
	case failures != nil:
		s.Phase, s.Reason, s.Message = "Failed", "NodeFailed", strings.Join(failures, "; ")
	case c.CPLeader == "":
		s.Phase = "Pending"
	case inventory.Unfinished:
		s.Phase = "Provisioning"
	default:
		s.Phase = "Provisioned"
	}
	return c
}

func newNode(m cluster.InventoryMachine, cloud string) nodeBody {
	label := func(key string) string {
		if value := m.Node.Labels[key]; value != "" {
			return key + "=" + value
		}
		return ""
	}
	node := nodeBody{
		Name: m.Name, Kind: "Node", Role: "worker", PublicIP: m.PublicAddress, PrivateIP: m.Address, Spec: m.Spec, CSP: cloud,
		CSPLabel: label(cspLabel), RegionLabel: label(corev1.LabelTopologyRegion), ZoneLabel: label(corev1.LabelTopologyZone),
		Pool: m.Pool, Phase: m.Phase, Added: m.Added,
	}
	if m.Pool == topology.ControlPlane {
		node.Role = "control-plane"
	}
	if !m.Node.Created.IsZero() {
		node.CreatedTime = m.Node.Created.UTC().Format(time.RFC3339)
	}
	return node
}
