package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/cluster/topology"
)

// A resizer adds or removes machines, and changes nothing else, whatever the file says.
// Each change is recorded before its first step, so that any later run can finish it.
type resizer struct {
	*Cluster
	show func(topology.Plan)
	seen topology.Observed
	// cannotJoin is why no machine can be made to match the servers, if none can.
	cannotJoin error
}

// Add joins the requested machines, and returns once their Nodes are Ready. If one fails,
// all are removed again. If ctx ends, [Cluster.Finish] or an apply does the rest.
func (c *Cluster) Add(ctx context.Context, request Request, show func(topology.Plan)) error {
	return c.resize(ctx, show, func(ctx context.Context, r *resizer) error {
		if err := r.add(ctx, request); err != nil {
			return err
		}
		return r.checkNewNetwork(ctx)
	})
}

// Remove drains and removes a machine that was added.
func (c *Cluster) Remove(ctx context.Context, machine string, show func(topology.Plan)) error {
	return c.resize(ctx, show, func(ctx context.Context, r *resizer) error { return r.remove(ctx, machine) })
}

// Finish carries on with an Add or a Remove that was cut short, if there is one.
func (c *Cluster) Finish(ctx context.Context, show func(topology.Plan)) error {
	return c.resize(ctx, show, func(ctx context.Context, r *resizer) error {
		if err := r.finishGrowth(ctx); err != nil {
			return err
		}
		if leaving := r.additions().Leaving; len(leaving) > 0 {
			if err := r.shrink(ctx, leaving); err != nil {
				return err
			}
		}
		return r.checkNewNetwork(ctx)
	})
}

