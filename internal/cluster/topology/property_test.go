package topology

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var seeds = flag.Uint64("seeds", 3000, "how many histories to try")

func TestFromAnyStateTheClusterConvergesWithinItsBudgets(t *testing.T) {
	converged, refused := 0, 0
	for seed := range *seeds {
		chance := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(declare(chance.IntN(2) == 0, 3+chance.IntN(10), 1, 2))
		for range 8 {
			before := w.declared
			w.declared = edit(w.declared, chance)
			injectFailure(w, chance)
			plan, err := Reconcile(w.declared, w.Observed)
			if err != nil {
				w.declared = before
				continue
			}
			if err := w.run(plan, chance); err != nil && !errors.Is(err, errReplan) {
				t.Fatalf("seed %d: %v, in\n%s", seed, err, plan)
			}
		}
		err := w.converge()
		if _, is := errors.AsType[refusal](err); is && justified(w, err) {
			refused++
			continue
		}
		if err == nil {
			err = matches(w)
		}
		if err != nil {
			t.Fatalf("seed %d: %v\n%+v", seed, err, w.Observed)
		}
		converged++
	}
	if converged < 10*refused {
		t.Errorf("%d clusters converged and %d were refused", converged, refused)
	}
}

// justified reports whether the world really has the fault that the refusal names.
func justified(w *world, err error) bool {
	failed := func(m Machine) bool { return m.Phase == Failed || m.Phase == Deleting || m.Unreachable }
	switch text := err.Error(); {
	case strings.Contains(text, "protected claim"):
		return slices.ContainsFunc(w.Machines, func(m Machine) bool { return m.Protected != nil })
	case strings.Contains(text, "quorum"), strings.Contains(text, "last control-plane"):
		return w.count(ControlPlane, failed) > 0
	}
	return strings.Contains(err.Error(), "free host") && w.declared.Static
}

func matches(w *world) error {
	isStuck := func(m Machine) bool { return m.Protected != nil && (m.Unreachable || m.Phase == Failed) }
	for _, m := range w.Machines {
		reported := slices.ContainsFunc(w.left, func(left string) bool { return strings.HasPrefix(left, m.Name+" ") })
		if reported != isStuck(m) || m.Duplicated {
			return fmt.Errorf("%s is doubled, or is wrongly in or not in %q", m.Name, w.left)
		}
	}
	if w.count(ControlPlane, isStuck) > 0 {
		return nil
	}
	want := 0
	for _, pool := range append(w.declared.Pools, w.declared.ControlPlane) {
		// A stuck machine may hold up its own pool's rotation, but not its growth, and no other pool.
		if size := w.count(pool.Name, anyMachine); w.count(pool.Name, isStuck) > 0 {
			want += max(size, pool.Replicas)
			continue
		}
		want += pool.Replicas
		right := w.count(pool.Name, func(m Machine) bool {
			return isAvailable(m) && !m.Expiring && m.Version == w.declared.Version && (w.declared.Static || m.Template == pool.Template) &&
				m.Applied.Bootstrap == pool.Bootstrap && m.Applied.Config == pool.Config &&
				maps.Equal(m.Metadata.Labels, pool.Metadata.Labels) && len(m.Applied.Servers) == w.declared.ControlPlane.Replicas
		})
		if right != pool.Replicas {
			return fmt.Errorf("%s has %d machines as declared, want %d", pool.Name, right, pool.Replicas)
		}
	}
	if len(w.Machines) != want {
		return fmt.Errorf("there are %d machines, want %d", len(w.Machines), want)
	}
	return nil
}

