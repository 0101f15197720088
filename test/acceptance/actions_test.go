package acceptance

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAJobRunsToItsEndEachTimeAndShowsItsLog(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [on 'job "job", apply "config"], update = init`)
	p.must("init app").says("│ the last words of the app", "Job/$NS/migrate ran")
	first := p.get("job/migrate", ".metadata.uid")
	p.must("init app").says("already installed with these inputs")
	p.has("job/migrate", ".metadata.uid", first)

	p.fails("update app --set simulate=crash --set setting=two").says("step 1 (job job): Job/$NS/migrate failed", "BackoffLimitExceeded", "the last words")
	p.has("configmap/app", ".data.setting", "one")
	p.must("update app --set setting=two").says("Job/$NS/migrate ran")
}

func TestAJobThatRunsOnlyOnceMustSucceedOnce(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [on 'job "job" & { skip_if_exists = true }]`)
	p.fails("init app --set simulate=crash")
	p.must("init app").says("Job/$NS/migrate ran")
	p.must("init app --set setting=two").says("Job/$NS/migrate kept")
}

func TestAResumedRunPicksUpItsJob(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [on 'job "job"]`)
	p.start("init app --set simulate=manual").says("waiting for Job").kill()
	job := p.get("job/migrate", ".metadata.uid")

	resumed := p.start("init app --set simulate=manual").says("resuming", "waiting for Job")
	p.setStatus(p.kubectl("get pods -o name"), `{"phase": "Succeeded"}`)
	resumed.exits(0)
	p.has("job/migrate", ".metadata.uid", job)
}

func TestExecRunsInAReadyPod(t *testing.T) {
	p := newProject(t)
	p.plan(`
		init = [apply "deployment", on 'exec "deployment" & { params.command = ["echo", "$(one) & two"] }],
		update = [on 'exec "deployment" & { params.command = ["false"] }]`)
	p.must("init app").says("$(one) & two", "echo in app-")
	p.fails("update app").says("step 1 (exec deployment)", "exit code 1")
}

func TestExecDoesNotWaitForTheBrokenRolloutThatTheRunMends(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "deployment", wait], update = [on 'exec "deployment" & { params.command = ["backup"] }] @ init`)
	p.must("init app")
	p.fails("update app --set simulate=crash --fail-after 1s").says("step 3 (wait-ready)")
	p.must("update app --fail-after 1s").says("backup in app-")
}

func TestScaleSetsTheCountAndALaterApplyTakesItBack(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "deployment", wait], update = init, stop = [on 'scale "deployment" & { params.replicas = 0 }, wait]`)
	p.fails("run stop app").says("is not installed")
	p.must("init app --set replicas=2")
	p.must("run stop app").says("from 2 to 0")
	p.has("deployment/app", ".spec.replicas", "0")
	p.must("update app --set replicas=2")
	p.has("deployment/app", ".status.readyReplicas", "2")
}

func TestAProgramGetsItsStepAndValuesAndFeedsLaterSteps(t *testing.T) {
	p := newProject(t)
	p.action("ask", `kubectl get --cache-dir .kube namespace/default -o name`)
	p.action("tell", `cat > input.json; echo "$@" "done" >&2`)
	p.plan(`init = [{ action = 'ask, id = "asked" }, on 'tell "config" & { params.heard = mp.output "asked" "stdout" }]`)
	p.must("init app --set setting=two").says("│ done")

	type step struct {
		Number, Action, File, Text string
		Params                     map[string]string
	}
	var input struct {
		Operation, Namespace string
		Step                 step
		Values               struct{ Setting string }
	}
	p.check(json.Unmarshal([]byte(p.read("taskservs/app/input.json")), &input))
	want := step{"2", "tell", "config", p.must("render app config --raw --set setting=two").stdout.String(), map[string]string{"heard": "namespace/default"}}
	if diff := cmp.Diff(strings.TrimSpace(want.Text), strings.TrimSpace(input.Step.Text)); diff != "" {
		t.Errorf("the step's text (-want +got):\n%s", diff)
	}
	input.Step.Text = want.Text
	if diff := cmp.Diff(want, input.Step); diff != "" || input.Operation != "init" || input.Namespace != p.namespace || input.Values.Setting != "two" {
		t.Errorf("the program read %+v; its step (-want +got):\n%s", input, diff)
	}
}

func TestProgramsAreCheckedBeforeTheRun(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config", { action = 'notify }]`)
	p.action("notfy", "true")
	p.readOnly(2, "init app").says(`step 2 (notify): unknown action "notify"`, "notfy")
	p.write("taskservs/app/actions/notify", "\ufeff#!/bin/sh\r\necho notified\r\n")
	p.readOnly(2, "init app").says("chmod +x")
	p.check(os.Chmod(p.path("taskservs/app/actions/notify"), 0o700))
	p.must("init app").says("│ notified")
}

func TestAProgramThatOverrunsIsStoppedWithItsChildren(t *testing.T) {
	p := newProject(t)
	p.action("hang", `exec timeout 600 sh -c 'trap "" TERM; sleep 600 & echo $! > child; wait'`)
	p.plan(`init = [{ action = 'hang, timeout = 3 }]`)
	p.fails("init app").says("step 1 (hang): timed out after 3s")
	p.awaitEndOf("taskservs/app/child")
}

func (p *project) awaitEndOf(pidFile string) {
	p.until(func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(p.read(pidFile))).Output() // it fails if there is no such process
		return len(state) == 0 || state[0] == 'Z'
	})
}

func TestDeleteWaitsUntilObjectsAreGone(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.kubectl("patch configmap/app", "-p", `{"metadata": {"finalizers": ["planrun.example/hold"]}}`)
	deleting := p.start("delete app").says("it is held by planrun.example/hold")
	p.kubectl("patch configmap/app", "-p", `{"metadata": {"finalizers": null}}`)
	deleting.exits(0)
	p.absent("configmap/app", "deployment/app")
	p.start("status app").exits(3).says("is not installed")
}

func TestAnEarlierJobThatRunsIsNotCutShortForNotBeingReady(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [on 'job "job"]`)
	p.start("init app --set simulate=manual").says("waiting for Job").kill()
	pod := p.kubectl("get pods -o name")
	p.setStatus(pod, `{"containerStatuses": [{"name": "app", "image": "app", "imageID": "", "ready": false, "restartCount": 0, "state": {"running": {}}}]}`)

	next := p.start("init app").says("waiting for Job")
	p.exists(pod)
	p.setStatus(pod, `{"phase": "Succeeded"}`)
	next.exits(0).says("Job/$NS/migrate ran")
}
