package cluster_test

import (
	"testing"

	"github.com/planrun/planrun/internal/cluster/topology"
)

func TestAMachineIsReplacedOnlyIfNoRepairMendsIt(t *testing.T) {
	f := newFixture(t, 4)
	f.declare("pools.web.replicas = 3")
	f.apply()
	f.wantLog()
	workers := []string{"web-2", "web-3", "web-4"}

	f.notReady("web-2")
	f.hosts[1].Write("fail-restart", "")
	f.apply()
	f.wantLog("", "restart web-2, update web-2", "", "")

	for i, machine := range workers {
		f.notReady(machine)
		f.hosts[i+1].Write("fail-restart", "")
		f.hosts[i+1].Write("fail-update", "")
	}
	f.wantError(f.tryApply(t.Context()), "told to fail")
	f.wantLog()
	if m := f.status().Machines[1]; m.Phase != topology.Failed {
		t.Fatalf("got %+v", m)
	}

	// One recovers by itself, one can now be mended, and one cannot.
	f.setReady("web-2", "True")
	f.remove(f.hosts[2], "fail-update")
	f.apply()
	f.wantLog("", "", "restart web-3, update web-3", "restart web-4, update web-4, delete web-4, join web-5")
	f.wantNodes("control-plane-1", "web-2", "web-3", "web-5")
	if m := f.status().Machines[1]; m.Phase != topology.Running || m.Note != "" {
		t.Errorf("got %+v", m)
	}
}