func (c *Cluster) resize(ctx context.Context, show func(topology.Plan), work func(context.Context, *resizer) error) error {
	ctx, unlock, err := c.lock(ctx, "serve")
	if err != nil {
		return err
	}
	defer unlock()
	r := &resizer{Cluster: c, show: show}
	switch r.seen, err = c.observeLocked(ctx, c.observeQuickly); {
	case err != nil:
	case c.store.state.Restoration != nil:
		err = &Refusal{Cause: Blocked, Err: cmp.Or(c.store.state.Restoration.unfinishedError(), errors.New("a restore was begun: finish it with `planrun cluster apply`"))}
	case !r.seen.Initialized:
		err = c.noClusterError()
	case c.server == "":
		err = c.apiDownError()
	default:
		r.cannotJoin = c.holdBackEdits(ctx)
		err = work(ctx, r)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// additions returns a copy to change and save.
func (r *resizer) additions() additions { return r.store.state.Added.clone() }

func (r *resizer) refresh(ctx context.Context) (err error) {
	if r.seen, err = r.observeQuickly(ctx); err == nil && r.server == "" {
		return errors.Join(errors.New("the API server has stopped answering"), r.apiErr)
	}
	return err
}

func (r *resizer) add(ctx context.Context, request Request) error {
	if _, err := r.additions().granted(request); err != nil {
		return err
	}
	if err := r.finishGrowth(ctx); err != nil {
		return err
	}
	if granted, _ := r.additions().granted(request); granted {
		return nil
	}
	next, err := r.grant(request, &r.store.state)
	if err = cmp.Or(err, r.cannotJoin); err != nil {
		return err
	}
	if err := r.declareAdded(ctx, next.Pools); err != nil {
		return err
	}
	plan, err := topology.Grow(r.declared, r.seen, next.Growth.Growth)
	if err = cmp.Or(err, r.checkHostKeys(plan)); err != nil {
		return &Refusal{Cause: Blocked, Err: err}
	}
	if err := r.checkHosts(ctx, plan); err != nil {
		return err
	}
	if err = r.saveAdditions(ctx, next); err == nil {
		err = r.join(ctx, plan)
	}
	return r.endGrowth(ctx, err)
}

func (r *resizer) join(ctx context.Context, plan topology.Plan) error {
	if err := r.run(ctx, plan); err != nil {
		return err
	}
	return r.markNetworkUnchecked(plan)
}

// checkNewNetwork takes no machine back, since the fault may well be another's, or a firewall's.
func (r *resizer) checkNewNetwork(ctx context.Context) error {
	if err := r.checkNetwork(ctx); err != nil {
		return fmt.Errorf("the nodes have joined, and stay: %w", err)
	}
	return nil
}

// finishGrowth carries on with the growth that an earlier run began, if there is one.
func (r *resizer) finishGrowth(ctx context.Context) error {
	growth := r.additions().Growth
	if growth == nil {
		return nil
	}
	plan, err := topology.Grow(r.declared, r.seen, growth.Growth)
	if err == nil {
		if err := cmp.Or(r.cannotJoin, r.checkHostKeys(plan)); err != nil {
			return err
		}
		err = r.join(ctx, plan)
	}
	if err := r.endGrowth(ctx, err); err != nil {
		return fmt.Errorf("the request that was under way: %w", err)
	}
	return r.refresh(ctx)
}

// endGrowth records that the growth is done or, after a failure, takes it back.
func (r *resizer) endGrowth(ctx context.Context, failure error) error {
	next := r.additions()
	growth := next.Growth
	next.Growth = nil
	switch {
	case growth == nil, ctx.Err() != nil:
		return cmp.Or(failure, context.Cause(ctx))
	case failure == nil:
		return r.saveAdditions(ctx, next)
	}
	// The intent is recorded even if the cluster cannot be observed, so that no later run adds them after all.
	err := r.refresh(ctx)
	for name, count := range growth.Counts {
		next.resize(name, -count)
	}
	var made []string
	for _, m := range r.store.state.where(func(m *record) bool { return growth.Includes(r.Name, m.Machine) }) {
		if len(m.Protected) > 0 && m.Phase == topology.Running { // data has come to it meanwhile
			next.resize(m.Pool, 1)
		} else {
			made = append(made, m.Name)
		}
	}
	next.Leaving = append(next.Leaving, made...)
	next.Receipts = slices.DeleteFunc(next.Receipts, func(r receipt) bool { return r.Key == growth.Key })
	if err = cmp.Or(r.saveAdditions(ctx, next), err); err == nil {
		err = r.shrink(ctx, made)
	}
	if err != nil {
		return fmt.Errorf("%w\nthe new machines could not be removed, which `planrun cluster apply` will do: %w", failure, err)
	}
	return fmt.Errorf("%w\nthe new machines were removed again", failure)
}

func (r *resizer) remove(ctx context.Context, machine string) error {
	s, next := &r.store.state, r.additions()
	m := s.find(machine)
	switch {
	case m == nil:
		return refuse(NoSuchMachine, "%s has no node %q", r.Name, machine)
	case !s.isAdded(m):
		return refuse(Invalid, "%s is of the pool %s in the cluster's file: change that, and run `planrun cluster apply`", machine, m.Pool)
	case next.Growth != nil:
		if err := r.finishGrowth(ctx); err != nil {
			return err
		}
		return r.remove(ctx, machine)
	}
	plan, err := topology.Shrink(r.declared, r.seen, []string{machine})
	if err != nil {
		return &Refusal{Cause: Blocked, Err: err}
	}
	// Any backup comes before the record, since a removal that has begun is finished without one.
	plan = r.withBackup(plan, r.seen)
	plan.Stages = slices.DeleteFunc(plan.Stages, func(stage []topology.Step) bool { return stage[0].Verb != topology.Backup })
	if err := r.run(ctx, plan); err != nil {
		return err
	}
	// A rotation that was cut short leaves a pool with more machines than it wants.
	staying := s.where(func(other *record) bool {
		return other.Pool == m.Pool && other.Phase != topology.Deleting && s.isAdded(other)
	})
	if m.Phase != topology.Deleting && len(staying) <= next.Pools[m.Pool].Replicas {
		next.resize(m.Pool, -1)
	}
	if !slices.Contains(next.Leaving, machine) {
		next.Leaving = append(next.Leaving, machine)
	}
	if err := r.saveAdditions(ctx, next); err != nil {
		return err
	}
	return r.shrink(ctx, []string{machine})
}

// shrink removes machines that are recorded as leaving.
func (r *resizer) shrink(ctx context.Context, machines []string) error {
	plan, err := topology.Shrink(r.declared, r.seen, machines)
	if err == nil {
		err = r.run(ctx, plan)
	}
	if err != nil {
		return err
	}
	return r.saveAdditions(ctx, r.additions())
}

func (r *resizer) run(ctx context.Context, plan topology.Plan) error {
	if len(plan.Stages) > 0 {
		r.show(plan)
	}
	return r.execute(ctx, plan)
}
