package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/planrun/planrun/internal/cluster/topology"
)

// Plan returns the steps that [Cluster.Apply] would run, having checked the hosts. It changes nothing.
func (c *Cluster) Plan(ctx context.Context) (topology.Plan, error) {
	observed, err := c.observe(ctx)
	if err = cmp.Or(c.store.state.Restoration.unfinishedError(), err); err != nil {
		return topology.Plan{}, err
	}
	added, err := c.declaration.describeAdded()
	if err != nil {
		return topology.Plan{}, err
	}
	plan, err := topology.Reconcile(c.declared, observed)
	if err != nil {
		return plan, err
	}
	plan.Added = added
	return c.withBackup(plan, observed), c.checkHosts(ctx, plan)
}

// checkHosts runs the distribution's `check` operation on each static host that the plan would claim.
func (c *Cluster) checkHosts(ctx context.Context, plan topology.Plan) error {
	seen := map[string]bool{"": true}
	for _, r := range c.store.state.Machines {
		seen[r.Host] = seen[r.Host] || r.Instance.Machine != ""
	}
	var fresh []topology.Step
	for _, stage := range plan.Stages {
		for _, step := range stage {
			if step.Verb == topology.Provision && !seen[step.Host] {
				fresh, seen[step.Host] = append(fresh, step), true
			}
		}
	}
	return forEachMachine(fresh, func(step topology.Step) error {
		m, p := c.placeholderMachine(step.Pool), c.newProcedure(step.Machine, "check")
		m.name, m.address = step.Machine, cmp.Or(c.free[step.Host].Address, m.address)
		c.hosts.Name(m.name, c.declaration.Hosts[step.Host].Target)
		err := p.operations(ctx, m, "check")
		if err == nil {
			err = p.run(ctx, nil)
		}
		if err != nil {
			return fmt.Errorf("host %s: %w", step.Host, err)
		}
		return nil
	})
}

// Apply reconciles the machines with the declaration, and returns once every Node is
// Ready and the pod network works. It shows each plan before running it, and returns
// the path of the kubeconfig that it saved, if any.
func (c *Cluster) Apply(ctx context.Context, show func(topology.Plan)) (kubeconfig string, err error) {
	ctx, unlock, err := c.lock(ctx, "apply")
	if err != nil {
		return "", err
	}
	defer unlock()
	return c.apply(ctx, show)
}

func (c *Cluster) apply(ctx context.Context, show func(topology.Plan)) (kubeconfig string, err error) {
	plan, err := c.reconcile(ctx, show)
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	if err := c.store.saveSettings(c.declaration.settings()); err != nil {
		return "", err
	}
	if len(plan.Stages) > 0 && plan.Unresolved == nil {
		if err := c.waitForNodes(ctx); err != nil {
			return "", err
		}
	}
	kubeconfig, err = c.saveKubeconfig(ctx)
	if err == nil && plan.Unresolved == nil {
		err = c.checkNetwork(ctx)
	}
	for _, deferred := range plan.Deferred {
		c.warn("%s", deferred)
	}
	if err = errors.Join(err, c.unresolvedError(plan)); err != nil {
		return kubeconfig, err
	}
	return kubeconfig, c.endRestoration()
}

// reconcile plans and runs until a whole plan has run, and returns that one.
func (c *Cluster) reconcile(ctx context.Context, show func(topology.Plan)) (topology.Plan, error) {
	for restarted := false; ; {
		plan, err := c.Plan(ctx)
		if (err != nil || len(plan.Stages) > 0) && c.needsLease() {
			if _, err := c.acquireLease(ctx, c.server); err != nil {
				return plan, err
			}
			continue
		}
		if err != nil {
			return plan, err
		}
		restarting := plan.Partial && !plan.Has(topology.Build)
		if restarting && restarted {
			return plan, errors.Join(errors.New("the API server has stopped answering again"), c.apiErr)
		}
		restarted = restarted || restarting
		show(plan)
		if err := c.checkHostKeys(plan); err != nil {
			return plan, err
		}
		if err := c.takeOverAdditions(ctx); err != nil {
			return plan, err
		}
		if err := c.markNetworkUnchecked(plan); err != nil {
			return plan, err
		}
		switch err := c.execute(ctx, plan); {
		case errors.Is(err, errReplan):
		case err != nil || !plan.Partial:
			return plan, err
		}
	}
}

func (c *Cluster) checkHostKeys(plan topology.Plan) error {
	if !c.declared.Static && plan.Has(topology.Provision) && !c.options.SSH.AcceptNew {
		return errors.New("no VM was made: a new VM's host key cannot be known beforehand, so pass --accept-new-host-keys")
	}
	return nil
}

// unresolvedError reports the machines that a finished run could not repair, if any.
func (c *Cluster) unresolvedError(plan topology.Plan) error {
	var errs []error
	for _, r := range c.store.state.Machines {
		if err, failed := c.startErrors.Load(r.Name); failed && plan.Unresolved != nil {
			errs = append(errs, err.(error))
		}
	}
	for _, why := range plan.Unresolved {
		errs = append(errs, errors.New(why))
	}
	return errors.Join(errs...)
}

// waitForNodes waits for every Node, since a change to one can make another not Ready.
// It passes over the workers that a restore has left to a later apply, failed or without a pool.
func (c *Cluster) waitForNodes(ctx context.Context) error {
	p := c.newProcedure(c.Name, "apply")
	p.peer = c.firstServer()
	for _, r := range c.store.state.Machines {
		declared := slices.ContainsFunc(c.declared.Pools, func(pool topology.Pool) bool { return pool.Name == r.Pool })
		if r.Phase == topology.Running && (declared || r.Pool == topology.ControlPlane) {
			p.add("wait-node", map[string]any{"node": r.Name})
		}
	}
	return p.run(ctx, nil)
}

// Destroy removes every machine and what they share, if confirm agrees to the plan.
func (c *Cluster) Destroy(ctx context.Context, confirm func(topology.Plan) error) error {
	ctx, unlock, err := c.lock(ctx, "destroy")
	if err != nil {
		return err
	}
	defer unlock()
	observed, err := c.observeLocked(ctx, c.observe)
	if err != nil {
		return err
	}
	plan, err := topology.Destroy(c.declared, observed)
	if err != nil {
		return err
	}
	if err := confirm(plan); err != nil {
		return err
	}
	if err := c.execute(ctx, plan); err != nil {
		return err
	}
	if err := c.unresolvedError(plan); err != nil {
		return fmt.Errorf("%w\nrun `planrun cluster destroy` again once they are back, or, if they are gone for good, delete %s", err, c.store.dir)
	}
	return os.RemoveAll(c.store.dir)
}
