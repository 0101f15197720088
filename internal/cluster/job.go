package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
)

// A job is one of the planner's steps, as it is carried out. Each records its
// intent before it acts, and can be done again from the start.
type job struct {
	*procedure
	topology.Step
}

func (j job) run(ctx context.Context) error { return j.procedure.run(ctx, j.cluster.emit) }

func (j job) node() map[string]any { return map[string]any{"node": j.Machine} }

func (j job) pool() topology.Pool {
	declared := j.cluster.declared
	if i := slices.IndexFunc(declared.Pools, func(pool topology.Pool) bool { return pool.Name == j.Pool }); i >= 0 {
		return declared.Pools[i]
	}
	return declared.ControlPlane
}

// machineParams describes a machine for an operation that involves no other machine.
func (c *Cluster) machineParams(machine string) machineParams {
	r := c.store.machine(machine)
	return machineParams{name: machine, pool: r.Pool, address: r.Instance.Address, publicAddress: r.Instance.PublicAddress, addressTaken: c.store.addressTaken(r)}
}

func (j job) machineParams() machineParams {
	m := j.cluster.machineParams(j.Machine)
	m.peer = j.Peer
	if j.Verb == topology.Init || j.Verb == topology.Join {
		m.version = j.Version
	}
	for _, server := range j.Servers {
		m.servers = append(m.servers, j.cluster.store.machine(server).Instance.Address)
	}
	return m
}

func (j job) label() {
	m := j.pool().Metadata
	j.add("label-node", map[string]any{"node": j.Machine, "labels": m.Labels, "annotations": m.Annotations, "taints": m.Taints})
}

func (j job) waitReady(version string) *engine.Step {
	return j.add("wait-node", map[string]any{"node": j.Machine, "version": version, "provider_id": providerID(j.cluster.Name, j.Machine)})
}

func (j job) applied() topology.Applied {
	return topology.Applied{Bootstrap: j.pool().Bootstrap, Config: j.pool().Config, Servers: j.Servers}
}

func (j job) record(applied topology.Applied) { j.recordAs("record", applied) }

// recordAs adds a step that stores what is applied, on the Node and in the state.
func (j job) recordAs(name string, applied topology.Applied) {
	j.onCluster(name, func(ctx context.Context, client *kube.Client) error {
		if err := annotateApplied(ctx, client, j.Machine, applied, j.cluster.declaration.added[j.Pool]); err != nil {
			return err
		}
		return j.edit(func(r *record) { r.Applied = applied })
	})
}

func (j job) edit(change func(*record)) error {
	return j.cluster.store.write(func(s *state) { change(s.find(j.Machine)) })
}

// enter moves the machine to a phase, and emits an event.
func (j job) enter(phase topology.Phase) error {
	var refusal error
	err := j.cluster.store.write(func(s *state) {
		refusal = s.find(j.Machine).Enter(phase)
		s.Machines = slices.DeleteFunc(s.Machines, func(r record) bool { return r.Phase == topology.Deleted })
	})
	if err = cmp.Or(refusal, err); err == nil {
		j.cluster.emit(engine.Event{Type: engine.EventPhase, Name: j.Machine, Operation: string(j.Verb), Message: string(phase)})
	}
	return err
}
