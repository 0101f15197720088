package acceptance

import (
	"crypto/rand"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/test/proxy"
)

func TestAWaitOutlastsTheOldGenerationAndItsPods(t *testing.T) {
	t.Parallel()
	// The test stands in for the controller, so as to hold it back.
	p := projectOn(t, sandboxtest.New(t, sandbox.Options{ControllerManagerFlags: []string{"--controllers=-deployment-controller"}}))
	report := func(generation, pods, updated string) {
		p.setStatus("deployment/app", `{"observedGeneration": `+generation+`, "updatedReplicas": `+updated+`,
			"replicas": `+pods+`, "readyReplicas": `+pods+`, "availableReplicas": `+pods+`, "conditions": [
			{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}`)
	}
	installing := p.start("init app").says("no controller has written its status")
	report("1", "1", "1")
	installing.exits(0)

	restarting := p.start("restart app").says("has not seen generation 2 yet")
	report("2", "1", "0")
	restarting.says("Updated: 0/1")
	report("2", "2", "1")
	restarting.says("Pending termination: 1")
	report("2", "1", "1")
	restarting.exits(0)
}

func TestAHopelessRolloutFailsEarlyWithItsCause(t *testing.T) {
	for name, c := range map[string]struct {
		flags, volumes, byHand string
		says                   []string
	}{
		"bad image": {flags: "--set image=registry.invalid/app:1", says: []string{"pod app-", "ImagePullBackOff", "events:", "Failed to pull image"}},
		"crash loop": {
			flags: "--set simulate=crash",
			says:  []string{"pod app-", "CrashLoopBackOff", "exit code 1", "events:", "log of app:\n    the last words of the app"},
		},
		"missing Secret": {volumes: "[{name: tls, secret: {secretName: nowhere}}]", says: []string{"pod app-", `secret "nowhere" not found`}},
		"quota": {
			byHand: `{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: "0"}}}`,
			says:   []string{"FailedCreate", "exceeded quota: none"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			if c.volumes != "" {
				p.edit("deployment", "volumes: []", "volumes: "+c.volumes)
			}
			if c.byHand != "" {
				p.kubectl("create namespace $NS")
				p.byHand(c.byHand)
				p.eventually("quota/none", ".status.hard.pods", "0")
			}
			p.fails("init app --timeout 1h " + c.flags).says("step 3 (wait-ready): Deployment/$NS/app cannot become ready").says(c.says...)
			p.start("status app").exits(3).says("init, failed", "not ready")
		})
	}
}

func TestOneCrashDoesNotFailTheRun(t *testing.T) {
	p := newProject(t)
	p.must("init app --set simulate=crash-once")
	p.has("pods", ".items[0].status.containerStatuses[0].restartCount", "1")
}

func TestACrashingPodOfTheOldRevisionDoesNotFailTheRun(t *testing.T) {
	p := newProject(t)
	p.fails("init app --set simulate=crash --fail-after 1s")
	p.must("update app --set simulate=slow=5s --fail-after 1s").omits("CrashLoopBackOff")
}

func TestAnUnschedulablePodGetsTheWholeTimeout(t *testing.T) {
	p := newProject(t)
	p.edit("deployment", "volumes: []", "nodeSelector: {pool: $NS}")
	p.plan(`init = [apply "deployment", wait & { timeout = 8, params.fail_after = 0.1 }], update = [wait]`)
	p.fails("init app").says("timed out after 8s", "Unschedulable")

	waiting := p.start("update app").says("waiting for", "Unschedulable")
	p.kubectl("label node/sandbox pool=$NS --overwrite")
	waiting.exits(0)
}

