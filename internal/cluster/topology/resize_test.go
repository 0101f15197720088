package topology

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAGrowthThatIsCutShortAddsItsMachinesOnceAndChangesNoOther(t *testing.T) {
	grown := 0
	for seed := range uint64(300) {
		chance := rand.New(rand.NewPCG(seed, 0))
		w := running(t, declare(chance.IntN(2) == 0, 9, 1, 2))
		growth := Growth{After: w.Serial, Counts: map[string]int{ControlPlane: 2 * chance.IntN(2), "web": 1 + chance.IntN(3)}}
		want := len(w.Machines) + growth.Counts[ControlPlane] + growth.Counts["web"]
		w.declared.ControlPlane.Replicas += growth.Counts[ControlPlane]
		w.declared.Pools[0].Replicas += growth.Counts["web"]
		w.declared.ControlPlane.Config, w.declared.Pools[0].Bootstrap, w.Machines[1].Ready = "pending", "pending", false

		for {
			plan, err := Grow(w.declared, w.Observed, growth)
			if err != nil && slices.ContainsFunc(w.Machines, func(m Machine) bool { return m.Phase == Failed }) {
				break
			}
			if err == nil {
				err = w.run(plan, chance)
			}
			if err != nil {
				t.Fatalf("seed %d: %v, in\n%s", seed, err, plan)
			}
			for _, step := range slices.Concat(plan.Stages...) {
				if _, serial, _ := ParseName("demo", step.Machine); serial <= growth.After && step.Verb != Repoint {
					t.Fatalf("seed %d: it changes %s, in\n%s", seed, step.Machine, plan)
				}
			}
			if len(plan.Stages) == 0 {
				if grown++; len(w.Machines) != want {
					t.Fatalf("seed %d: there are %d machines, want %d", seed, len(w.Machines), want)
				}
				break
			}
		}
	}
	if grown < 150 {
		t.Errorf("only %d clusters grew", grown)
	}
}
