package topology

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// declare returns a cluster with one pool, "web".
func declare(static bool, hosts, servers, workers int) Declared {
	d := Declared{Name: "demo", Version: "v1.33.0", Static: static, Infrastructure: "site"}
	var names []string
	if static {
		d.Infrastructure = ""
		for i := range hosts {
			names = append(names, fmt.Sprintf("h%d", i+1))
		}
	}
	d.ControlPlane = Pool{Name: ControlPlane, Replicas: servers, Hosts: names}
	d.Pools = []Pool{{Name: "web", Replicas: workers, MaxSurge: 1, Hosts: names}}
	return d
}

func running(t testing.TB, declared Declared) *world {
	t.Helper()
	w := newWorld(declared)
	if err := w.converge(); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestPlans(t *testing.T) {
	const cloud = 0
	web := func(w *world) *Pool { return &w.declared.Pools[0] }
	fail := func(w *world, i int) {
		w.Machines[i].Phase, w.Machines[i].Reason, w.Machines[i].Ready = Failed, "its host was wiped", false
		w.Machines[i].Gone = true
	}
	age := func(machines []Machine, expired bool) {
		for i := range machines {
			machines[i].Expiring, machines[i].Expired = true, expired
		}
	}
	tests := map[string]struct {
		hosts, servers, workers int
		change                  func(*world)
	}{
		"nothing-changed":     {3, 1, 2, func(*world) {}},
		"from-nothing":        {cloud, 3, 2, func(w *world) { w.Observed = Observed{} }},
		"grow-and-relabel":    {4, 1, 2, func(w *world) { web(w).Replicas, web(w).Metadata.Labels = 3, map[string]string{"a": "b"} }},
		"rotate":              {cloud, 1, 2, func(w *world) { web(w).Template = "large" }},
		"rotate-wide":         {cloud, 1, 5, func(w *world) { web(w).Template, web(w).MaxSurge, web(w).MaxUnavailable = "large", 2, 1 }},
		"rotate-no-surge":     {cloud, 1, 2, func(w *world) { web(w).Bootstrap, web(w).MaxSurge, web(w).MaxUnavailable = "new", 0, 1 }},
		"rotate-spare-host":   {4, 1, 2, func(w *world) { web(w).Bootstrap = "new" }},
		"rotate-in-place":     {3, 1, 2, func(w *world) { web(w).Bootstrap = "new" }},
		"rotate-server":       {cloud, 1, 1, func(w *world) { w.declared.ControlPlane.Template = "large" }},
		"reconfigure":         {4, 3, 1, func(w *world) { w.declared.ControlPlane.Config = "new" }},
		"upgrade":             {cloud, 3, 2, func(w *world) { w.declared.Version = "v1.34.1" }},
		"upgrade-build":       {2, 1, 1, func(w *world) { w.declared.Version = "v1.33.0+k3s2" }},
		"three-to-one":        {4, 3, 1, func(w *world) { w.declared.ControlPlane.Replicas = 1 }},
		"stable-endpoint":     {4, 3, 1, func(w *world) { w.declared.ControlPlane.Replicas, w.declared.StableEndpoint = 1, true }},
		"replace-server":      {3, 3, 0, func(w *world) { fail(w, 0) }},
		"all-servers-stopped": {3, 3, 0, func(w *world) { w.APIReachable = false }},
		"protected-stays":     {4, 1, 2, func(w *world) { web(w).Bootstrap, w.Machines[1].Protected = "new", []string{"db/data"} }},
		"update-taken-back":   {3, 1, 2, func(w *world) { w.Machines[1].Applied.InProgress = Drained }},
		"recovered-workers": {cloud, 1, 2, func(w *world) {
			w.Machines[1].Phase, w.Machines[2].Phase = Failed, Failed
			w.Machines[1].Reason, w.Machines[2].Reason = "a", "b"
		}},
		"recovered-workers-out-of-reach": {cloud, 1, 2, func(w *world) {
			for i := range 2 {
				w.Machines[i+1].Phase, w.Machines[i+1].Reason, w.Machines[i+1].Unreachable = Failed, "no answer", true
			}
		}},
		"repair": {5, 3, 2, func(w *world) {
			for _, i := range []int{1, 3, 4} {
				w.Machines[i].Phase, w.Machines[i].Reason, w.Machines[i].Ready = Failed, "it did not start", false
			}
			w.Machines[4].StartFailed = true
		}},
		"dead-protected": {cloud, 1, 2, func(w *world) {
			web(w).Replicas, web(w).Config = 3, "new"
			w.Machines[1].Protected, w.Machines[1].Ready, w.Machines[1].Unreachable = []string{"db/data"}, false, true
		}},
		"held-up-until-a-host-is-free": {4, 1, 3, func(w *world) {
			web(w).Replicas, web(w).Bootstrap, w.Machines[3].Pool = 2, "new", "old"
			w.Machines[1].Protected, w.Machines[1].Ready, w.Machines[1].Unreachable = []string{"db/data"}, false, true
		}},
		"renew":                   {5, 3, 2, func(w *world) { age(w.Machines, false) }},
		"renew-expired":           {5, 3, 2, func(w *world) { age(w.Machines, true); w.APIReachable = false }},
		"renew-before-an-upgrade": {4, 3, 1, func(w *world) { age(w.Machines[1:2], true); w.declared.Version = "v1.34.0" }},
		"renewal-begun":           {3, 3, 0, func(w *world) { age(w.Machines[:2], false); w.Machines[2].Applied.InProgress = Renewing }},
		"create-update-delete": {cloud, 1, 1, func(w *world) {
			w.Machines = append(w.Machines, Machine{Name: "demo-old-9", Pool: "old", Phase: Running, Ready: true, HasNode: true, Applied: w.Machines[0].Applied})
			web(w).Replicas, w.Serial = 2, 9
			w.declared.Pools = append(w.declared.Pools, Pool{Name: "new", Replicas: 1, MaxSurge: 1})
		}},

		"refuse-downgrade":     {3, 1, 2, func(w *world) { w.declared.Version = "v1.32.9" }},
		"refuse-skipped-minor": {3, 1, 2, func(w *world) { w.declared.Version, w.Machines[0].Version = "v1.35.0", "v1.34.0" }},
		"refuse-lost-quorum":   {3, 3, 0, func(w *world) { fail(w, 0); fail(w, 1) }},
		"refuse-second-cluster": {3, 1, 1, func(w *world) {
			fail(w, 0)
			w.APIReachable, w.Machines[0].Unreachable = false, true
		}},
		"refuse-too-few-hosts": {3, 1, 2, func(w *world) { web(w).Replicas = 4 }},
		"refuse-protected":     {3, 1, 1, func(w *world) { w.declared.Pools, w.Machines[1].Protected = nil, []string{"db/data"} }},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := running(t, declare(test.hosts != cloud, test.hosts, test.servers, test.workers))
			test.change(w)
			plan, err := Reconcile(w.declared, w.Observed)
			golden(t, name, plan, err)
		})
	}
}

