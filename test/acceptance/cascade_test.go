package acceptance

import (
	"fmt"
	"testing"

	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

// claimsFollowPods has the StatefulSet delete a claim whenever it deletes its pod for good.
func (p *project) claimsFollowPods() {
	p.edit("statefulset", "  template:", "  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}\n  template:")
}

// giveTo makes one object the owner of another, as an operator would.
func (p *project) giveTo(owner, object string) {
	p.kubectl("patch --type=merge "+object, "-p", fmt.Sprintf(`{"metadata": {"ownerReferences": [{"apiVersion": %q, "kind": %q, "name": %q, "uid": %q}]}}`,
		p.get(owner, ".apiVersion"), p.get(owner, ".kind"), p.get(owner, ".metadata.name"), p.get(owner, ".metadata.uid")))
}

func TestAStatefulSetDoesNotTakeAProtectedClaimWithIt(t *testing.T) {
	p := newProject(t)
	p.claimsFollowPods()
	p.plan(`
		init = [apply "statefulset", wait, protect "data-db-0"],
		update = [apply "statefulset"],
		stop = [on 'scale "statefulset" & { params.replicas = 0 }],
		delete = [remove "statefulset"]`)
	p.must("init app")
	for _, command := range []string{"delete app", "run stop app", "update app --set replicas=0"} {
		p.readOnly(1, command).says("refusing to delete", "data-db-0")
	}
	p.edit("statefulset", "  template:", "  ordinals: {start: 1}\n  template:")
	p.readOnly(1, "update app").says("refusing to delete", "data-db-0")
}

func TestARollbackKeepsPodsWhoseClaimsWouldGo(t *testing.T) {
	p := newProject(t)
	p.claimsFollowPods()
	p.plan(`init = [apply "statefulset", wait], update = init`)
	p.must("init app")
	p.must("update app --set replicas=2 --set image=registry.example/db:2")
	p.must("rollback app").says("a rollback deletes no claim")
	p.has("statefulset/db", ".spec.replicas", "2")
	p.has("pod/db-1", ".spec.containers[0].image", "registry.example/app:1")
	p.exists("pvc/data-db-1")
}

func TestTheGuardFollowsAChainOfOwners(t *testing.T) {
	p := newProject(t)
	const widget = "widgets.$NS.example/first"
	p.plan(`init = [apply "crd", apply "widget", apply "config", apply "claim"], delete = [remove "widget"], purge = [remove "crd"]`)
	p.must("init app")
	p.giveTo(widget, "configmap/app")
	p.giveTo("configmap/app", "pvc/data")

	p.plan(`init = [apply "crd", apply "config", apply "claim"], delete = [remove "widget"], purge = [remove "crd"]`)
	p.must("init app --prune").says("not pruned: PersistentVolumeClaim/$NS/data would go with it")
	p.kubectl("annotate pvc/data planrun/protected=true")
	for _, command := range []string{"delete app", "run purge app"} {
		p.readOnly(1, command).says("the protected PersistentVolumeClaim/$NS/data would go with it")
	}
}

func TestACRDGoesOnlyIfAllItsObjectsAreTheInstances(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "crd", apply "widget"], delete = [remove "crd"]`)
	p.must("init app")
	p.byHand(`{apiVersion: $NS.example/v1, kind: Widget, metadata: {name: theirs}}`)
	p.readOnly(1, "delete app").says("it holds objects that are not $NS/app's: Widget/$NS/theirs")
	p.kubectl("delete widgets.$NS.example/theirs")
	p.must("delete app")
	p.absent("crd/widgets.$NS.example")
}

func TestTheRecordGoesWithItsNamespaceOnlyWhenNothingNeedsIt(t *testing.T) {
	p := newProject(t)
	p.template("role", `{% if taskserv.extra %}{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}{% endif %}`)
	p.plan(`init = [apply "namespace", apply "role"], update = delete @ init, delete = [remove "namespace"]`)
	p.must("init app --set extra=on-at-first")
	p.readOnly(1, "update app").says("it holds the state and the lock of this run, which step 2 would need")
	p.readOnly(1, "delete app").says("the only record of the leftover ClusterRole/$NS")
	p.must("delete app --prune").says("ClusterRole/$NS deleted (pruned)")
	p.absent("clusterrole/$NS", "namespace/$NS")
}

func TestAStatefulSetsPolicyCountsBeforeItsControllerHasActedOnIt(t *testing.T) {
	t.Parallel()
	p := projectOn(t, sandboxtest.New(t, sandbox.Options{ControllerManagerFlags: []string{"--controllers=*,-statefulset-controller"}}))
	p.plan(`init = [apply "claim", apply "statefulset", protect "data-db-0"], delete = [apply "statefulset", remove "statefulset"]`)
	p.must("init app --set claim=data-db-0")
	p.claimsFollowPods()
	p.fails("delete app --set claim=data-db-0").says("the protected PersistentVolumeClaim/$NS/data-db-0 would go with it")
	p.exists("statefulset/db")
}
