package cluster

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
)

// start brings back a machine whose Node is not Ready. If the API is unreachable it only
// starts what is stopped, since the problem may be in the network.
func (j job) start(ctx context.Context) error {
	c := j.cluster
	j.add("wait-ssh", map[string]any{"host": j.Machine})
	if err := j.run(ctx); err != nil {
		return err
	}
	remedies := []string{"restart"}
	switch r := c.store.machine(j.Machine); {
	case c.server == "":
		remedies = []string{"start"}
	case r.Expired:
		remedies = []string{"renew"}
	// `update` puts back every program, file and unit. At another version it would be an upgrade, out of turn.
	case r.Version == c.declared.Version:
		remedies = append(remedies, "update")
	}
	if err := j.try(ctx, remedies); err != nil {
		return err
	}
	return j.edit(func(r *record) { r.Instance.Unreachable = false })
}

// try runs the distribution's operations in turn, until the Node is Ready after one.
func (j job) try(ctx context.Context, operations []string) error {
	j.plan.Steps = nil
	if err := j.operations(ctx, j.machineParams(), operations[0]); err != nil {
		return err
	}
	wait, rest := j.waitReady(""), operations[1:]
	if len(rest) > 0 {
		wait.Timeout = j.cluster.probeTimeout()
	}
	err := j.run(ctx)
	if err == nil || len(rest) == 0 || ctx.Err() != nil {
		return err
	}
	j.cluster.emit(engine.Event{
		Type: engine.EventWarning, Name: j.Machine, Operation: string(j.Verb),
		Message: operations[0] + " did not help, so " + rest[0] + " is tried: " + summarize(err.Error()),
	})
	return j.try(ctx, rest)
}

// repair makes a Failed machine Running again. It leaves alone one that has recovered by itself.
func (j job) repair(ctx context.Context) error {
	if r := j.cluster.store.machine(j.Machine); !r.Ready || r.Expired {
		if err := j.start(ctx); err != nil {
			return err
		}
		j.cluster.forgetKubeconfig(j.Machine) // it may have been renewed
	}
	if err := j.enter(topology.Running); err != nil {
		return err
	}
	return j.edit(func(r *record) { r.Reason = "" })
}
