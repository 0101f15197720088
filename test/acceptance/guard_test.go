package acceptance

import (
	"testing"

	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

func TestAProtectedClaimSurvivesEveryDeletePath(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "namespace", apply "claim", await "claim", protect "data"]`)
	p.must("init app")
	volume := p.volumeOf("data")
	p.has(volume, ".spec.persistentVolumeReclaimPolicy", "Retain")
	p.template("volume", `{apiVersion: v1, kind: PersistentVolume, metadata: {name: `+p.get(volume, ".metadata.name")+`}}`)
	p.plan(`
		init = [apply "namespace", apply "claim"],
		update = [recreate "claim"],
		delete = [remove "claim"],
		raze = [remove "namespace"],
		wipe = [remove "volume"]`)

	p.readOnly(1, "delete app").says("refusing to delete PersistentVolumeClaim/$NS/data: it is protected", "planrun unprotect app")
	p.readOnly(1, "run raze app").says("refusing to delete Namespace/$NS: it holds the protected")
	p.readOnly(1, "run wipe app").says("it is protected", "`planrun unprotect app data -n $NS")
	p.readOnly(1, "update app --set class=sandbox-late").says("it is protected")
	p.must("update app --prune --set-string claim=").says("not pruned: it is protected")
	p.must("update app --prune --set claim=renamed").says("not pruned: it is protected")
	p.must("rollback app 1 --prune").says("PersistentVolumeClaim/$NS/renamed is a leftover", "not pruned: data would go with it")
	p.exists("pvc/data", "pvc/renamed", volume)

	p.must("unprotect app data")
	p.must("delete app")
	p.absent("pvc/data")
	p.exists(volume)
}

func TestTheGuardReadsTheLiveClaim(t *testing.T) {
	p := newProject(t)
	p.action("gate", gate)
	p.plan(`init = [apply "claim"], delete = [{ action = 'gate }, remove "claim"]`)
	p.must("init app")
	deleting := p.start("delete app").says("at the gate")
	p.kubectl("annotate pvc/data planrun/protected=true")
	p.openGate()
	deleting.exits(1).says("it is protected")
	p.exists("pvc/data")
}

func TestSkippingIsNotAdopting(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [keep "namespace", keep "config"], delete = [remove "config", remove "namespace"]`)
	p.kubectl("create namespace $NS")
	p.kubectl("create configmap app --from-literal=setting=mine")
	p.must("init app").says("skipped")
	p.has("namespace/$NS", ".metadata.labels.team", "")
	p.has("configmap/app", ".data.setting", "mine")

	p.fails("delete app").says("refusing to delete Namespace/$NS", "ConfigMap/app")
	p.kubectl("delete configmap/app")
	p.must("delete app --prune").says("Namespace/$NS was not deleted: planrun did not make it")
	p.exists("namespace/$NS")
}

func TestANamespaceGoesOnlyIfAllInItIsTheInstances(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [keep "namespace", credentials, apply "claim", apply "deployment", wait], delete = [remove "namespace"]`)
	p.must("init app")
	p.has("namespace/$NS", ".metadata.labels.team", "blue")
	p.byHand(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: theirs}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	p.readOnly(1, "delete app").says("it holds objects that are not $NS/app's: PersistentVolumeClaim/theirs")

	p.kubectl("delete pvc/theirs")
	p.must("delete app")
	p.absent("namespace/$NS")
	p.readOnly(0, "delete app")
}

func TestAPinnedIdentityRefusesTheWrongCluster(t *testing.T) {
	right := newProject(t)
	pin := "init app --cluster-id " + right.get("namespace/kube-system", ".metadata.uid")
	wrong := projectOn(t, sandboxtest.New(t, sandbox.Options{})) // every sandbox has the same context name

	wrong.readOnly(1, pin).says(wrong.get("namespace/kube-system", ".metadata.uid"))
	right.must(pin).says(right.cluster.Config.Host)
}

func TestAVolumesManifestDoesNotUndoItsProtection(t *testing.T) {
	p := newProject(t)
	p.template("volume", `{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS}, spec: {persistentVolumeReclaimPolicy: Delete,
  storageClassName: $NS, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /nowhere}}}`)
	p.plan(`init = [apply "volume", apply "claim", await "claim", protect "data"]`)
	p.must("init app --set class=$NS")
	p.must("status app")
	p.must("init app --set class=$NS").says("nothing changed")
	p.has("pv/$NS", ".spec.persistentVolumeReclaimPolicy", "Retain")
}
