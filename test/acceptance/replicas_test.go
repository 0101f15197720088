package acceptance

import "testing"

func TestAScaledWorkloadKeepsItsReplicas(t *testing.T) {
	p := newProject(t)
	p.must("init app --set replicas=2")
	p.kubectl("scale deployment/app --replicas=7")
	p.must("update app --set replicas=2 --set image=registry.example/app:2").says(`keeping the 7 replicas that "kubectl" scaled it to`)
	p.has("deployment/app", ".spec.replicas", "7")
	p.kubectl("scale deployment/app --replicas=0")
	p.must("update app --set replicas=2").says("keeping the 0 replicas")
	p.has("deployment/app", ".spec.replicas", "0")
	p.must("update app --set replicas=2 --force-conflicts")
	p.has("deployment/app", ".spec.replicas", "2")
}

func TestDroppingReplicasFromATemplateKeepsTheCount(t *testing.T) {
	p := newProject(t)
	p.must("init app --set replicas=3")
	p.edit("deployment", "  replicas: {{ taskserv.replicas }}\n", "")
	p.must("update app")
	p.must("update app --set image=registry.example/app:2")
	p.has("deployment/app", ".spec.replicas", "3")
	p.must("status app")
}

func TestAScaledWorkloadKeepsItsReplicasThroughAReplacementAndACrash(t *testing.T) {
	p := newProject(t)
	p.claimsFollowPods()
	p.plan(`init = [recreate "statefulset" & { params.expand_claims = true }, wait], update = init`)
	p.must("init app")
	p.kubectl("scale statefulset/db --replicas=3")
	p.eventually("statefulset/db", ".status.readyReplicas", "3")
	p.volumeOf("data-db-2")
	claims := p.get("pvc", ".items[*].metadata.uid")

	p.killBefore(2, "planrun", "/statefulsets/db", "update app --set size=2Gi") // the first is refused
	p.absent("statefulset/db")
	p.must("update app --set size=2Gi")
	p.must("update app --set size=3Gi").says(`keeping the 3 replicas that "kubectl" scaled it to`)
	p.must("update app --set size=3Gi --set image=registry.example/db:2")
	p.has("statefulset/db", ".spec.replicas", "3")
	p.has("pvc", ".items[*].metadata.uid", claims)
}

func TestACustomResourcesReplicasNeedNotBeANumber(t *testing.T) {
	p := newProject(t)
	p.edit("widget", "spec:", "spec:\n  replicas: {min: 1, max: {{ taskserv.replicas }}}")
	p.plan(`init = [apply "crd", apply "widget"]`)
	p.must("init app")
	p.must("init app --set replicas=3")
	p.has("widgets.$NS.example/first", ".spec.replicas.max", "3")
}

func TestAWorkloadThatAStepStoppedGetsItsCountBack(t *testing.T) {
	p := newProject(t)
	p.edit("deployment", "  replicas: {{ taskserv.replicas }}\n", "")
	p.plan(`
		init = [apply "deployment", wait],
		update = [on 'scale "deployment" & { params.replicas = 0 }, on 'job "job", apply "deployment", wait]`)
	p.must("init app")
	p.kubectl("scale deployment/app --replicas=3")
	p.fails("update app --set simulate=crash --rollback-on-failure").says("rolled back").omits("leftover")
	p.has("deployment/app", ".status.readyReplicas", "3")
	p.must("update app")
	p.must("init app")
	p.has("deployment/app", ".status.readyReplicas", "3")
	p.readOnly(0, "status app")
}

func TestStatusTellsOfAWorkloadThatWasLeftStopped(t *testing.T) {
	p := newProject(t)
	p.action("fail", "false")
	p.plan(`init = [apply "deployment", wait], stop = [on 'scale "deployment" & { params.replicas = 0 }], update = stop @ [{ action = 'fail }] @ init`)
	p.must("init app")
	p.must("run stop app")
	p.eventually("deployment/app", ".status.replicas", "")
	p.readOnly(0, "status app").says("note: Deployment/$NS/app: keeping the 0 replicas")
	p.fails("update app")
	p.readOnly(3, "status app").says("changed by an unfinished run")
}
