package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
)

func (f *fixture) backup() string {
	f.t.Helper()
	saved, err := f.open().Backup(f.t.Context(), filepath.Join(f.dir, "backup"))
	f.must(err)
	return saved.File
}

func (f *fixture) automaticBackups() []string {
	paths, err := filepath.Glob(filepath.Join(f.dir, ".planrun", f.name+".backups", "*"))
	f.must(err)
	return paths
}

// tryRestore returns the plan that it was asked to agree to, and gives that answer.
func (f *fixture) tryRestore(ctx context.Context, path string, answer error) (asked string, err error) {
	f.t.Helper()
	c := f.open()
	file, err := c.OpenBackup(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	_, err = c.Restore(ctx, file, func(plan topology.Plan) error {
		asked = strings.ReplaceAll(plan.String(), f.name+"-", "")
		return answer
	}, func(topology.Plan) {})
	return asked, err
}

func (f *fixture) wantRestored(host int) {
	f.t.Helper()
	if got := f.hosts[host].Read("data"); got != "saved" {
		f.t.Errorf("the server's data is %q", got)
	}
	if plan, err := f.open().Plan(f.t.Context()); err != nil || len(plan.Stages) > 0 {
		f.t.Errorf("after the restore, got error %v and the plan\n%s", err, plan)
	}
	for i, host := range f.hosts {
		if _, err := os.Stat(filepath.Join(host.Dir, "planrun/backup")); err == nil {
			f.t.Errorf("host %d keeps a copy of the backup", i+1)
		}
	}
}

func TestALostServerIsRestoredOnAFreshHostWithoutTheState(t *testing.T) {
	f := newFixture(t, 3)
	f.declare("pools.web.replicas = 1")
	f.apply()
	f.hosts[0].Write("data", "saved")
	path := f.backup()
	f.wantLog()
	f.wipe(f.hosts[0])
	f.loseState()
	f.common = strings.Replace(f.common, "hosts.h1", "# hosts.h1", 1)
	f.declare("pools.web.replicas = 1")

	asked, err := f.tryRestore(t.Context(), path, nil)
	f.must(err)
	if !strings.Contains(asked, "Lost: every change") || !strings.Contains(asked, "Lost: control-plane-1 on h1 is gone") {
		t.Errorf("it asked about\n%s", asked)
	}
	f.wantLog("", "update web-2, restart web-2", "restore control-plane-3")
	f.wantNodes("control-plane-3", "web-2")
	f.wantRestored(2)
}

func TestARestoreOfThreeServersCarriesOnAfterEachStop(t *testing.T) {
	f := newFixture(t, 5)
	f.declare("control_plane.replicas = 3, pools.web.replicas = 1")
	f.apply()
	f.hosts[0].Write("data", "saved")
	path := f.backup()
	f.hosts[0].Write("data", "newer")
	f.declare("control_plane.replicas = 3, pools.web.replicas = 2, backup.automatic = false")
	f.apply()

	for _, stop := range []string{"reset script", "restore correct-nodes", "reconnect script"} {
		ctx, cancel := context.WithCancel(t.Context())
		f.options.Report = func(event engine.Event) {
			if event.Type == engine.EventStepFinished && event.Operation+" "+event.Action == stop {
				cancel()
			}
		}
		if _, err := f.tryRestore(ctx, path, nil); !errors.Is(err, context.Canceled) {
			t.Fatalf("a stop at %s gave %v", stop, err)
		}
		cancel()
		if stop == "reset script" {
			f.wantError(f.tryApply(t.Context()), "a restore was begun", "planrun cluster restore "+path)
		}
	}
	if log := f.hosts[4].Read("log"); !strings.Contains(log, "reset") {
		t.Errorf("the worker that is newer than the backup ran\n%s", log)
	}
	// The data is live again, so the last run neither asks nor loads it once more.
	f.options.Report = nil
	_, err := f.tryRestore(t.Context(), path, errors.New("it asked"))
	f.must(err)
	f.wantNodes("control-plane-1", "control-plane-2", "control-plane-3", "web-4", "web-5")
	f.wantRestored(0)
}

func TestARestoreIsRefusedBeforeItChangesTheCluster(t *testing.T) {
	f := newFixture(t, 2)
	const fields = "pools.web.replicas = 1,"
	f.declare(fields)
	f.apply()
	f.hosts[0].Write("data", "saved")
	path := f.backup()
	f.wantLog()
	refused := func(path string, answer error, want ...string) {
		t.Helper()
		_, err := f.tryRestore(t.Context(), path, answer)
		f.wantError(err, want...)
		f.wantLog("", "")
	}

	refused(path, errors.New("no"), "no")
	content, err := os.ReadFile(path)
	f.must(errors.Join(err, os.WriteFile(path+".cut", content[:len(content)/2], 0o600)))
	refused(path+".cut", nil, "backup.cut is damaged")
	refused("backup/testdata/format-1.tar.gz", nil, "is a backup of the kubeadm cluster home")
	f.declare(fields + `version = "v1.34.0"`)
	refused(path, nil, "is a backup of version v1.33.0")
	f.declare(fields)
	f.hosts[1].Write("authority", f.certificate(day, true))
	refused(path, nil, "another cluster named", "web-2 has another certificate authority")
	f.remove(f.hosts[1], "authority")
	f.hosts[0].Write("fail-unpack", "")
	refused(path, nil, "told to fail")
	f.wantRestored(0)
	if saved := f.automaticBackups(); len(saved) != 1 {
		t.Errorf("the running cluster was saved as %q", saved)
	}
}

func TestApplyTakesABackupBeforeItUpgradesAServer(t *testing.T) {
	f := newFixture(t, 1)
	key, err := age.GenerateX25519Identity()
	f.must(err)
	f.declare(fmt.Sprintf("backup.recipients = [%q]", key))
	if _, err := f.tryOpen(); err == nil || !strings.Contains(err.Error(), "not an age public key") || strings.Contains(err.Error(), key.String()) {
		t.Errorf("a private key as a recipient gave %v", err)
	}
	f.declare("")
	f.apply()
	f.wantLog()

	f.declare(fmt.Sprintf(`version = "v1.34.0", backup = { folder = "saved", recipients = [%q] }`, key.Recipient()))
	f.hosts[0].Write("fail-backup", "")
	f.wantError(f.tryApply(t.Context()), "told to fail", "backup.automatic = false")
	f.wantLog("")
	f.remove(f.hosts[0], "fail-backup")
	f.apply()
	f.wantLog("update control-plane-1")
	saved, _ := filepath.Glob(filepath.Join(f.dir, "saved/*.tar.gz.age"))
	if len(saved) != 1 {
		t.Fatalf("the backups are %q", saved)
	}
	file, err := os.Open(saved[0])
	f.must(err)
	defer file.Close()
	_, err = age.Decrypt(file, key)
	f.must(err)
}

func TestADistributionWithoutBackupsStillUpgradesAndIsTold(t *testing.T) {
	f := newFixture(t, 1)
	f.declare("values.backups = false")
	f.apply()
	_, err := f.open().Backup(t.Context(), "")
	f.wantError(err, "toy cannot back up", "no `backup` operation")

	var warnings []string
	f.options.Report = func(event engine.Event) {
		if event.Type == engine.EventWarning {
			warnings = append(warnings, event.Message)
		}
	}
	f.declare(`values.backups = false, version = "v1.34.0"`)
	f.apply()
	f.wantLog("found control-plane-1, update control-plane-1")
	if !slices.Equal(warnings, []string{"no backup is taken first: " + err.Error()}) {
		t.Errorf("the warnings are %q", warnings)
	}
}
