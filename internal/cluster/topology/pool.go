package topology

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/planrun/planrun/internal/text"
)

// workerPool reconciles one pool.
func (p *planner) workerPool(pool Pool) error {
	if err := p.repairPool(pool); err != nil {
		return err
	}
	if p.restoring {
		return p.refillPool(pool)
	}
	for {
		all, spare := p.pools[pool.Name], p.spare(pool)
		movable := p.unstuck(all)
		stale := where(movable, func(m *Machine) bool { return p.outdated(pool, m) != "" })
		inPlace := where(stale, func(m *Machine) bool { return p.updatesInPlace(pool, m, spare) })
		// With no spare host, a Failed machine is removed first, to free its host for the replacement.
		failed := where(stale, func(m *Machine) bool { return m.Phase == Failed && p.matchesTemplate(pool, m) && !m.Unreachable })
		leaving, over, stuck := len(stale)-len(inPlace), len(all)-pool.Replicas, len(all)-len(movable)

		// New machines come first, as far as the surge allows. Then old ones go,
		// as far as availability allows, and only if they can be replaced.
		add := min(leaving-over, pool.MaxSurge-over, spare)
		drop := max(over, min(leaving, over+min(pool.MaxUnavailable, spare)))
		drop = min(drop, over+pool.MaxUnavailable-stuck, len(movable))
		var err error
		switch batchSize := p.batchSize(pool); {
		case add > 0:
			err = p.grow(pool, add)
		case drop > 0:
			err = p.remove(p.removalOrder(pool, movable)[:drop], p.whyRemove(pool))
		case over < 0:
			err = p.noHostError(pool, -over)
		case batchSize > 0 && len(failed) > 0:
			err = p.remove(failed[:min(len(failed), batchSize)], p.whyRemove(pool))
		case batchSize > 0 && len(inPlace) > 0:
			p.update(pool, inPlace[:min(len(inPlace), batchSize)]...)
		case leaving > 0 && stuck == 0:
			err = p.noHostError(pool, 1)
		default:
			p.updateWithoutDrain(pool)
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// repairPool plans steps until every machine of the pool is serving, stuck or removed.
func (p *planner) repairPool(pool Pool) error {
	all, keep := p.pools[pool.Name], pool.Replicas
	if slices.ContainsFunc(all, func(m *Machine) bool { return p.outdated(pool, m) != "" }) {
		keep += pool.MaxSurge
	}
	var unwanted []*Machine
	for _, m := range p.removalOrder(pool, all) {
		if m.unfinished() && !p.matchesTemplate(pool, m) || !m.serving() && len(m.Protected) == 0 && len(all)-len(unwanted) > keep {
			unwanted = append(unwanted, m)
		}
	}
	if err := p.remove(unwanted, because("it is not available, and not needed")); err != nil {
		return err
	}
	p.renew(where(p.pools[pool.Name], (*Machine).certificatesExpired), len(all))
	p.start(where(p.pools[pool.Name], (*Machine).stopped))
	p.update(pool, where(p.unstuck(p.pools[pool.Name]), (*Machine).updating)...)
	p.provisionAndJoin(pool, where(p.pools[pool.Name], (*Machine).unfinished), "its joining was begun")
	return nil
}

// updateWithoutDrain plans the changes that evict no pod: certificates, configuration and labels.
func (p *planner) updateWithoutDrain(pool Pool) {
	all := where(p.pools[pool.Name], (*Machine).available)
	p.renew(where(all, (*Machine).renewalDue), p.batchSize(pool))
	if batchSize := p.batchSize(pool); batchSize > 0 {
		for machines := range slices.Chunk(where(all, func(m *Machine) bool { return m.Applied.Config != pool.Config }), batchSize) {
			p.update(pool, machines...)
		}
	}
	var steps []Step
	for _, m := range where(all, func(m *Machine) bool { return !m.Metadata.equal(pool.Metadata) }) {
		steps = append(steps, p.step(Label, m, "its labels, annotations or taints differ"))
		m.Metadata = pool.Metadata
	}
	p.stage(steps...)
}

// batchSize is how many machines may change in place at once: max_unavailable, but at
// least 1, less the stuck machines.
func (p *planner) batchSize(pool Pool) int {
	return max(pool.MaxUnavailable, 1) - len(where(p.pools[pool.Name], p.stuck))
}

// matchesTemplate reports whether the machine satisfies the pool's current template or host list.
func (p *planner) matchesTemplate(pool Pool, m *Machine) bool {
	if p.Static {
		return p.allowed[pool.Name][m.Host]
	}
	return m.Template == pool.Template
}

// outdated says why a machine must be rotated, or returns "".
func (p *planner) outdated(pool Pool, m *Machine) string {
	switch {
	case m.Phase == Failed:
		return "it failed: " + m.Reason
	case !p.matchesTemplate(pool, m):
		return "the machine template changed"
	case m.Phase != Running:
		return ""
	case m.Version != p.Version:
		return "the version goes from " + m.Version + " to " + p.Version
	case m.Applied.Bootstrap != pool.Bootstrap:
		return "the bootstrap template changed"
	}
	return ""
}

// updatesInPlace reports whether an outdated machine is updated and not replaced:
// there is no spare host, or it holds a protected volume.
func (p *planner) updatesInPlace(pool Pool, m *Machine, spare int) bool {
	return m.Phase != Failed && p.matchesTemplate(pool, m) && (len(m.Protected) > 0 || spare == 0)
}

// removalOrder sorts machines so that the least valuable comes first.
func (p *planner) removalOrder(pool Pool, machines []*Machine) []*Machine {
	loss := make(map[*Machine]int, len(machines))
	for _, m := range machines {
		keepsData := len(m.Protected) > 0 && p.matchesTemplate(pool, m) && m.Phase != Failed
		for _, valuable := range []bool{keepsData, m.healthyMember(), m.available(), p.matchesTemplate(pool, m), p.outdated(pool, m) == ""} {
			loss[m] *= 2
			if valuable {
				loss[m]++
			}
		}
	}
	sorted := slices.Clone(machines)
	slices.Reverse(sorted) // of equals, the newest
	slices.SortStableFunc(sorted, func(a, b *Machine) int { return cmp.Compare(loss[a], loss[b]) })
	return sorted
}

func (p *planner) whyRemove(pool Pool) func(*Machine) string {
	return func(m *Machine) string { return cmp.Or(p.outdated(pool, m), replicasReason(pool)) }
}

func replicasReason(pool Pool) string {
	return pool.Name + " wants " + text.Count(pool.Replicas, "machine")
}

// spare counts the machines that the pool could still be given.
func (p *planner) spare(pool Pool) int {
	if !p.Static {
		return math.MaxInt32
	}
	free := 0
	for _, host := range pool.Hosts {
		if p.machinesOnHost[host] == 0 {
			free++
		}
	}
	return free
}

func (p *planner) noHostError(pool Pool, missing int) error {
	remedy := "first apply the change that frees some"
	if i := slices.IndexFunc(p.unreachable, func(host string) bool { return p.allowed[pool.Name][host] }); i >= 0 {
		remedy = "bring back " + p.unreachable[i] + ", which does not answer"
	}
	return fmt.Errorf("%s needs %s: add to `hosts`, or %s", pool.Name, text.Count(missing, "more free host"), remedy)
}