func TestACustomResourceIsReadyOnlyWhenItsStatusSaysSo(t *testing.T) {
	p := newProject(t)
	const widget = "widgets.$NS.example/first"
	p.plan(`
		init = [apply "crd", apply "widget", await "widget" & { params.condition = "Synced" }],
		update = [apply "widget", await "widget" & { params.fail_after = 0.1 }]`)
	installing := p.start("init app").says("it has no condition Synced yet")
	p.setStatus(widget, `{"conditions": [{"type": "Synced", "status": "False", "reason": "Dialing", "message": "one moment"}]}`)
	installing.says("Synced is False: Dialing: one moment")
	p.setStatus(widget, `{"observedGeneration": "1", "conditions": [{"type": "Synced", "status": "True"}]}`)
	installing.exits(0)

	updating := p.start("update app --set setting=two").says("has not seen generation 2 yet")
	p.setStatus(widget, `{"observedGeneration": "2"}`)
	updating.exits(0)

	p.setStatus(widget, `{"conditions": "fine"}`)
	p.fails("update app --set setting=two").says("its status cannot be read")

	p.kubectl("delete " + widget)
	p.start("update app").says("no controller has written its status")
}

func TestAClaimThatBindsLateIsNotWaitedFor(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "claim", await "claim", protect "data"], update = [apply "deployment", wait]`)
	p.edit("deployment", "volumes: []", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")
	p.must("init app --set class=sandbox-late").says("is protected, but has no volume yet")
	p.has("pvc/data", ".metadata.annotations.planrun/protected", "true")
	p.must("status app").says("has no volume to set to Retain yet")

	p.must("update app --set class=sandbox-late")
	p.has(p.volumeOf("data"), ".spec.persistentVolumeReclaimPolicy", "Retain")
}

func TestAWaitSurvivesAClosedWatch(t *testing.T) {
	p := newProject(t)
	var cutOff atomic.Bool
	var refused atomic.Int32
	between := p.intercept(func(request proxy.Request) proxy.Verdict {
		if cutOff.Load() && request.Watch {
			refused.Add(1)
			return proxy.Answer(http.StatusGone, 0)
		}
		return proxy.Pass()
	})
	waiting := p.start("init app --set simulate=manual").says("waiting for Deployment/$NS/app")
	p.eventually("pods", ".items[*].spec.nodeName", "sandbox")
	cutOff.Store(true)
	p.until(func() bool { between.CutWatches(); return refused.Load() > 0 })

	p.setStatus(p.kubectl("get pods -o name"), `{"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}`)
	waiting.exits(0)
}

func TestAWaitWatchesAndDoesNotPoll(t *testing.T) {
	p := newProject(t)
	between := p.intercept(nil)
	p.must("init app --set simulate=slow=10s")
	var reads []proxy.Request
	for _, request := range between.Requests() {
		if request.Method == http.MethodGet && strings.Contains(request.Path, "/deployments") {
			reads = append(reads, request)
		}
	}
	if len(reads) > 6 || !reads[len(reads)-1].Watch {
		t.Errorf("the run read the Deployment with %v", reads)
	}
}

