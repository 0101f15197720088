package cluster_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/planrun/planrun/engine"
)

func TestASpareHostThatIsOffMattersOnlyWhenItIsNeeded(t *testing.T) {
	f := newFixture(t, 3)
	f.declare("")
	f.apply()
	f.hosts[1].Stop()
	var warnings []string
	f.options.Report = func(event engine.Event) {
		if event.Type == engine.EventWarning {
			warnings = append(warnings, event.Message)
		}
	}
	f.declare("pools.web.replicas = 1")
	f.must(f.tryApply(t.Context()))
	f.wantLog("found control-plane-1", "", "join web-2")
	if len(warnings) != 1 || !strings.Contains(warnings[0], "host h2 is passed over: ") {
		t.Errorf("got the warnings %q", warnings)
	}

	f.remove(f.hosts[0], "serving")
	f.apply()
	f.loseState()
	f.apply()
	f.wantLog("start control-plane-1", "", "")

	f.declare("pools.web.replicas = 2")
	f.wantError(f.tryApply(t.Context()), "needs 1 more free host", "bring back h2")
	f.must(f.tryDestroy())
	f.wantLog("delete control-plane-1", "", "delete web-2")
}

func TestARemovedServerWhoseHostIsBackIsWipedAndNotRejoined(t *testing.T) {
	f := newFixture(t, 4)
	f.declare("control_plane.replicas = 3")
	f.apply()
	f.hosts[2].Stop()
	f.notReady("control-plane-3")
	f.wantError(f.tryApplyBriefly(), "control-plane-3")
	f.apply()
	f.wantNodes("control-plane-1", "control-plane-2", "control-plane-4")
	f.wantLog()

	f.hosts[2].Resume()
	f.apply()
	f.wantLog("leave control-plane-3", "", "delete control-plane-3", "")
	f.wantNodes("control-plane-1", "control-plane-2", "control-plane-4")
}

func TestAServerThatTheStateHasForgottenIsKeptIfItsNodeHasJoined(t *testing.T) {
	f := clusterWithLostState(t)
	f.must(os.MkdirAll(f.stateFile(""), 0o700))
	f.must(os.WriteFile(f.stateFile("state.json"), []byte(`{"format": 1, "founded": true, "serial": 2}`), 0o600))
	f.apply()
	f.wantLog("", "", "")
}

func TestASilentHostIsNotPassedOverWhileItMayHoldAMachine(t *testing.T) {
	t.Run("of a Node that a lost state does not know", func(t *testing.T) {
		f := clusterWithLostState(t)
		f.hosts[1].Stop()
		f.notReady("web-2")
		f.wantError(f.tryApply(t.Context()), "host h2", "may hold "+f.name+"-web-2")
		f.wantError(f.tryDestroy(), "host h2")
		f.wantLog("", "", "")
		f.wantNodes("control-plane-1", "web-2")
	})
	t.Run("of a cluster that has no other", func(t *testing.T) {
		f := newFixture(t, 2)
		f.declare("")
		f.apply()
		f.loseState()
		f.hosts[0].Stop()
		f.wantError(f.tryApply(t.Context()), "host h1", "may hold part of a cluster")
		f.wantError(f.tryDestroy(), "host h1")
		f.wantLog("found control-plane-1", "")
	})
	t.Run("that was founded after a stale state's founding failed", func(t *testing.T) {
		f := newFixture(t, 2)
		f.declare("")
		f.hosts[0].Write("fail-found", "")
		f.wantError(f.tryApply(t.Context()), "told to fail")
		restore := f.keepState()
		f.declare(`class.control_plane.machine.hosts = ["h2"]`)
		f.apply()
		f.wantLog()
		restore()
		f.hosts[1].Stop()
		f.declare("")
		f.wantError(f.tryApply(t.Context()), "host h2", "cannot be asked whether it holds a cluster")
		f.wantLog("", "")
	})
}

func TestAHostThatLogsInAndThenHangsCountsAsSilent(t *testing.T) {
	f := newFixture(t, 1)
	f.declare("")
	f.hosts[0].Program("sudo", "while echo; do sleep 0.1; done")
	f.options.Timeout = 3 * time.Second
	f.wantError(f.tryApply(t.Context()), "host h1: no answer over SSH", "within 3s")
}
