package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
)

// https://github.com/k3s-io/k3s-ansible/issues/264
func TestASecondApplyChangesNothingAndAChangeIsApplied(t *testing.T) {
	f := newFixture(t, 3)
	f.declare("pools.web.replicas = 2")
	f.apply()
	f.wantLog("found control-plane-1", "join web-2", "join web-3")
	before, err := os.Stat(f.stateFile("state.json"))
	f.must(err)
	if before.Mode() != 0o600 {
		t.Errorf("the state has mode %s", before.Mode())
	}
	f.apply()
	f.wantLog("", "", "")

	f.declare(`pools.web.replicas = 2, values.flavour = "new"`)
	f.apply()
	f.wantLog("update control-plane-1", "update web-2", "update web-3")
	f.declare(`pools.web.replicas = 2, values.flavour = "new", version = "v1.34.0"`)
	f.apply()
	f.wantLog("update control-plane-1", "update web-2", "update web-3")
	if status := f.status(); status.Machines[2].Version != "v1.34.0" || status.Steps != 0 {
		t.Errorf("got %+v", status)
	}
}

// https://github.com/alexellis/k3sup/issues/100
func TestEveryHostIsCheckedBeforeAnyIsChanged(t *testing.T) {
	for want, injectFailure := range map[string]func(*fixture){
		"host h3: sudo does not work":    func(f *fixture) { f.hosts[2].Program("sudo", "exit 1") },
		"no answer over SSH":             func(f *fixture) { f.hosts[2].Stop() },
		"is not the one in":              func(f *fixture) { f.hosts[2].NewHostKeys() },
		"it is in use":                   func(f *fixture) { f.hosts[1].Write("installed", "") },
		"its address will not do":        func(f *fixture) { f.hosts[0].Write("refuse-192.0.2.1", "") },
		"of the cluster other":           func(f *fixture) { f.hosts[2].Write("planrun/machine.json", `{"cluster":"other","machine":"m"}`) },
		"a newer planrun has claimed it": func(f *fixture) { f.hosts[2].Write("planrun/machine.json", `{"format":2}`) },
		"hosts h3 and h4 are one machine": func(f *fixture) {
			f.ssh.Configure(fmt.Sprintf("Host alias\nHostName 127.0.0.1\nPort %d\nUser %s", f.hosts[2].Port, f.hosts[2].User))
			f.common += `hosts.h4.address = "alias", hosts.h3.node_ip = "127.0.0.1",`
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, 3)
			injectFailure(f)
			f.declare("pools.web.replicas = 1")
			f.wantError(f.tryApply(t.Context()), want)
			f.wantLog("", "", "")
			if f.hosts[0].Read("planrun/machine.json") != "" {
				t.Error("the first host was claimed")
			}
		})
	}
}

// A stop at any step of a history leaves a cluster that the same command finishes.
func TestApplyCarriesOnFromAnyStep(t *testing.T) {
	f := newFixture(t, 3)
	for _, fields := range []string{
		"pools.web.replicas = 1",
		`pools.web.replicas = 1, class.workers.default.bootstrap.flavour = "new"`,
		`pools.web.replicas = 2, class.workers.default.bootstrap.flavour = "new", version = "v1.33.1"`,
	} {
		f.declare(fields)
		seen := map[string]bool{}
		for {
			err := f.applyUntil(func(event engine.Event) bool {
				place := fmt.Sprint(event.Name, event.Operation, event.Action)
				fresh := event.Type == engine.EventStepFinished && !seen[place]
				seen[place] = seen[place] || fresh
				return fresh
			})
			if err == nil {
				break
			}
			if !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
		}
		f.apply()
	}
	f.wantNodes("control-plane-1", "web-3", "web-4") // the upgrade found no spare host for web-3
}

// https://github.com/k3s-io/k3s/issues/6054
func TestAFailedMachineKeepsItsReasonAndIsReplacedUnderAFreshName(t *testing.T) {
	f := newFixture(t, 2)
	f.declare("pools.web.replicas = 1")
	f.hosts[1].Write("fail-join", "")
	f.wantError(f.tryApply(t.Context()), "join "+f.name+"-web-2 on h2", "told to fail")
	if m := f.status().Machines[1]; m.Phase != topology.Failed || !strings.Contains(m.Note, "told to fail") {
		t.Errorf("got %+v", m)
	}
	f.remove(f.hosts[1], "fail-join")
	f.apply()
	f.wantLog("found control-plane-1", "join web-2, delete web-2, join web-3")
	f.wantNodes("control-plane-1", "web-3")
}

// https://github.com/k0sproject/k0sctl/issues/603
func TestAWipedServerLeavesBeforeItsSuccessorJoins(t *testing.T) {
	f := newFixture(t, 3)
	f.declare("control_plane.replicas = 3")
	f.apply()
	f.wantLog()
	f.wipe(f.hosts[0])
	f.apply()
	f.wantLog("join control-plane-4", "leave control-plane-1", "")
	f.wantNodes("control-plane-2", "control-plane-3", "control-plane-4")

	f.wipe(f.hosts[0])
	f.wipe(f.hosts[1])
	f.wantError(f.tryApply(t.Context()), "no quorum")
	f.wantLog("", "", "")
}

// https://github.com/k0sproject/k0sctl/issues/561
func TestStoppedServersAreAllStartedBeforeAnyIsAwaited(t *testing.T) {
	f := newFixture(t, 3)
	f.declare("control_plane.replicas = 3")
	f.apply()
	f.wantLog()
	f.quorum.Store(3)
	for _, host := range f.hosts {
		f.remove(host, "serving")
	}
	f.apply()
	f.wantLog("start control-plane-1", "start control-plane-2", "start control-plane-3")
}

func TestADeadHostIsGivenUpOnAndThenReplaced(t *testing.T) {
	f := newFixture(t, 3)
	f.declare("pools.web.replicas = 1")
	f.apply()
	f.notReady("web-2")
	f.apply()
	f.wantLog("found control-plane-1", "join web-2, restart web-2", "")

	f.notReady("web-2")
	f.hosts[1].Stop()
	f.wantError(f.tryApplyBriefly(), "no answer over SSH")
	f.apply()
	f.wantNodes("control-plane-1", "web-3")
	f.hosts[1].Resume()
	f.apply()
	f.wantLog("", "delete web-2", "join web-3")
}

func TestAHostThatIsNoLongerListedIsReplacedAndWiped(t *testing.T) {
	f := newFixture(t, 3)
	f.declare("pools.web.replicas = 1")
	f.apply()
	f.common = strings.Replace(f.common, "hosts.h2", "# hosts.h2", 1)
	f.declare("pools.web.replicas = 1")
	f.apply()
	f.wantLog("found control-plane-1", "join web-2, delete web-2", "join web-3")
}

func TestAHostThatIsPointedAtAnotherMachineIsRefusedWhileItsNodeIsReady(t *testing.T) {
	f := newFixture(t, 2)
	f.declare("pools.web.replicas = 1")
	f.apply()
	f.wantLog()
	f.common = strings.Replace(f.common, fmt.Sprint("port = ", f.hosts[1].Port), fmt.Sprint("port = ", f.setUpHost(f.ssh.Host()).Port), 1)
	f.declare("pools.web.replicas = 1")
	f.wantError(f.tryApply(t.Context()), "host h2 no longer leads to "+f.name+"-web-2")
	f.notReady("web-2")
	f.apply()
	f.wantLog("", "", "join web-3")
}
