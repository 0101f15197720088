package topology

import "slices"

// A restored database does not know the claims and added pools that are newer than its
// backup, so nothing in it speaks for the workers that they kept. A restore therefore
// removes only the workers that are gone, and leaves the others to a later apply.

func (p *planner) keptByRestore(m *Machine) bool {
	return p.restoring && m.Pool != ControlPlane && !m.Gone && !m.beingMade()
}

// refillPool takes the place of scaling down and rotating, during a restore.
func (p *planner) refillPool(pool Pool) error {
	if missing := pool.Replicas - len(p.pools[pool.Name]); missing > 0 {
		if err := p.grow(pool, missing); err != nil {
			return err
		}
	}
	p.updateWithoutDrain(pool)
	return nil
}

// reportDeferred plans on as the next apply would, to list the workers that it removes.
// It comes last, since it leaves the planner's machines as they are after that apply.
func (p *planner) reportDeferred() error {
	if !p.restoring {
		return nil
	}
	plan := p.plan
	p.restoring, p.plan = false, Plan{}
	_, _ = p.run(p.removeBroken, p.workerPools) // a refusal is for that apply to give
	for _, step := range slices.Concat(p.plan.Stages...) {
		if step.Verb == Remove {
			plan.Deferred = append(plan.Deferred, "the next apply removes "+step.Subject()+" with any data on it, since "+step.Why)
		}
	}
	p.plan = plan
	return nil
}
