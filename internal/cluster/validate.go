package cluster

import (
	"fmt"
	"maps"
	"net"
	"slices"

	"github.com/planrun/planrun/internal/cluster/backup"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/taskserv"
)

// validate checks the rules that span fields, which the Nickel contract cannot.
func (d *declaration) validate() (errs []error) {
	report := func(format string, args ...any) { errs = append(errs, fmt.Errorf(format, args...)) }
	hosts, templates := slices.Sorted(maps.Keys(d.Hosts)), slices.Sorted(maps.Keys(d.Class.Workers))
	if _, reserved := d.Pools[topology.ControlPlane]; reserved {
		report("a worker pool cannot be named %q", topology.ControlPlane)
	}
	machines := 0
	for _, name := range d.poolNames() {
		p, t := d.pool(name)
		machines += p.Replicas
		if !taskserv.ValidName(name) || !taskserv.ValidName(d.Name+"-"+name+"-999999") {
			report("pool %q: the names of the cluster and the pool must be lower-case letters, digits and inner dashes, 55 at most together", name)
		}
		if name != topology.ControlPlane && p.Template != defaultTemplate && !slices.Contains(templates, p.Template) {
			report("pool %s: the class has no worker template %q%s", name, p.Template, suggest.Hint(p.Template, templates))
		}
		if err := p.Check(); err != nil {
			report("pool %s: %w", name, err)
		}
		for i, host := range t.Machine.Hosts {
			if !slices.Contains(hosts, host) {
				report("pool %s: there is no host %q%s", name, host, suggest.Hint(host, hosts))
			} else if slices.Contains(t.Machine.Hosts[:i], host) {
				report("pool %s: its template names host %s twice", name, host)
			}
		}
		if err := d.Class.Infrastructure.checkShape(t.Machine); err != nil {
			report("pool %s: %w", name, err)
		}
	}
	if err := d.Class.Infrastructure.check(); err != nil {
		errs = append(errs, err)
	}
	switch {
	case d.static() && machines > len(hosts):
		report("the pools want %d machines, and `hosts` has %d", machines, len(hosts))
	case !d.static() && len(hosts) > 0:
		report("`hosts` is only for the static provider")
	}
	if _, err := backup.ParseRecipients(d.Backup.Recipients); err != nil {
		report("backup.recipients: %w", err)
	}
	if err := d.SSH.Check(); err != nil {
		report("ssh: %w", err)
	}
	seen := map[ssh.Target]string{}
	for _, name := range hosts {
		host := d.Hosts[name]
		if host.NodeIP != "" && net.ParseIP(host.NodeIP) == nil {
			report("host %s: node_ip must be an IP address", name)
		}
		if err := host.Check(); err != nil {
			report("host %s: %w", name, err)
		}
		endpoint := endpointOf(host.Target)
		if duplicate := seen[endpoint]; duplicate != "" {
			report("hosts %s and %s have one address", duplicate, name)
		}
		seen[endpoint] = name
	}
	return errs
}
