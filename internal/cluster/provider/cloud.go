package provider

import (
	"strings"

	"github.com/planrun/planrun/internal/tumblebug"
)

// A Cloud is where CB-Tumblebug is, and where it makes a cluster's machines.
type Cloud struct {
	URL        string `json:"url"`
	Namespace  string `json:"namespace"`
	Connection string `json:"connection"`
	CIDR       string `json:"cidr"`
	AdminCIDR  string `json:"admin_cidr"`
	// PublicPorts are open to all, each as PORT[-PORT]/PROTOCOL.
	PublicPorts []string `json:"public_ports"`
	// Tunnel means that users reach the API server through SSH.
	Tunnel bool `json:"-"`
}

// Rules returns the security group's inbound rules.
func (c Cloud) Rules() []tumblebug.Rule {
	admin := "22,6443"
	if c.Tunnel {
		admin = "22"
	}
	rules := []tumblebug.Rule{
		{Protocol: "TCP", Ports: admin, CIDR: c.AdminCIDR},
		{Protocol: "TCP", Ports: "2379-2380,6443,10250", CIDR: c.CIDR}, // etcd, the API server and kubelets
		{Protocol: "UDP", Ports: "8472", CIDR: c.CIDR},                 // the pod network's VXLAN
	}
	for _, entry := range c.PublicPorts {
		ports, protocol, _ := strings.Cut(entry, "/")
		rules = append(rules, tumblebug.Rule{Protocol: protocol, Ports: ports, CIDR: "0.0.0.0/0"})
	}
	return rules
}