func TestADeadlockedRolloutIsNamed(t *testing.T) {
	t.Run("volume", func(t *testing.T) {
		p := newProject(t)
		p.plan(`init = [apply "claim", apply "deployment", wait], update = init`)
		p.edit("deployment", "volumes: []", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")
		p.must("init app")
		p.fails("update app --set simulate=multi-attach --fail-after 1s").says("Multi-Attach", "This is a deadlock", "type: Recreate")
	})
	t.Run("host port", func(t *testing.T) {
		p := newProject(t)
		p.edit("deployment", "volumes: []", "hostNetwork: true\n      nodeSelector: {kubernetes.io/hostname: sandbox}")
		p.must("init app --set port=18017")
		p.start("update app --set port=18017 --set image=registry.example/app:2").says("This is a deadlock", "host port")
	})
}

func TestAStalePodIsNamedAndDeletedOnlyOnRequest(t *testing.T) {
	p := newProject(t)
	p.plan(`
		init = [apply "statefulset", wait],
		update = init,
		mend = [apply "statefulset", wait & { params.replace_stale_pods = true }]`)
	p.must("init app")
	p.fails("update app --set image=registry.invalid/db:2 --fail-after 1s").says("pod db-0")

	p.fails("update app --set image=registry.example/db:3 --fail-after 1s").says("the stale pod db-0", "replace_stale_pods")
	p.has("pod/db-0", ".spec.containers[0].image", "registry.invalid/db:2")
	p.must("run mend app --set image=registry.example/db:3").says("deleting the stale Pod/$NS/db-0")
	p.has("pod/db-0", ".spec.containers[0].image", "registry.example/db:3")
}

func TestAWorkloadThatUpdatesOnDeleteStillNeedsReadyPods(t *testing.T) {
	p := newProject(t)
	p.edit("statefulset", "  template:", "  updateStrategy: {type: OnDelete}\n  template:")
	p.plan(`init = [apply "statefulset", wait]`)
	p.fails("init app --set image=registry.invalid/db --fail-after 1s").says("pod db-0", "registry.invalid/db")
}

func TestAWaitWithoutAFileChoosesItsWorkloads(t *testing.T) {
	p := newProject(t)
	p.plan(`
		init = [apply "statefulset", apply "deployment" & { post = [wait] }, wait],
		update = [apply "config", wait],
		delete = [remove "statefulset", remove "deployment", wait]`)
	p.must("init app").says("Deployment/$NS/app ready", "2 objects ready")
	p.must("update app").says("2 objects ready")
	p.must("delete app").says("no workloads to wait for")
}

func TestOnlyAChosenProgressDeadlineEndsAWait(t *testing.T) {
	t.Parallel()
	p := projectOn(t, sandboxtest.New(t, sandbox.Options{ControllerManagerFlags: []string{"--controllers=-deployment-controller"}}))
	p.plan(`init = [apply "deployment"], await = [wait & { timeout = 3, params.fail_after = 0.1 }]`)
	p.must("init app")
	p.setStatus("deployment/app", `{"observedGeneration": 2, "conditions": [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]}`)
	p.fails("run await app").says("timed out after 3s")
	p.kubectl("patch deployment/app", "-p", `{"spec": {"progressDeadlineSeconds": 60}}`)
	p.fails("run await app").says("cannot become ready: Progress deadline exceeded")
}

func TestAQuotaThatRefusesOnlyTheSurgeDoesNotFailTheRun(t *testing.T) {
	p := newProject(t)
	p.edit("deployment", "  template:", "  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}\n  template:")
	p.must("init app --set replicas=2")
	p.byHand(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: two}, spec: {hard: {pods: "2"}}}`)
	p.eventually("quota/two", ".status.used.pods", "2")
	updating := p.start("update app --set replicas=2 --set simulate=slow=10s --fail-after 5s")
	p.until(func() bool {
		// Any change cuts short the controller's back-off, whose length is a matter of chance.
		p.kubectl("annotate replicasets --all --overwrite nudged=" + rand.Text())
		return !updating.running()
	})
	updating.exits(0).says("exceeded quota")

	p.fails("update app --set replicas=3 --timeout 1h --fail-after 1s").says("cannot become ready", "exceeded quota")
}

func TestAMissingSecretThatHasArrivedDoesNotFailTheRun(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "token", apply "deployment"], await = [wait & { timeout = 6, params.fail_after = 0.1 }]`)
	p.must("init app --set simulate=manual")
	p.until(func() bool { return p.get("pods", ".items[*].spec.nodeName") != "" })
	p.setStatus(p.kubectl("get pods -o name"), `{"containerStatuses": [{"name": "app", "image": "app", "imageID": "", "ready": false, "restartCount": 0,
		"state": {"waiting": {"reason": "CreateContainerConfigError", "message": "secret \"token\" not found"}}}]}`)
	p.fails("run await app").says("timed out after 6s")
	p.kubectl("delete secret/token")
	p.fails("run await app").says("cannot become ready")
}

func TestAnObjectThatIsYetToComeIsAwaitedThoughALaterStepDeletesIt(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [await "config" & { timeout = 3 }, remove "config"]`)
	p.fails("init app").says("timed out after 3s", "it does not exist")
}
