package acceptance

import (
	"testing"
	"time"

	"github.com/planrun/planrun/internal/state"
)

func TestAResumedRunRestartsForAConfigurationThatWasMendedMeanwhile(t *testing.T) {
	for how, flags := range map[string]string{"rolled it out": "--set image=registry.example/app:2", "restarted": ""} {
		t.Run(how, func(t *testing.T) {
			p := newProject(t)
			p.action("smoke", `test -e mended`)
			p.plan(`
				init = [apply "deployment", wait],
				update = [apply "deployment", bounce "deployment" & { params.if_changed = true }, wait, { action = 'smoke }]`)
			p.must("init app")
			p.byHand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {token: wrong}}`)
			p.readOnly(3, "status app").says("its configuration has changed since planrun last rolled it out")
			p.fails("update app " + flags).says(how)
			p.fails("update app " + flags).says("resuming")
			p.rollouts("app", "2")

			p.byHand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {token: right}}`)
			p.write("taskservs/app/mended", "")
			p.must("update app " + flags).says("Deployment/$NS/app restarted")
			p.rollouts("app", "3")
			p.readOnly(0, "status app")
		})
	}
}

func TestTomorrowsBackupIsNotTheRestOfTodays(t *testing.T) {
	p := newProject(t)
	p.action("notify", "false")
	p.plan(`init = [apply "config"], backup = [on 'job "job", { action = 'notify }]`)
	p.must("init app")
	p.fails("run backup app").says("Job/$NS/migrate ran")
	p.fails("run backup app").says("done before this run was resumed")

	store := state.Store{Client: p.client(), Namespace: p.namespace, Name: "app"}
	record, err := store.Load(t.Context())
	p.check(err)
	record.Last().LastProgress = time.Now().Add(-61 * time.Minute)
	p.check(store.Save(t.Context(), record))
	p.fails("run backup app").says("Job/$NS/migrate ran").omits("resuming")
}

func TestInitSkipsOnlyStepsThatAnInitHasRun(t *testing.T) {
	p := newProject(t)
	p.action("seed", "test -e mended && echo seeded")
	p.plan(`init = [apply "config", { action = 'seed }, on 'job "job"], update = [apply "config"]`)
	p.fails("init app")
	p.must("update app")
	p.write("taskservs/app/mended", "")
	p.must("init app").says("│ seeded")
	p.readOnly(0, "diff init app").omits("would be run")
	p.must("init app").omits("│ seeded")
}

func TestAProgramDoesNotOutliveAKilledRun(t *testing.T) {
	p := newProject(t)
	p.action("hang", `trap '' TERM; sleep 600 & echo $! > child; echo begun; wait`)
	p.plan(`init = [{ action = 'hang }]`)
	p.start("init app").says("begun").kill()
	p.awaitEndOf("taskservs/app/child")
}

func TestADeleteFinishesAfterItsNamespaceHasGone(t *testing.T) {
	p := newProject(t)
	p.template("role", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}`)
	p.plan(`init = [apply "namespace", apply "role"], delete = [on 'job "job", remove "namespace", remove "role"]`)
	p.must("init app")
	p.kubectl("delete namespace/$NS")
	p.must("delete app").says("skipped: its namespace has gone")
	p.absent("clusterrole/$NS")
}

func TestADeleteSaysHowToRunItsExecAfterTheWorkloadWasRemovedByHand(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "deployment", wait], delete = [on 'exec "deployment" & { params.command = ["backup"] }, remove "deployment"]`)
	p.must("init app")
	p.kubectl("delete deployment/app --cascade=foreground")
	p.readOnly(1, "delete app").says("Deployment/$NS/app has gone", "bring it back with init")
	p.must("init app")
	p.must("delete app").says("backup in app-")
}

func TestADeleteResumesAfterItsWorkloadHasGone(t *testing.T) {
	p := newProject(t)
	p.action("flaky", "test -e mended")
	p.plan(`init = [apply "deployment", wait], delete = [
		on 'exec "deployment" & { params.command = ["backup"] }, on 'scale "deployment" & { params.replicas = 0 }, await "deployment",
		remove "deployment", { action = 'flaky }]`)
	p.must("init app")
	p.fails("delete app").says("step 5 (flaky)")
	p.readOnly(3, "status app").says("a delete has begun")
	p.readOnly(1, "delete app --no-resume").says("step 1 (exec deployment)") // the backup is not passed over
	p.write("taskservs/app/mended", "")
	p.must("delete app")
	p.must("delete app")
}
