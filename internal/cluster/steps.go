package cluster

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
)

// providerTimeout bounds a call to a provider. A cloud takes minutes over a VM.
const providerTimeout = 20 * time.Minute

func (j job) perform(ctx context.Context) error {
	switch j.Verb {
	case topology.Build:
		return j.infrastructure(ctx, j.cluster.provider.EnsureInfrastructure, j.cluster.declared.Infrastructure)
	case topology.Demolish:
		return j.infrastructure(ctx, j.cluster.provider.DeleteInfrastructure, "")
	case topology.Provision:
		return j.provision(ctx)
	case topology.Prune:
		j.addFunc("delete-doubles", func(ctx context.Context, _ *engine.Call) error {
			return j.cluster.provider.DeleteDuplicates(ctx, j.cluster.store.machine(j.Machine).Instance)
		}).Timeout = providerTimeout
		return j.run(ctx)
	case topology.Init, topology.Join:
		return j.join(ctx)
	case topology.Start:
		return j.start(ctx)
	case topology.Repair:
		return j.repair(ctx)
	case topology.Update:
		return j.update(ctx)
	case topology.Renew:
		return j.renew(ctx)
	case topology.Repoint:
		return j.repoint(ctx)
	case topology.Label:
		j.label()
		return j.run(ctx)
	case topology.Remove:
		return j.remove(ctx)
	case topology.Backup:
		return j.backup(ctx)
	case topology.Unpack:
		return j.unpack(ctx)
	case topology.Reset:
		return j.reset(ctx)
	case topology.Load:
		return j.load(ctx)
	case topology.Reconnect:
		return j.reconnect(ctx)
	}
	return fmt.Errorf("unknown step %q", j.Verb)
}

func (j job) infrastructure(ctx context.Context, change func(context.Context) error, digest string) error {
	store := func(digest string) error {
		return j.cluster.store.write(func(s *state) { s.Infrastructure = digest })
	}
	// Clear the digest first, so that an interrupted change matches no declaration.
	if err := store(""); err != nil {
		return err
	}
	j.addFunc(string(j.Verb), func(ctx context.Context, _ *engine.Call) error { return change(ctx) }).Timeout = providerTimeout
	if err := j.run(ctx); err != nil {
		return err
	}
	return store(digest)
}

func (j job) provision(ctx context.Context) error {
	c := j.cluster
	_, template := c.declaration.pool(j.Pool)
	request := provider.Request{Machine: j.Machine, Host: j.Host, Template: j.pool().Template, Shape: template.Machine}
	err := c.store.write(func(s *state) {
		if _, serial, _ := topology.ParseName(c.Name, j.Machine); s.find(j.Machine) == nil {
			machine := topology.Machine{Name: j.Machine, Pool: j.Pool, Host: j.Host, Template: request.Template, Phase: topology.Pending}
			s.Machines, s.Serial = append(s.Machines, record{Machine: machine}), max(s.Serial, serial)
		}
	})
	if err == nil {
		err = j.enter(topology.Provisioning)
	}
	if err != nil {
		return err
	}
	j.addFunc("create-machine", func(ctx context.Context, _ *engine.Call) error {
		instance, err := c.provider.Create(ctx, request)
		if err != nil {
			return err
		}
		c.hosts.Name(j.Machine, instance.Target)
		return j.edit(func(r *record) { r.Instance = instance })
	}).Timeout = providerTimeout
	j.add("wait-ssh", map[string]any{"host": j.Machine, "booting": !c.declared.Static})
	if err := j.run(ctx); err != nil {
		return err
	}
	return j.enter(topology.Provisioned)
}

func (j job) join(ctx context.Context) error {
	if err := j.edit(func(r *record) { r.Version = j.Version }); err != nil {
		return err
	}
	if err := j.operations(ctx, j.machineParams(), "init"); err != nil {
		return err
	}
	j.label()
	j.waitReady(j.Version)
	j.record(j.applied())
	if j.Pool == topology.ControlPlane {
		j.markInitialized()
	}
	if err := j.run(ctx); err != nil {
		return err
	}
	err := j.cluster.store.write(func(s *state) {
		r := s.find(j.Machine)
		s.Initialized, r.HasNode, r.Rejoining = true, true, false
	})
	if err != nil {
		return err
	}
	return j.enter(topology.Running)
}

func (j job) update(ctx context.Context) error {
	begun, apiUp := j.cluster.store.machine(j.Machine).Applied, j.cluster.server != ""
	cordoned := j.Drain || begun.InProgress == topology.Drained
	begun.InProgress = topology.Updating
	if cordoned {
		begun.InProgress = topology.Drained
	}
	if err := j.edit(func(r *record) { r.Applied = begun }); err != nil {
		return err
	}
	if apiUp {
		j.recordAs("record-intent", begun)
	}
	if j.Drain {
		j.add("drain", j.node())
	}
	if err := j.operations(ctx, j.machineParams(), "update"); err != nil {
		return err
	}
	j.waitReady(j.Version)
	if cordoned {
		j.add("cordon", map[string]any{"node": j.Machine, "undo": true})
	}
	j.record(j.applied())
	if err := j.run(ctx); err != nil {
		return err
	}
	j.cluster.forgetKubeconfig(j.Machine) // an upgrade renews it
	return j.edit(func(r *record) { r.Version = j.Version })
}

func (j job) repoint(ctx context.Context) error {
	applied := j.cluster.store.machine(j.Machine).Applied
	applied.Servers = j.Servers
	if err := j.operations(ctx, j.machineParams(), "repoint"); err != nil {
		return err
	}
	j.record(applied)
	return j.run(ctx)
}

// remove uses the order that is safest to interrupt: pods, etcd member, machine, Node.
func (j job) remove(ctx context.Context) error {
	c := j.cluster
	if err := j.enter(topology.Deleting); err != nil {
		return err
	}
	r := c.store.machine(j.Machine)
	if j.Drain {
		r.Applied.InProgress = topology.Leaving
		j.recordAs("record-intent", r.Applied)
		j.add("drain", j.node())
	}
	var operations []string
	member := j.Pool == topology.ControlPlane && j.Peer != "" && r.Instance.Address != ""
	if member {
		operations = append(operations, "leave")
	}
	// A VM need not be wiped, but a server that has left must stop serving at once.
	if r.usable() && (c.declared.Static || member) {
		operations = append(operations, "delete")
	}
	if operations != nil {
		if err := j.operations(ctx, j.machineParams(), operations...); err != nil {
			return err
		}
	}
	if r.usable() && c.declared.Static && j.Pool == topology.ControlPlane {
		j.unmarkInitialized()
	}
	j.addFunc("release-machine", func(ctx context.Context, call *engine.Call) error {
		if c.declared.Static && r.Instance.Unreachable {
			call.Warn("host %s does not answer, so it was not wiped; it is passed over until it is back", r.Host)
		}
		return c.provider.Release(ctx, r.Name, r.Instance)
	}).Timeout = providerTimeout
	if j.Peer != "" {
		j.onCluster("delete-node", func(ctx context.Context, client *kube.Client) error {
			return client.Delete(ctx, kube.Nodes.Ref("", j.Machine), metav1.DeleteOptions{})
		})
	}
	if err := j.run(ctx); err != nil {
		return err
	}
	return j.enter(topology.Deleted)
}
