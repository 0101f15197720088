package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/values"
)

// machineParams describes a machine to the distribution: dist.Machine, its pool and its version.
type machineParams struct {
	name, pool, version    string
	address, publicAddress string
	addressTaken           bool
	peer                   string
	servers                []string
}

// placeholderMachine lets a pool's operations be rendered before it has any machine.
func (c *Cluster) placeholderMachine(pool string) machineParams {
	return machineParams{name: "machine", pool: pool, address: "192.0.2.2", peer: "peer", servers: []string{"192.0.2.1"}}
}

func providerID(cluster, machine string) string { return "planrun://" + cluster + "/" + machine }

func (c *Cluster) request(m machineParams) taskserv.Request {
	d := c.declaration
	var servers []any
	for _, address := range m.servers {
		servers = append(servers, address)
	}
	machine := map[string]any{
		"name": m.name, "control_plane": m.pool == topology.ControlPlane, "provider_id": providerID(d.Name, m.name),
		"address": m.address, "address_taken": m.addressTaken, "public_address": cmp.Or(m.publicAddress, m.address), "peer": cmp.Or(m.peer, m.name),
	}
	if servers != nil {
		machine["servers"] = servers
	}
	if d.Endpoint != "" {
		machine["endpoint"] = d.Endpoint
	}
	_, template := d.pool(m.pool)
	return taskserv.Request{Folder: c.distribution, Values: values.Set{}.
		With(c.file+": class.values", d.Class.Values).
		With(c.file+": values", d.Values).
		With(c.file+": the bootstrap of "+m.pool, template.Bootstrap).
		With(c.file, map[string]any{"name": d.Name, "version": cmp.Or(m.version, d.Version), "machine": machine})}
}

// operations returns the steps of the distribution's operations on a machine, in turn.
func (c *Cluster) operations(ctx context.Context, m machineParams, names ...string) ([]engine.Step, error) {
	distribution, err := c.loader.Load(ctx, c.request(m))
	if err != nil {
		return nil, err
	}
	var steps []engine.Step
	for _, name := range names {
		if !slices.Contains(distribution.Operations(), name) {
			continue
		}
		plan, err := distribution.Plan(ctx, name)
		if err != nil {
			return nil, err
		}
		steps = append(steps, plan.Steps...)
	}
	return steps, nil
}

func (c *Cluster) actions() engine.Actions { return actions.For(&engine.Plan{Dir: c.distribution.Dir}) }

// desiredTopology reduces the declaration to what the planner compares.
func (c *Cluster) desiredTopology(ctx context.Context) (topology.Declared, error) {
	d := c.declaration
	declared := topology.Declared{
		Name: d.Name, Version: d.Version, Static: d.static(), StableEndpoint: d.Endpoint != "", DestroyVolumes: c.options.DestroyVolumes,
		Infrastructure: d.Class.Infrastructure.digest(),
	}
	first := c.placeholderMachine(topology.ControlPlane)
	first.peer, first.servers = first.name, []string{first.address}
	if _, err := c.checkOperations(ctx, first); err != nil {
		return declared, err
	}
	// A distribution may reject IPv6, and the placeholders have only IPv4 addresses.
	for _, name := range slices.Sorted(maps.Keys(d.Hosts)) {
		first.address = d.Hosts[name].NodeIP
		if strings.Contains(first.address, ":") {
			if _, err := c.checkOperations(ctx, first); err != nil {
				return declared, fmt.Errorf("%s: host %s: %w", c.file, name, err)
			}
			break
		}
	}
	for _, name := range append(d.poolNames(), d.addedPoolNames()...) {
		p, t := d.pool(name)
		pool := topology.Pool{Name: name, Replicas: p.Replicas, Bootstrap: digest(t.Bootstrap), Metadata: topology.Metadata(p.Metadata)}
		pool.MaxSurge, pool.MaxUnavailable = p.budgets()
		pool.Metadata.Taints = slices.Compact(slices.Sorted(slices.Values(p.Taints)))
		if d.static() {
			pool.Hosts = d.hostsOf(t)
		} else {
			pool.Template = digest(t.Machine)
		}
		var err error
		if pool.Config, err = c.checkOperations(ctx, c.placeholderMachine(name)); err != nil {
			return declared, err
		}
		if name == topology.ControlPlane {
			declared.ControlPlane = pool
		} else {
			declared.Pools = append(declared.Pools, pool)
		}
	}
	return declared, nil
}

// checkOperations resolves every operation for a machine. It returns the digest
// of `update`, which changes exactly when running it might change the machine.
func (c *Cluster) checkOperations(ctx context.Context, m machineParams) (config string, err error) {
	// The topology is worked out again when pools are added, or the file's edits held back.
	d := c.declaration
	_, template := d.pool(m.pool)
	inputs := digest(d.Version, d.Endpoint, d.Class.Values, d.Values, template.Bootstrap, m.pool == topology.ControlPlane, m.address, m.peer)
	if config, checked := c.configs[inputs]; checked {
		return config, nil
	}
	distribution, err := c.loader.Load(ctx, c.request(m))
	if err != nil {
		return "", err
	}
	if !slices.Contains(distribution.Operations(), "kubeconfig") {
		return "", fmt.Errorf("%s is not a distribution: it has no `kubeconfig` operation", c.distribution.Path)
	}
	if all := distribution.Operations(); slices.Contains(all, "certificates") && !slices.Contains(all, "renew") {
		return "", fmt.Errorf("%s has a `certificates` operation, and no `renew` for when they expire", c.distribution.Path)
	}
	if m.pool == topology.ControlPlane {
		c.serverOperations = distribution.Operations()
	}
	for _, operation := range distribution.Operations() {
		plan, err := distribution.Plan(ctx, operation)
		if err != nil {
			return "", err
		}
		errs := []error{c.actions().Check(plan)}
		var parts []any
		for step := range plan.Active() {
			parts = append(parts, step.Title(), step.Params)
			if step.File != nil {
				parts = append(parts, step.File.Text)
			}
			if source, given := step.Params["source"].(string); given && step.Action == "upload" {
				sum, err := c.sourceDigest(source)
				parts = append(parts, sum)
				if err != nil {
					errs = append(errs, &engine.StepError{Step: step, Err: err})
				}
			}
		}
		if err := errors.Join(errs...); err != nil {
			return "", fmt.Errorf("%s, %s of pool %s: %w", c.distribution.Path, operation, m.pool, err)
		}
		if operation == "update" {
			config = digest(parts...)
		}
	}
	c.configs[inputs] = config
	return config, nil
}
