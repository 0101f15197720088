package acceptance

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planrun/planrun/test/proxy"
)

// snapshots names the Secrets that hold revisions' manifests.
func (p *project) snapshots() []string {
	p.t.Helper()
	return strings.Fields(p.kubectl("get secrets --field-selector type=planrun/snapshot -o name"))
}

// stored returns the payloads of the record and of all snapshots.
func (p *project) stored() (all string) {
	p.t.Helper()
	for _, name := range append(p.snapshots(), "secret/planrun.app.state") {
		reader, err := gzip.NewReader(bytes.NewReader([]byte(p.secret(strings.TrimPrefix(name, "secret/"), "payload"))))
		p.check(err)
		payload, err := io.ReadAll(reader)
		p.check(err)
		all += string(payload)
	}
	return all
}

func TestHistoryMaxBoundsTheRevisionsToGoBackTo(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config"], update = init`)
	p.must("init app")
	p.must("update app --set setting=two")
	p.must("update app --set setting=three")
	p.must("update app --set setting=four --history-max 2")
	if kept := p.snapshots(); len(kept) != 2 {
		t.Fatalf("these are kept: %v", kept)
	}
	p.readOnly(1, "rollback app 2")
	p.must("rollback app 3")
	p.has("configmap/app", ".data.setting", "three")
	p.readOnly(2, "update app --history-max 0").says("history-max")
}

func TestOldRevisionsMakeRoomUnderAQuotaOfSecrets(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config"], update = init`)
	p.kubectl("create namespace $NS")
	p.kubectl("create quota few --hard=secrets=4")
	p.eventually("quota/few", ".status.used.secrets", "0")
	for i := range 5 {
		p.must(fmt.Sprint("init app --set setting=v", i))
	}
	p.must("rollback app")
	p.has("configmap/app", ".data.setting", "v3")

	p.plan(`update = [apply "config", apply "token"]`)
	p.must("update app")
	p.exists("secret/token")
}

func TestDamagedManifestsAreStoredAgainByAnUpdateThatChangesNothing(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.kubectl("patch "+p.snapshots()[0], "-p", `{"stringData": {"payload": "damaged"}}`)
	p.readOnly(3, "status app").says("update stores them again")
	p.must("update app")
	p.must("status app")
	p.fails("update app --set simulate=crash --fail-after 1s --rollback-on-failure").says("rolled back")
	p.has("deployment/app", `.spec.template.metadata.annotations.sandbox\.planrun/simulate`, "")
}

func TestASecretIsForgottenOnceNothingHoldsIt(t *testing.T) {
	p := newProject(t)
	p.edit("config", "taskserv.setting", "taskserv.token")
	p.plan(`init = [apply "token", apply "config"], update = init, delete = [remove "token", remove "config"]`)
	p.must("init app --set token=the-first-token")
	if !strings.Contains(p.stored(), "the-first-token") {
		t.Fatal("a rollback needs the first token, and it is not stored")
	}
	p.must("update app --set token=the-second-token --history-max 1")
	if strings.Contains(p.stored(), "the-first-token") {
		t.Error("the first token has outlasted its revision")
	}
}

func TestAnInitWithoutStepsInstalls(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [], configure = [apply "config"]`)
	p.must("init app")
	p.must("run configure app").omits("not installed")
	p.exists("configmap/app")
}

func TestTheInitThatMadeTheNamespaceButLostTheRaceRunsNoJob(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [keep "namespace", on 'job "job"]`)
	reached, release := make(chan struct{}), make(chan struct{})
	var held atomic.Bool
	p.intercept(func(request proxy.Request) proxy.Verdict {
		if request.Write && strings.HasSuffix(request.Path, "/leases") && !held.Swap(true) {
			close(reached)
			return proxy.Hold(release)
		}
		return proxy.Pass()
	})
	slow := p.start("init app")
	select {
	case <-reached:
	case <-slow.ended:
		slow.fail("it took no lock")
	}
	p.kubeconfig = p.cluster.Kubeconfig
	p.must("init app")
	job := p.get("job/migrate", ".metadata.uid")

	close(release)
	slow.exits(0)
	p.has("job/migrate", ".metadata.uid", job)
}

func TestAResultThatCannotBeWrittenIsAFailure(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	// Every write to a file that is open for reading fails, as on a full disk.
	unwritable, err := os.Open(os.DevNull)
	p.check(err)
	defer unwritable.Close()
	for _, command := range []string{"status app", "status app -o json", "history app", "values app", "plan init app", "diff update app --set setting=two"} {
		r := p.prepare(command)
		r.cmd.Stdout = unwritable
		r.launch().exits(1)
	}
}
