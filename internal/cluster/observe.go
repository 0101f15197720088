package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/ssh"
)

// observe refreshes the state, in memory only, from the provider and the Nodes.
func (c *Cluster) observe(ctx context.Context) (topology.Observed, error) {
	_, err := c.observeQuickly(ctx)
	if err == nil {
		err = c.observeCertificates(ctx, &c.store.state)
	}
	return c.observed(), err
}

// observeQuickly leaves out the certificates, which take an operation on every machine.
func (c *Cluster) observeQuickly(ctx context.Context) (topology.Observed, error) {
	err := c.observeMachines(ctx)
	if err == nil {
		err = c.observeAdditions(ctx, &c.store.state)
	}
	return c.observed(), err
}

// observed reduces the state to what the planner compares.
func (c *Cluster) observed() topology.Observed {
	s := &c.store.state
	observed := topology.Observed{Infrastructure: s.Infrastructure, Initialized: s.Initialized, APIReachable: c.server != "", UnreachableHosts: c.unreachableHosts()}
	for _, r := range s.Machines {
		_, r.StartFailed = c.startErrors.Load(r.Name)
		r.Unreachable, r.Duplicated = r.Instance.Unreachable, r.Instance.Duplicated
		r.Gone = r.Instance.Machine == "" || r.Instance.Failure != "" && !r.Unreachable
		observed.Machines, s.Serial = append(observed.Machines, r.Machine), max(s.Serial, c.serial(r))
	}
	observed.Serial, observed.Restoring = s.Serial, c.restoring != nil
	return observed
}

func (c *Cluster) observeMachines(ctx context.Context) error {
	c.server = ""
	s, err := c.loadState()
	if err != nil {
		return err
	}
	found, err := c.observeProvider(ctx, s, c.provider.List)
	if err == nil && !s.Restoration.loading() {
		err = c.observeNodes(ctx, s, found)
	}
	if err == nil {
		err = c.skipUnreachableHosts(s, found)
	}
	c.sortByAge(s)
	return err
}

func (c *Cluster) sortByAge(s *state) {
	slices.SortFunc(s.Machines, func(a, b record) int { return cmp.Compare(c.serial(a), c.serial(b)) })
}

func (c *Cluster) serial(r record) int {
	_, serial, _ := topology.ParseName(c.Name, r.Name)
	return serial
}

// loadState reads the state, and refuses a change of distribution or provider.
func (c *Cluster) loadState() (*state, error) {
	if err := c.store.read(); err != nil {
		return nil, err
	}
	s, origin := &c.store.state, c.distribution.Name+" on "+c.declaration.Class.Infrastructure.location()
	if s.Origin != origin && len(s.Machines) > 0 {
		return nil, fmt.Errorf("the cluster is %s, and cannot become %s: change %s back, or destroy it first", s.Origin, origin, c.file)
	}
	s.Origin = origin
	return s, nil
}

// observeProvider reports whether it found machines that the state did not know.
// With an error, it has still noted those that it could find.
func (c *Cluster) observeProvider(ctx context.Context, s *state, list lister) (found bool, err error) {
	var known []provider.Instance
	for _, r := range s.Machines {
		r.Instance.Machine, r.Instance.Host, r.Instance.Template = r.Name, r.Host, r.Template
		known = append(known, r.Instance)
	}
	instances, err := list(ctx, known)
	c.free = map[string]provider.Instance{}
	for _, instance := range instances {
		if instance.Machine == "" {
			c.free[instance.Host] = instance
		}
		pool, serial, ours := topology.ParseName(c.Name, instance.Machine)
		if !ours {
			continue
		}
		if s.find(instance.Machine) == nil {
			unknown := record{Machine: topology.Machine{Name: instance.Machine, Pool: pool, Phase: topology.Provisioning}}
			if !instance.Unfinished {
				unknown.Phase = topology.Provisioned
			}
			// A serial number that was already used belongs to a removed machine, and etcd never
			// readmits a member. If the state is merely stale, the machine's Node corrects this.
			if pool == topology.ControlPlane && c.declared.Static && s.Initialized && serial <= s.Serial {
				unknown.fail("it was removed while its host did not answer")
			}
			s.Machines, found = append(s.Machines, unknown), true
		}
		r := s.find(instance.Machine)
		r.Instance, r.Host, r.Template = instance, instance.Host, instance.Template
		c.hosts.Name(r.Name, instance.Target)
		if instance.Failure != "" {
			r.fail(instance.Failure)
		}
	}
	if err != nil {
		return found, err
	}
	for i := range s.Machines {
		if r := &s.Machines[i]; r.Instance.Machine == "" && r.Phase != topology.Pending && r.Phase != topology.Provisioning {
			r.fail("its provider no longer has it")
		}
	}
	return found, nil
}

// hostReplaced reports whether the machine's host entry now points to a different machine.
func (c *Cluster) hostReplaced(r *record) bool {
	now, free := c.free[r.Host]
	was := r.Instance
	return free && was.Machine == "" && was.Address != "" && (now.Address != was.Address || endpointOf(now.Target) != endpointOf(was.Target))
}

// endpointOf returns only the fields of a target that determine which machine it reaches.
func endpointOf(target ssh.Target) ssh.Target {
	return ssh.Target{Address: target.Address, Port: target.Port, Jump: target.Jump}
}

// fail marks the machine Failed, unless it is already Failed or Deleting.
func (r *record) fail(reason string) {
	if r.Phase != topology.Failed && r.Enter(topology.Failed) == nil {
		r.Reason = reason
	}
}

// usable reports whether commands can be run on the machine.
func (r *record) usable() bool {
	return r.Instance.Machine != "" && r.Instance.Address != "" && !r.Instance.Unreachable && r.Instance.Failure == ""
}
