package acceptance

import "testing"

func TestRecreateReplacesOnlyWhatIsImmutableAndValid(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "claim", await "claim", apply "deployment", wait], update = [recreate "claim", recreate "deployment", wait]`)
	p.must("init app")
	uid := p.get("deployment/app", ".metadata.uid")

	p.readOnly(1, "update app --set port=-1").says("must be between 1 and 65535").omits("immutable")
	p.readOnly(1, "update app --set port=-1 --set selector=other").says("must be between 1 and 65535")
	p.readOnly(1, "update app --set class=sandbox-late").says("'recreate never deletes it")
	p.must("update app --set image=registry.example/app:2")
	p.has("deployment/app", ".metadata.uid", uid)

	p.readOnly(3, "diff update app --set selector=other").says("would be replaced", "+      app: other")
	p.must("update app --set selector=other").says("Deployment/$NS/app replaced")
	p.has("deployment/app", ".spec.selector.matchLabels.app", "other")
	p.must("rollback app")
	p.has("deployment/app", ".spec.selector.matchLabels.app", "app")
}

func TestAStatefulSetsClaimsGrowWhileItsPodsRun(t *testing.T) {
	p := newProject(t)
	p.plan(`
		init = [apply "config", apply "statefulset", wait],
		update = init,
		grow = [recreate "statefulset" & { params.expand_claims = true }, wait]`)
	p.must("init app")
	pod := p.get("pod/db-0", ".metadata.uid")

	p.readOnly(1, "update app --set setting=two --set size=2Gi").says("step 2 (apply statefulset)", "params.expand_claims")
	p.must("run grow app --set size=2Gi").says("its pods were kept")
	p.has("pvc/data-db-0", ".spec.resources.requests.storage", "2Gi")
	p.has("statefulset/db", ".spec.volumeClaimTemplates[0].spec.resources.requests.storage", "2Gi")
	p.has("pod/db-0", ".metadata.uid", pod)
	p.readOnly(1, "run grow app --set size=1Gi").says("a claim cannot shrink")
}

func TestRecreateKnowsEachKindOfImmutableChange(t *testing.T) {
	for name, c := range map[string]struct{ object, manifest, old, fresh string }{
		"a class's parameters": {
			"storageclass/$NS", `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: none.example, parameters: {a: b}}`, "a: b", "a: c",
		},
		"a headless Service": {
			"service/app", `{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {clusterIP: None, ports: [{port: 80}]}}`, "clusterIP: None, ", "",
		},
		"a Service that keeps its address": {
			"service/app", `{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {type: NodePort, clusterIP: 127.96.0.18, ports: [{port: 80, nodePort: 30018}]}}`, "0.18", "0.19",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.template("object", c.manifest)
			p.plan(`init = [apply "object"], update = [recreate "object"]`)
			p.must("init app")
			p.edit("object", c.old, c.fresh)
			p.readOnly(1, "init app").says("the 'recreate action")
			p.must("update app").says("replaced")
			p.must("rollback app").says("replaced")
			p.exists(c.object)
		})
	}
}

func TestRecreateKeepsAPodWhoseSuccessorHasNoRoom(t *testing.T) {
	p := newProject(t)
	p.kubectl("create namespace $NS")
	p.kubectl("create quota small --hard=cpu=1")
	p.template("pod", `{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {containers: [
  {name: app, image: app, args: [{{ taskserv.setting }}], resources: {requests: {cpu: {{ taskserv.replicas }}}}}]}}`)
	p.plan(`init = [recreate "pod"]`)
	p.must("init app")
	p.readOnly(1, "init app --set replicas=4").says("exceeded quota")
	p.readOnly(3, "diff init app --set setting=two").says("would be replaced")
}

func TestARollbackUndoesAReplacement(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "deployment", wait], update = [recreate "deployment", wait]`)
	p.must("init app")
	p.fails("update app --set selector=other --set image=registry.invalid/app --fail-after 1s --rollback-on-failure").says("rolled back to revision 1")
	p.has("deployment/app", ".spec.selector.matchLabels.app", "app")
}
