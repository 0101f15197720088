package acceptance

import "testing"

func TestAMeshsCertificateDoesNotStopANamespacesDeletion(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "namespace", apply "config"], delete = [remove "namespace"]`)
	p.must("init app")
	p.kubectl("create configmap istio-ca-root-cert")
	p.kubectl("create configmap theirs")
	p.readOnly(1, "delete app").says("ConfigMap/theirs").omits("istio")
	p.kubectl("delete configmap theirs")
	p.must("delete app")
	p.absent("namespace/$NS")
}

func TestPruningIsAdvisedOnlyForWhatItRemoves(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config", apply "crd", apply "claim"], update = init`)
	p.must("init app")
	p.plan(`init = [apply "config"], update = init`)
	p.must("update app").says("widgets.$NS.example is a leftover", "'delete step").omits("--prune removes it")
	p.readOnly(3, "status app").says("widgets.$NS.example", "'delete step").omits("--prune removes it")
	p.must("update app --prune")
	p.exists("crd/widgets.$NS.example", "pvc/data")

	p.plan(`init = [], update = [remove "crd", remove "claim"]`)
	p.must("update app").says("ConfigMap/$NS/app is a leftover", "--prune removes it")
	p.readOnly(3, "status app").says("--prune removes it")
	p.absent("crd/widgets.$NS.example", "pvc/data")
}

func TestDeleteKeepsABorrowedClaimThoughInitNoLongerRenders(t *testing.T) {
	p := newProject(t)
	p.kubectl("create namespace $NS")
	p.byHand(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	p.edit("extra", "{% if taskserv.extra %}", "{% if taskserv.extra or taskserv.undefined %}")
	p.plan(`init = [keep "claim", apply "extra"], delete = [remove "claim"]`)
	p.must("init app --set extra=seed")
	p.must("delete app").says("PersistentVolumeClaim/$NS/data was not deleted")
	p.exists("pvc/data")
}
