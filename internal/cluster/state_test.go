package cluster_test

import (
	"os"
	"testing"

	"github.com/planrun/planrun/internal/cluster/topology"
)

func TestALostStateIsRebuiltWithoutTouchingAMachine(t *testing.T) {
	f := newFixture(t, 3)
	f.declare(`pools.web = { replicas = 1, labels.a = "b" }, class.workers.default.bootstrap.flavour = "own"`)
	f.apply()
	f.wantLog()
	before, _ := os.ReadFile(f.stateFile("state.json"))
	f.loseState()
	f.apply()
	f.wantLog("", "", "")
	if after, _ := os.ReadFile(f.stateFile("state.json")); string(after) != string(before) {
		t.Errorf("the state went from\n%s\nto\n%s", before, after)
	}
}

func TestALostStateNeverFoundsASecondCluster(t *testing.T) {
	t.Run("with the API server stopped", func(t *testing.T) {
		f := clusterWithLostState(t)
		f.remove(f.hosts[0], "serving")
		f.apply()
		f.wantLog("start control-plane-1", "", "")
	})
	t.Run("with the server's host silent", func(t *testing.T) {
		f := clusterWithLostState(t)
		f.hosts[0].Stop()
		f.wantError(f.tryApply(t.Context()), "host h1", "no answer")
		f.wantLog("", "", "")
	})
	t.Run("with the server's host wiped", func(t *testing.T) {
		f := clusterWithLostState(t)
		f.wipe(f.hosts[0])
		f.wantError(f.tryApply(t.Context()), "cluster destroy")
		f.wantLog("", "", "")
	})
	t.Run("with the hosts' claims gone too", func(t *testing.T) {
		f := clusterWithLostState(t)
		f.remove(f.hosts[0], "planrun")
		f.remove(f.hosts[1], "planrun")
		f.wantError(f.tryApply(t.Context()), "it is in use")
		f.wantLog("", "", "")
	})
}

// clusterWithLostState returns a cluster of a server and a worker, whose state is lost.
func clusterWithLostState(t *testing.T) *fixture {
	f := newFixture(t, 3)
	f.declare("pools.web.replicas = 1")
	f.apply()
	f.wantLog()
	f.loseState()
	return f
}

func TestAStateThatCannotBeTrustedIsRefused(t *testing.T) {
	f := newFixture(t, 1)
	f.declare("")
	f.must(os.MkdirAll(f.stateFile(""), 0o700))
	for content, want := range map[string]string{
		`{"format": 9, "machines": "of a new kind"}`:                                         "upgrade planrun",
		`{"format": 1, "machines": [`:                                                        "is damaged",
		`{"format": 1, "machines": [{"phase": "Bored"}]}`:                                    "is damaged",
		`{"format": 1, "origin": "k3s on static hosts", "machines": [{"phase": "Running"}]}`: "cannot become toy",
	} {
		f.must(os.WriteFile(f.stateFile("state.json"), []byte(content), 0o600))
		f.wantError(f.tryApply(t.Context()), want)
	}
	f.wantLog("")
}

func TestWhileOneRunWorksAnotherIsRefusedAndStatusShowsThePhases(t *testing.T) {
	f := newFixture(t, 2)
	f.declare("pools.web.replicas = 1")
	finish := f.applyHeld(f.hosts[1], "join")
	status, refusal := f.status(), f.tryApply(t.Context())
	f.must(finish())
	f.wantError(refusal, "another planrun is changing this cluster")
	if m := status.Machines; !status.Busy || len(m) != 2 || m[0].Phase != topology.Running || m[1].Phase != topology.Provisioned {
		t.Errorf("got %+v", status)
	}
}
