package topology

import (
	"errors"
	"slices"
)

// Destroy returns the steps that remove the whole cluster. Nothing is drained, since
// the pods have nowhere to go. An unreachable static host is listed in Unresolved.
func Destroy(declared Declared, observed Observed) (Plan, error) {
	p := newPlanner(declared, observed)
	all := slices.Concat(p.workers(), p.servers())
	// Even if the state records no cluster, an unreachable server may hold one.
	unchecked := func(m *Machine) bool {
		return observed.Initialized && !m.Gone && m.Phase != Deleting || m.Phase == Provisioned && m.Unreachable
	}
	if !observed.APIReachable && !p.DestroyVolumes && slices.ContainsFunc(all, unchecked) {
		return Plan{}, errors.New("the API server does not answer, so the machines cannot be checked for protected volumes: " +
			"bring it back with `planrun cluster apply`, or pass --destroy-volumes")
	}
	const why = "the cluster is being destroyed"
	if err := p.checkVolumes(all, because(why)); err != nil {
		return Plan{}, err
	}
	wipeable := func(m *Machine) bool { return !p.Static || !m.Unreachable }
	for _, m := range all {
		if !wipeable(m) {
			p.plan.Unresolved = append(p.plan.Unresolved, m.subject()+" does not answer over SSH, so it cannot be wiped")
		}
	}
	p.initialized = false
	return p.run(
		func() error { return p.remove(where(p.workers(), wipeable), because(why)) },
		func() error { return p.remove(where(p.servers(), wipeable), because(why)) },
		func() error {
			if declared.Infrastructure != "" {
				p.stage(Step{Verb: Demolish, Why: why})
			}
			return nil
		},
	)
}