// edit makes up to three changes, as a user might between two runs.
func edit(d Declared, chance *rand.Rand) Declared {
	d.Pools = slices.Clone(d.Pools)
	for range chance.IntN(4) {
		pool, word := &d.ControlPlane, fmt.Sprint(chance.IntN(3))
		if len(d.Pools) > 0 && chance.IntN(3) > 0 {
			pool = &d.Pools[chance.IntN(len(d.Pools))]
		}
		switch chance.IntN(9) {
		case 0:
			pool.Replicas = chance.IntN(6)
			if pool.Name == ControlPlane {
				pool.Replicas |= 1
			}
		case 1:
			pool.Template = word
		case 2:
			pool.Bootstrap = word
		case 3:
			pool.Config = word
		case 4:
			pool.Metadata = Metadata{Labels: map[string]string{"tier": word}}
		case 5:
			if pool.Name != ControlPlane {
				pool.MaxSurge = chance.IntN(3)
				pool.MaxUnavailable = max(chance.IntN(3), 1-pool.MaxSurge)
			}
		case 6:
			d.Version = fmt.Sprintf("v1.%d.%s", 33+chance.IntN(3), word)
		case 7:
			if name := "pool" + word; !slices.ContainsFunc(d.Pools, func(p Pool) bool { return p.Name == name }) {
				d.Pools = append(d.Pools, Pool{Name: name, Replicas: 1 + chance.IntN(3), MaxSurge: 1, Hosts: d.ControlPlane.Hosts})
			}
		case 8:
			d.Pools = d.Pools[min(1, len(d.Pools)):]
		}
	}
	return d
}

// injectFailure does to a machine what the world might between two runs.
func injectFailure(w *world, chance *rand.Rand) {
	if len(w.Machines) == 0 {
		return
	}
	m := &w.Machines[chance.IntN(len(w.Machines))]
	switch roll := chance.IntN(24); {
	case m.Phase == Failed && m.HasNode && m.Pool != ControlPlane && !m.Unreachable && !m.Gone:
		m.Ready = true
	case m.Phase != Running, m.Unreachable:
	case roll < 4:
		m.Ready = false
	case roll < 6 && (m.Pool != ControlPlane || w.count(ControlPlane, isAvailable) > 2):
		m.Phase, m.Reason, m.Ready = Failed, "it did not start", false
		m.Gone, w.hopeless[m.Name] = chance.IntN(3) == 0, chance.IntN(2) == 0
	case roll == 6:
		m.Protected = []string{"db/data"}
	case roll == 7 && (m.Pool != ControlPlane || w.count(ControlPlane, isAvailable) > 2):
		m.Protected, m.Ready, m.Unreachable = []string{"db/data"}, false, true
	case roll == 8 && m.Pool != ControlPlane: // a whole pool was given up on, and has recovered
		for i := range w.Machines {
			if other := &w.Machines[i]; other.Pool == m.Pool && isAvailable(*other) {
				other.Phase, other.Reason, other.StartFailed = Failed, "it was cut off", chance.IntN(2) == 0
			}
		}
	case roll == 9 && w.declared.Static: // a stale state remembers who had the host before
		stale := Machine{Name: m.Name + "-before", Pool: "web", Host: m.Host, Phase: Failed, Gone: true}
		if w.find(stale.Name) == nil {
			w.Machines = append(w.Machines, stale)
		}
	case roll == 10 && !w.declared.Static:
		m.Duplicated = true
	case roll == 11 && !w.declared.Static:
		w.Infrastructure, w.lockedOut = "wrong", true
	case roll == 12, roll == 13: // time passes, for it and all older machines
		for i := range w.Machines[:slices.IndexFunc(w.Machines, func(other Machine) bool { return other.Name == m.Name })+1] {
			if old := &w.Machines[i]; old.Phase == Running && !old.Unreachable {
				old.Expiring, old.Expired = true, old.Expired || roll == 13
				old.Ready = old.Ready && !old.Expired
			}
		}
	case roll == 14 && w.declared.Static && w.Initialized:
		host := w.declared.ControlPlane.Hosts[chance.IntN(len(w.declared.ControlPlane.Hosts))]
		w.UnreachableHosts = nil
		if !slices.ContainsFunc(w.Machines, func(m Machine) bool { return m.Host == host }) {
			w.UnreachableHosts = []string{host}
		}
	}
	w.vote()
}
