package acceptance

import (
	"testing"

	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

const mountsData = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"

// holdPod gives the newest pod, which must be a manual one, a warning that keeps
// it from starting. It returns the pod.
func (p *project) holdPod(reason, message string) string {
	p.t.Helper()
	var name string
	p.until(func() bool {
		name = p.get("pods --field-selector=status.phase=Pending,spec.nodeName=sandbox", ".items[*].metadata.name")
		return name != ""
	})
	p.setStatus("pod/"+name, `{"containerStatuses": [{"name": "app", "image": "app", "imageID": "", "ready": false, "restartCount": 0,
		"state": {"waiting": {"reason": "ContainerCreating"}}}]}`)
	p.byHand(`{apiVersion: v1, kind: Event, metadata: {name: held}, type: Warning, reason: ` + reason + `, message: '` + message + `',
		involvedObject: {kind: Pod, namespace: $NS, name: ` + name + `, uid: "` + p.get("pod/"+name, ".metadata.uid") + `"}}`)
	return "pod/" + name
}

func TestAnAPIServiceIsReadyOnlyWhenItIsAvailable(t *testing.T) {
	t.Parallel()
	// An unavailable API would stop every namespace of a shared cluster from being deleted.
	p := projectOn(t, sandboxtest.New(t, sandbox.Options{}))
	p.template("api", `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.api.example}, spec: {
		group: api.example, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {name: absent, namespace: $NS} } }`)
	p.plan(`init = [apply "api", await "api"]`)
	installing := p.start("init app").says("Available is False: ServiceNotFound")
	p.kubectl("patch apiservice/v1.api.example --type=merge", "-p", `{"spec": {"service": null}}`)
	installing.exits(0)
}

func TestALostClaimIsNotReady(t *testing.T) {
	for name, c := range map[string]struct{ template, claim string }{
		"declared":              {"claim", "data"},
		"made by a StatefulSet": {"statefulset", "data-db-0"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.plan(`init = [apply "` + c.template + `", await "` + c.template + `", protect "` + c.claim + `"]`)
			p.must("init app")
			p.must("status app")
			volume := p.volumeOf(c.claim)
			p.kubectl("delete --wait=false " + volume)
			p.kubectl("patch --type=merge "+volume, "-p", `{"metadata": {"finalizers": null}}`)
			p.eventually("pvc/"+c.claim, ".status.phase", "Lost")
			p.start("status app").exits(3).says("not ready", "it is Lost")
		})
	}
}

func TestAPodWhoseClaimDoesNotExistFailsEarly(t *testing.T) {
	p := newProject(t)
	p.edit("deployment", "volumes: []", mountsData)
	p.fails("init app --timeout 1h --fail-after 1s").says("cannot become ready", `persistentvolumeclaim "data" not found`)
}

func TestAVolumeThatIsOnlySlowGetsTheWholeTimeout(t *testing.T) {
	for reason, message := range map[string]string{
		"FailedMount":        `MountVolume.MountDevice failed for volume "pv1" : driver name csi.example.com not found in the list of registered CSI drivers`,
		"FailedAttachVolume": `Waiting for detach for volume "pv1" Volume is already exclusively attached to one node`,
	} {
		t.Run(reason, func(t *testing.T) {
			p := newProject(t)
			p.plan(`init = [apply "deployment"], await = [wait & { timeout = 6, params.fail_after = 0.1 }], update = [wait]`)
			p.must("init app --set simulate=manual")
			pod := p.holdPod(reason, message)
			p.fails("run await app").says("timed out after 6s", message)
			p.setStatus(pod, `{"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}`)
			p.must("update app --set simulate=manual")
		})
	}
}

func TestADeadlockIsNamedInTheWordsOfNewerServers(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "claim", apply "deployment", wait], update = init`)
	p.edit("deployment", "volumes: []", mountsData)
	p.must("init app")
	updating := p.start("update app --set simulate=manual --timeout 1m --fail-after 1s")
	p.holdPod("FailedAttachVolume", `Waiting for detach for volume "pv1" Volume is already used by pod(s) app`)
	updating.exits(1).says("cannot become ready", "This is a deadlock")
}

func TestADeploymentThatIsDeclaredPausedIsReady(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "deployment", wait & { timeout = 30 }], update = init`)
	p.must("init app")
	p.edit("deployment", "  template:", "  paused: true\n  template:")
	p.must("update app --set image=registry.example/app:2")
	p.must("status app")
	p.rollouts("app", "1")
}

func TestARolloutThatSomeoneElsePausedIsNotReady(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "deployment", wait], update = init`)
	p.must("init app")
	p.kubectl("rollout pause deployment/app")
	updating := p.start("update app --set image=registry.example/app:2").says("it is paused")
	p.kubectl("rollout resume deployment/app")
	updating.exits(0)
	p.rollouts("app", "2")
}

func TestAJobThatIsDeclaredSuspendedIsReadyButHasNotRun(t *testing.T) {
	p := newProject(t)
	p.edit("job", "  template:", "  suspend: true\n  template:")
	p.plan(`init = [apply "job", wait & { timeout = 30 }], migrate = [{ action = 'job, file = "job", timeout = 5 }]`)
	p.must("init app")
	p.must("status app")
	p.fails("run migrate app").says("timed out after 5s", "it is suspended")
}

func TestAnAutoscalerWithoutItsTargetIsNotReady(t *testing.T) {
	p := newProject(t)
	p.template("autoscaler", `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: app}, spec: {
		maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: misspelt} } }`)
	p.plan(`init = [apply "autoscaler"]`)
	p.must("init app")
	p.eventually("hpa/app", ".status.conditions[0].reason", "FailedGetScale")
	p.start("status app").exits(3).says("not ready", "misspelt")
}