func TestDestroyRemovesWorkersThenServersThenTheInfrastructure(t *testing.T) {
	w := running(t, declare(false, 0, 3, 2))
	w.Machines[3].Protected = []string{"db/data"}
	if _, err := Destroy(w.declared, w.Observed); err == nil {
		t.Error("a protected volume did not stop it")
	}
	w.declared.DestroyVolumes = true
	plan, err := Destroy(w.declared, w.Observed)
	golden(t, "destroy", plan, err)
}

func golden(t *testing.T, name string, plan Plan, err error) {
	t.Helper()
	got, file := plan.String(), filepath.Join("testdata", name+".golden")
	if err != nil {
		got = "refused: " + err.Error() + "\n"
	}
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", file, diff)
	}
}

func TestAMachineGoesBackToAnEarlierPhaseOnlyByARepair(t *testing.T) {
	life := []Phase{Pending, Provisioning, Provisioned, Running, Failed, Deleting, Deleted}
	m := Machine{Phase: Pending}
	for i, phase := range life {
		if err := m.Enter(phase); err != nil {
			t.Fatal(err)
		}
		for _, earlier := range life[:i] {
			if same := m; (same.Enter(earlier) == nil) != (phase == Failed && earlier == Running) {
				t.Fatalf("going from %s to %s left it %s", phase, earlier, same.Phase)
			}
		}
	}
}

func BenchmarkReconcile(b *testing.B) {
	for _, machines := range []int{100, 1000} {
		for _, provider := range []string{"cloud", "static"} {
			w := running(b, declare(provider == "static", machines+1, 3, machines-3))
			for _, change := range []struct{ name, version string }{{"unchanged", "v1.33.0"}, {"upgrade", "v1.34.0"}} {
				w.declared.Version = change.version
				b.Run(fmt.Sprintf("%d/%s/%s", machines, provider, change.name), func(b *testing.B) {
					for b.Loop() {
						if _, err := Reconcile(w.declared, w.Observed); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}
