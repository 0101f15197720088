package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/planrun/planrun/test/proxy"
)

// gate is an action that says "at the gate", and then waits for the file open.
const gate = `echo at the gate; until [ -e open ]; do sleep 0.1; done`

func (p *project) openGate() { p.write("taskservs/app/open", "") }

func TestASecondRunNamesTheHolderAndWaitsItsTurn(t *testing.T) {
	p := newProject(t)
	p.action("gate", gate)
	p.plan(`init = [apply "config"], update = [{ action = 'gate }, apply "config"]`)
	p.must("init app")

	first := p.start("update app --set setting=first").says("at the gate")
	holder := fmt.Sprintf("(update, pid %d)", first.cmd.Process.Pid)
	p.fails("update app --set setting=hasty --lock-timeout 1s").says("is locked by", holder)
	p.readOnly(0, "status app").says("locked by", holder)
	second := p.start("update app --set setting=second").says("waiting for the lock", holder)
	p.has("configmap/app", ".data.setting", "one")

	p.openGate()
	first.exits(0).says("revision 2")
	second.exits(0).says("revision 3")
	p.has("configmap/app", ".data.setting", "second")
	p.absent("lease/planrun.app")
}

func TestFirstInstallsThatRaceAgreeOnOnePassword(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [keep "namespace", credentials, apply "deployment", wait]`)
	var output string
	for _, r := range []*run{p.start("init app"), p.start("init app"), p.start("init app")} {
		output += r.exits(0).output.String()
	}
	if n := strings.Count(output, "app-credentials created"); n != 1 {
		t.Errorf("the credentials were created %d times:\n%s", n, output)
	}
}

func TestAHolderThatLostTheLockStopsWriting(t *testing.T) {
	p := newProject(t)
	p.action("gate", gate)
	p.plan(`init = [apply "config"], update = [{ action = 'gate }, apply "config"]`)
	p.must("init app")

	between := p.intercept(nil)
	frozen := p.start("update app --set setting=stale").says("at the gate")
	frozen.signal(syscall.SIGSTOP)
	p.openGate()
	p.kubeconfig = p.cluster.Kubeconfig
	p.must("update app --set setting=fresh")

	between.Forget()
	frozen.signal(syscall.SIGCONT)
	frozen.exits(1).says("lost its lock")
	for _, write := range between.Writes() {
		if !strings.Contains(write.Path, "/leases/") {
			t.Errorf("after losing the lock, the run sent %s", write)
		}
	}
	p.has("configmap/app", ".data.setting", "fresh")
}

func TestAFailedRunResumesOnlyWithTheSameInputs(t *testing.T) {
	p := newProject(t)
	p.action("migrate", `echo ran >> migrations`)
	p.action("flaky", `test -e mended`)
	p.plan(`
		init = [apply "config", apply "deployment", wait],
		update = [apply "config", bounce "deployment", wait, { action = 'migrate }, { action = 'flaky }]`)
	migrated := func(times int) {
		t.Helper()
		if got := strings.Count(p.read("taskservs/app/migrations"), "ran"); got != times {
			t.Fatalf("the migration has run %d times, want %d", got, times)
		}
	}
	p.must("init app")

	p.fails("update app --set setting=two").says("step 5 (flaky)")
	p.kubectl("delete configmap/app")
	p.fails("update app --set setting=two").says("resuming revision 2", "done before this run was resumed")
	p.has("configmap/app", ".data.setting", "two") // it went by the cluster, not by the last attempt
	p.rollouts("app", "2")
	migrated(1)

	p.fails("update app --set setting=three").omits("resuming")
	p.rollouts("app", "3")
	migrated(2)

	p.fails("update app --set setting=three --no-resume").omits("resuming")
	migrated(3)

	p.write("taskservs/app/mended", "")
	p.must("update app --set setting=three").says("resuming revision 4")
	p.rollouts("app", "4")
	migrated(3)
}

func TestAChangedCredentialIsAChangedInput(t *testing.T) {
	p := newProject(t)
	p.action("smoke", `test "$TOKEN" = right`)
	p.plan(`init = [credentials, apply "deployment", bounce "deployment", wait, { action = 'smoke }]`)
	p.env = []string{"TOKEN=wrong"}
	p.fails("init app --set credentials.token.from_env=TOKEN")
	p.env = []string{"TOKEN=right"}
	p.must("init app --set credentials.token.from_env=TOKEN").says("Deployment/$NS/app restarted").omits("resuming")
	p.rollouts("app", "3")
}

func TestObjectsOfAFailedRunAreTracked(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "extra", apply "config"], update = init, delete = [remove "extra", remove "config"]`)
	p.must("init app")
	p.killBefore(1, "planrun", "/configmaps/app", "update app --set extra=a --set setting=two")
	p.exists("configmap/a")

	p.must("update app --set extra=b").says("ConfigMap/$NS/a is a leftover")
	p.must("delete app --set extra=b").says("ConfigMap/$NS/a is a leftover")
	p.exists("configmap/a")
	p.must("delete app --set extra=b --prune")
	p.absent("configmap/a", "configmap/b", "configmap/app")
}

func TestChangedConfigReachesThePodsAfterACrash(t *testing.T) {
	p := newProject(t)
	p.plan(`
		init = [apply "config", apply "deployment", wait],
		update = [apply "config", apply "deployment", bounce "deployment" & { params.if_changed = true }, wait]`)
	p.must("init app")
	p.must("update app").says("its configuration has not changed")
	p.rollouts("app", "1")

	p.killBefore(1, "planrun-restart", "/deployments/app", "update app --set setting=two")
	p.has("configmap/app", ".data.setting", "two")
	p.must("update app --set setting=two --no-resume").says("Deployment/$NS/app restarted")
	p.must("update app --set setting=two")
	p.rollouts("app", "2")
}

func TestTransientFaultsAreRetriedVisibly(t *testing.T) {
	faults := map[string]proxy.Verdict{
		"429 Too Many Requests":     proxy.Answer(http.StatusTooManyRequests, 1),
		"500 Internal Server Error": proxy.Answer(http.StatusInternalServerError, 0),
		"503 Service Unavailable":   proxy.Answer(http.StatusServiceUnavailable, 0),
		"retrying:":                 proxy.Reset(),
	}
	for said, fault := range faults {
		t.Run(said, func(t *testing.T) {
			p := newProject(t)
			var tries atomic.Int32
			p.intercept(func(request proxy.Request) proxy.Verdict {
				if request.Write && strings.HasSuffix(request.Path, "/configmaps/app") && tries.Add(1) <= 2 {
					return fault
				}
				return proxy.Pass()
			})
			p.must("init app").says("retrying:", said)
			p.exists("configmap/app")
		})
	}
}

func TestRetriesEndWithTheStepsTimeout(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config" & { timeout = 5 }]`)
	p.intercept(func(request proxy.Request) proxy.Verdict {
		if request.Write && strings.HasSuffix(request.Path, "/configmaps/app") {
			return proxy.Answer(http.StatusBadGateway, 0)
		}
		return proxy.Pass()
	})
	p.fails("init app").says("step 1 (apply config): timed out after 5s", "502 Bad Gateway")
	p.absent("lease/planrun.app")
}
