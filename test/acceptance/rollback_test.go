package acceptance

import (
	"os"
	"testing"
)

func TestRollbackNeedsNoCheckoutAndReplaysNothing(t *testing.T) {
	p := newProject(t)
	p.plan(`
		init = [credentials, apply "claim", await "claim", apply "config", on 'job "job", apply "deployment", wait],
		update = init @ [bounce "deployment", wait]`)
	p.must("init app")
	p.must("update app --set setting=two --set size=2Gi --set credentials.later.length=8")
	job, keys := p.get("job/migrate", ".metadata.uid"), p.get("secret/app-credentials", ".data")
	p.check(os.RemoveAll(p.path("taskservs")))

	p.readOnly(3, "rollback app --dry-run").says("-  setting: two\n+  setting: one")
	p.must("rollback app").says("Deployment/$NS/app restarted", "revision 3")
	p.has("configmap/app", ".data.setting", "one")
	p.rollouts("app", "3")
	p.has("job/migrate", ".metadata.uid", job)
	p.has("secret/app-credentials", ".data", keys)
	p.has("pvc/data", ".spec.resources.requests.storage", "2Gi")
	p.must("history app").says("rollback to 1")
	p.readOnly(0, "status app")
}

func TestRollbackRestartsOnlyWorkloadsWhoseConfigChanged(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.must("update app --set replicas=2")
	p.must("rollback app")
	p.has("deployment/app", ".spec.replicas", "1")
	p.rollouts("app", "1")
}

func TestAfterAFailureRollbackReturnsToWhatLastWorked(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.must("update app --set image=registry.example/app:2")
	p.fails("update app --set image=registry.invalid/app:3 --fail-after 1s")
	p.must("rollback app")
	p.has("deployment/app", ".spec.template.spec.containers[0].image", "registry.example/app:2")
}

func TestRollbackOnFailure(t *testing.T) {
	p := newProject(t)
	const doomed = " app --set setting=two --set simulate=crash --fail-after 1s --rollback-on-failure"
	p.fails("init" + doomed).says("there is no earlier revision to roll back to")
	p.must("init app")
	p.fails("update"+doomed).says("CrashLoopBackOff", "rolled back to revision 2")
	p.has("configmap/app", ".data.setting", "one")
	p.readOnly(0, "status app")
}

func TestRollbackRestoresWhatInitMadeUnderSkipIfExists(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [keep "config"], update = [apply "config"]`)
	p.must("init app")
	p.must("update app --set setting=two")
	p.must("init app --set setting=skipped")
	p.readOnly(0, "status app")
	p.must("rollback app 1")
	p.has("configmap/app", ".data.setting", "one")
}

func TestRollbackReplacesACustomResourceOnlyIfAPlanDoes(t *testing.T) {
	for verb, want := range map[string]string{"apply": "stays as it is", "recreate": "Widget/$NS/first replaced"} {
		t.Run(verb, func(t *testing.T) {
			p := newProject(t)
			p.edit("crd", "x-kubernetes-preserve-unknown-fields: true", `properties: {spec: {type: object, properties: {setting: {type: string,
          x-kubernetes-validations: [{rule: "oldSelf == 'one' || self == oldSelf", message: "immutable once set"}]}}}}`)
			p.plan(`init = [apply "crd", apply "widget", apply "config"], update = [` + verb + ` "widget", apply "config"]`)
			p.must("init app")
			uid := p.get("widgets.$NS.example/first", ".metadata.uid")
			p.must("update app --set setting=two")
			p.must("rollback app").says(want)
			p.has("configmap/app", ".data.setting", "one")
			if kept := p.get("widgets.$NS.example/first", ".metadata.uid") == uid; kept != (verb == "apply") {
				t.Errorf("whether the widget was kept is %t", kept)
			}
		})
	}
}

func TestRollbackGoesByAllOfTheRevisionsOperations(t *testing.T) {
	p := newProject(t)
	p.plan(`
		init = [apply "statefulset", wait],
		update = [apply "extra", apply "statefulset", wait & { params.replace_stale_pods = true }],
		backup = [on 'job "job"]`)
	p.must("init app")
	p.must("run backup app")
	r := p.fails("update app --set image=registry.invalid/db --set extra=later --fail-after 1s --rollback-on-failure -o json")
	r.says("rolled back to revision 1", "ConfigMap/$NS/later is a leftover that this revision did not have").omits("Job/$NS/migrate")
	if events := r.events(); events[len(events)-2].Revision != 3 {
		r.fail("its end does not give its own revision")
	}
}

func TestRollbackLeavesACRDAsItIs(t *testing.T) {
	p := newProject(t)
	p.edit("crd", "x-kubernetes-preserve-unknown-fields: true", "properties: {spec: {type: object, properties: { {{ taskserv.setting }}: {type: string}}}}")
	p.plan(`init = [apply "crd", apply "config"], update = init, delete = [remove "crd"]`)
	p.must("init app")
	p.must("update app --set setting=two")
	p.must("rollback app")
	p.has("configmap/app", ".data.setting", "one")
	p.has("crd/widgets.$NS.example", ".spec.versions[0].schema..two.type", "string")
	p.readOnly(0, "status app")

	p.must("delete app")
	p.must("rollback app 1")
	p.exists("crd/widgets.$NS.example")

	p.action("fail", "false")
	p.plan(`update = [apply "crd", apply "config", { action = 'fail }]`)
	p.fails("update app --set setting=three --rollback-on-failure").says("rolled back")
	p.readOnly(0, "status app")
}

func TestRollbackPassesOverAResourceThatItsCRDNoLongerTakes(t *testing.T) {
	p := newProject(t)
	p.edit("crd", "x-kubernetes-preserve-unknown-fields: true", "properties: {spec: {type: object, properties: { {{ taskserv.setting }}: {type: string}}}}")
	p.edit("widget", "  setting:", "  {{ taskserv.setting }}:")
	p.plan(`init = [apply "crd", apply "widget", apply "config"], update = init`)
	p.must("init app")
	p.must("update app --set setting=two")
	p.must("rollback app").says("Widget/$NS/first stays as it is")
	p.has("configmap/app", ".data.setting", "one")
}
