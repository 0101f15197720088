package cluster_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/planrun/planrun/engine"
)

func TestARestoreKeepsANewerWorkerThatIsSurplusAndFailsToJoinOnce(t *testing.T) {
	f := newFixture(t, 2)
	f.declare("backup.automatic = false")
	f.apply()
	path := f.backup()
	f.declare("backup.automatic = false, pools.web.replicas = 1")
	f.apply()
	f.declare("backup.automatic = false, pools.web.replicas = 0")
	f.wantLog()

	f.hosts[1].Write("fail-join", "")
	_, err := f.tryRestore(t.Context(), path, nil)
	f.wantError(err, "told to fail")
	f.remove(f.hosts[1], "fail-join")
	var warnings string
	f.options.Report = func(event engine.Event) {
		if event.Type == engine.EventWarning && event.Name == f.name {
			warnings += event.Message
		}
	}
	_, err = f.tryRestore(t.Context(), path, errors.New("it asked"))
	f.must(err)
	f.wantLog("reset control-plane-1, restore control-plane-1", "reset web-2, join web-2, join web-2")
	if !strings.Contains(warnings, "the next apply removes "+f.name+"-web-2") {
		t.Errorf("the warnings are %q", warnings)
	}
	f.options.Report = nil
	f.apply()
	f.wantNodes("control-plane-1")
}

func TestALoadedBackupIsLoadedAgainOnlyIfTheServersCannotBeStarted(t *testing.T) {
	f := newFixture(t, 2)
	f.declare("backup.automatic = false, pools.web.replicas = 1")
	f.apply()
	path := f.backup()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.options.Report = func(event engine.Event) {
		if event.Type == engine.EventRunFinished && event.Operation == "reconnect" { // only the last checks are left
			cancel()
		}
	}
	_, err := f.tryRestore(ctx, path, nil)
	f.wantError(err, context.Canceled.Error())
	f.options.Report = nil
	f.wantLog()

	f.remove(f.hosts[0], "serving")
	f.hosts[0].Write("fail-start", "")
	_, err = f.tryRestore(t.Context(), path, errors.New("it asked"))
	f.wantError(err, "it asked")
	f.remove(f.hosts[0], "fail-start")
	_, err = f.tryRestore(t.Context(), path, errors.New("it asked"))
	f.must(err)
	f.wantLog("start control-plane-1, start control-plane-1", "")

	// That restore is complete, so the same command is now a new one.
	_, err = f.tryRestore(t.Context(), path, errors.New("it asked"))
	f.wantError(err, "it asked")
}
