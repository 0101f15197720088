package topology

import (
	"slices"
	"testing"
)

func TestRestorePlans(t *testing.T) {
	const cloud = 0
	tests := map[string]struct {
		hosts, servers int
		seed           string
		change         func(w *world, saved []Machine)
	}{
		"wiped-hosts": {4, 3, "", func(w *world, saved []Machine) {
			w.Machines[0].Gone, w.Machines[2].Gone, saved[0].Protected = true, true, []string{"db/data"}
		}},
		"lost-vm":   {cloud, 1, "", func(w *world, _ []Machine) { w.Machines[0].Gone = true }},
		"dead-host": {3, 1, "", func(w *world, _ []Machine) { w.Machines[0].Unreachable = true }},
		"no-host":   {2, 1, "", func(w *world, _ []Machine) { w.Machines[0].Unreachable = true }},
		"dead-protected": {4, 3, "", func(w *world, saved []Machine) {
			w.Machines[1].Unreachable, saved[1].Protected = true, []string{"db/data"}
		}},
		"begun": {4, 3, "demo-control-plane-2", func(w *world, _ []Machine) { w.Machines[2].Phase, w.Machines[2].Gone = Provisioning, true }},
		"surplus-server": {4, 3, "", func(w *world, _ []Machine) {
			w.Machines[2].Gone, w.Machines[0].Protected, w.declared.ControlPlane.Replicas = true, []string{"db/data"}, 1
		}},
		"newer-worker": {cloud, 1, "", func(w *world, _ []Machine) {
			w.Machines[1].Name, w.Machines[1].Protected = "demo-web-3", []string{"db/data"}
		}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := running(t, declare(test.hosts != cloud, test.hosts, test.servers, 1))
			saved := slices.Clone(w.Machines)
			test.change(w, saved)
			plan, err := Restore(w.declared, w.Observed, saved, test.seed)
			golden(t, "restore-"+name, plan, err)
		})
	}
}

func TestARestoreRemovesOnlyTheWorkersThatAreGone(t *testing.T) {
	for name, change := range map[string]func(*world, *Machine){
		"failed": func(_ *world, m *Machine) {
			m.Phase, m.Reason, m.HasNode, m.Ready = Failed, "its kubelet crashes", false, false
		},
		"surplus": func(w *world, m *Machine) {
			w.declared.Pools[0].Replicas = 1
			*m = Machine{Name: m.Name, Pool: m.Pool, Template: m.Template, Phase: Provisioned, Rejoining: true}
		},
		"no-pool":  func(w *world, m *Machine) { w.declared.Pools[0].Replicas, m.Pool = 1, "added" },
		"outdated": func(_ *world, m *Machine) { m.Template = "small" },
		"gone":     func(_ *world, m *Machine) { m.Phase, m.Reason, m.Gone, m.Ready = Failed, "it is lost", true, false },
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t, declare(false, 0, 1, 2))
			w.Restoring = true
			change(w, &w.Machines[2])
			plan, err := Reconcile(w.declared, w.Observed)
			golden(t, "restored-worker-"+name, plan, err)
		})
	}
}

func TestABackupComesJustBeforeTheFirstUpgradeOrRemovalOfAServer(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*world)
		before Verb
	}{
		"an upgrade":          {func(w *world) { w.declared.Version = "v1.34.0" }, Update},
		"fewer servers":       {func(w *world) { w.declared.ControlPlane.Replicas = 1 }, Remove},
		"a rotation":          {func(w *world) { w.declared.ControlPlane.Template = "large" }, Remove},
		"new values":          {func(w *world) { w.declared.ControlPlane.Config = "new" }, ""},
		"a worker's rotation": {func(w *world) { w.declared.Pools[0].Template = "large" }, ""},
		"a stopped API server": {func(w *world) {
			w.declared.Version, w.APIReachable = "v1.34.0", false
		}, ""},
	} {
		w := running(t, declare(false, 0, 3, 1))
		test.change(w)
		plan, err := Reconcile(w.declared, w.Observed)
		if err != nil {
			t.Fatal(err)
		}
		steps := slices.Concat(plan.WithBackup(w.Observed).Stages...)
		var next Step
		if i := slices.IndexFunc(steps, func(step Step) bool { return step.Verb == Backup }); i >= 0 {
			next = steps[i+1]
			if first := slices.IndexFunc(steps, func(step Step) bool { return step.Verb == next.Verb }); first != i+1 || steps[i].Machine == next.Machine {
				t.Errorf("%s: the backup is late, or is taken on the server that changes: %+v", name, steps)
			}
		}
		if next.Verb != test.before {
			t.Errorf("%s: the backup comes before %q, want %q", name, next.Verb, test.before)
		}
	}
}
