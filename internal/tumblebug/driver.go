package tumblebug

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/secret"
)

const (
	// templateLabel holds the digest of a VM's template, so that a lost state can be rebuilt.
	templateLabel = "planrun-template"
	// account is the one that CB-Spider makes on every VM, whatever is asked for.
	account = "cb-user"
)

// Settings say where CB-Tumblebug is, and where it makes a cluster's machines.
type Settings struct {
	URL        string `json:"url"`
	Namespace  string `json:"namespace"`
	Connection string `json:"connection"`
	CIDR       string `json:"cidr"`
	AdminCIDR  string `json:"admin_cidr"`
	// AdminPorts are open to AdminCIDR, and PublicPorts to all, each as PORT[-PORT]/PROTOCOL.
	AdminPorts  []string `json:"admin_ports"`
	PublicPorts []string `json:"public_ports"`
	// Tunnel means that users reach the API server through SSH.
	Tunnel bool `json:"-"`
}

// Rules returns the security group's inbound rules.
func (s Settings) Rules() []Rule {
	admin := "22,6443"
	if s.Tunnel {
		admin = "22"
	}
	// The network's protocols are named one by one: given ALL, CB-Spider's drivers for
	// NCP and NHN ignore the range, and let in the world.
	rules := []Rule{{"TCP", admin, s.AdminCIDR}, {"TCP", "1-65535", s.CIDR}, {"UDP", "1-65535", s.CIDR}, {"ICMP", "", s.CIDR}}
	open := func(entries []string, from string) {
		for _, entry := range entries {
			ports, protocol, _ := strings.Cut(entry, "/")
			rules = append(rules, Rule{protocol, ports, from})
		}
	}
	open(s.AdminPorts, s.AdminCIDR)
	open(s.PublicPorts, "0.0.0.0/0")
	return rules
}

// A Driver is a [provider.Driver]. Its cluster has the name of its site.
type Driver struct {
	Client *Client
	Site   Site
	// Mask is given the site's key.
	Mask *secret.Mask
}

// NewDriver takes its credentials from the environment. It contacts nothing.
func NewDriver(cluster string, settings Settings, mask *secret.Mask) (Driver, error) {
	config := Config{
		URL: settings.URL, Namespace: settings.Namespace, Username: os.Getenv("PLANRUN_TUMBLEBUG_USERNAME"),
		Password: os.Getenv("PLANRUN_TUMBLEBUG_PASSWORD"), Token: os.Getenv("PLANRUN_TUMBLEBUG_TOKEN"),
	}
	mask.Add(config.Password)
	mask.Add(config.Token)
	site := Site{Name: cluster, Connection: settings.Connection, CIDR: settings.CIDR, Rules: settings.Rules()}
	client, err := New(config)
	return Driver{Client: client, Site: site, Mask: mask}, errors.Join(err, site.Check())
}

// List gives each VM the key that the server holds for the site.
func (d Driver) List(ctx context.Context) (vms []provider.VM, err error) {
	defer wrapError(&err, "cluster", d.Site.Name)
	ctx, cancel := context.WithTimeout(ctx, d.Client.config.Timeout)
	defer cancel()

	members, err := d.Client.members(ctx, d.Site.Name)
	if len(members) == 0 {
		return nil, err
	}
	key, err := d.Client.key(ctx, d.Site.Name)
	if err != nil {
		return nil, err
	}
	d.Mask.Add(key)
	for _, m := range members {
		vms = append(vms, provider.VM{
			ID: m.ID, Name: m.Name, Template: m.Labels[templateLabel], Status: m.status(), Message: d.Client.errorMessage([]byte(m.Message)),
			Address: m.PrivateIP, PublicAddress: m.PublicIP, SSHPort: cmp.Or(m.SSHPort, 22), User: cmp.Or(m.User, account), PrivateKey: key,
		})
	}
	return vms, nil
}

// Create asks again if its request is lost, and no VM has come of it.
func (d Driver) Create(ctx context.Context, request provider.Request) (err error) {
	if err := checkName("VM", request.Machine); err != nil {
		return err
	}
	defer wrapError(&err, "VM", request.Machine)
	ctx, cancel := context.WithTimeout(ctx, d.Client.config.Timeout)
	defer cancel()

	return d.Client.insist(ctx, d.Client.hasMember(d.Site.Name, request.Machine), func() error { return d.Client.postVM(ctx, d.Site, request) })
}

// Delete returns once the cloud has terminated the VM and the server has forgotten it.
// One that is still being created is waited for.
func (d Driver) Delete(ctx context.Context, id string) (err error) {
	defer wrapError(&err, "VM", id)
	ctx, cancel := context.WithTimeout(ctx, d.Client.config.Timeout)
	defer cancel()

	c, cluster := d.Client, d.Site.Name
	return c.remove(ctx, c.check("infra", cluster, "checkNode", id), c.path("infra", cluster, "node", id))
}

// EnsureInfrastructure gets or creates the network, the security group and the key.
func (d Driver) EnsureInfrastructure(ctx context.Context) error {
	return d.Client.ensureSite(ctx, d.Site)
}

// DeleteInfrastructure deletes them, and fails while the cluster has a VM.
func (d Driver) DeleteInfrastructure(ctx context.Context) error {
	if err := d.Client.deleteCluster(ctx, d.Site.Name); err != nil {
		return err
	}
	return d.Client.deleteSite(ctx, d.Site.Name)
}
