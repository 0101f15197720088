package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/cluster/provider/program"
	"github.com/planrun/planrun/internal/tumblebug"
)

// An infrastructure is a class's choice of provider, with the settings of each.
type infrastructure struct {
	Provider string `json:"provider"`
	tumblebug.Settings
	program.Config
}

// The providers.
const (
	staticProvider    = "static"
	tumblebugProvider = "tumblebug"
	programProvider   = "program"
)

// openProvider contacts nothing.
func (c *Cluster) openProvider() (_ provider.Provider, err error) {
	d := c.declaration
	cloud := provider.Cloud{
		Login: d.SSH, SSH: c.hosts, ProbeTimeout: c.probeTimeout(), Pause: 2 * time.Second, KnownHosts: c.store.path("known_hosts"), Warn: c.warn,
	}
	switch i := d.Class.Infrastructure; i.Provider {
	case tumblebugProvider:
		cloud.Driver, err = tumblebug.NewDriver(d.Name, i.Settings, c.loader.Mask)
	case programProvider:
		cloud.Driver, err = program.NewDriver(d.Name, c.dir, i.Config)
	default:
		return provider.Static{Cluster: d.Name, Hosts: d.Hosts, SSH: c.hosts, ProbeTimeout: c.probeTimeout()}, nil
	}
	return cloud, err
}

// location says where the machines are. The state stores it, and refuses another.
func (i infrastructure) location() string {
	switch i.Provider {
	case tumblebugProvider:
		return fmt.Sprintf("%s/%s in %s", i.Namespace, i.Connection, i.CIDR)
	case programProvider:
		params, _ := json.Marshal(i.Params) // they came from JSON
		return "a program's cloud with the params " + string(params)
	}
	return "static hosts"
}

// digest changes with what the machines share. It is empty if planrun makes nothing of that.
func (i infrastructure) digest() string {
	if i.Provider != tumblebugProvider {
		return ""
	}
	return digest(i.Rules())
}

func (i infrastructure) check() error {
	firewall := len(i.PublicPorts)+len(i.AdminPorts) > 0 || i.AdminCIDR != "0.0.0.0/0"
	switch {
	case i.Provider == tumblebugProvider && (i.URL == "" || i.Namespace == "" || i.Connection == ""):
		return errors.New("class.infrastructure needs url, namespace and connection")
	case i.Provider == programProvider && len(i.Command) == 0:
		return errors.New("class.infrastructure needs a command")
	case i.Provider == programProvider && firewall:
		return errors.New("admin_cidr, admin_ports and public_ports are only for the provider 'tumblebug: with 'program, the firewall is yours")
	case i.Provider != programProvider && len(i.Command)+len(i.Params) > 0:
		return errors.New("class.infrastructure's command and params are only for the provider 'program")
	}
	return nil
}

// checkShape checks what a template asks of the provider. A program checks that itself.
func (i infrastructure) checkShape(shape provider.Shape) error {
	switch {
	case i.Provider != programProvider && len(shape.Params) > 0:
		return errors.New("machine.params is only for the provider 'program")
	case i.Provider == staticProvider && (shape.Spec != "" || shape.Image != "" || shape.DiskSize != 0):
		return errors.New("static hosts have no spec, image or disk_size")
	case i.Provider == tumblebugProvider && (shape.Spec == "" || shape.Image == ""):
		return errors.New("its template needs machine.spec and machine.image")
	}
	return nil
}
