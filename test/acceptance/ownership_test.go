package acceptance

import (
	"os/exec"
	"testing"
)

func TestAdoptingFromKubectlRemovesTheFieldsThatTheTemplateLacks(t *testing.T) {
	p := newProject(t)
	p.kubectl("create namespace $NS")
	p.byHand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {setting: old, dropped: yes please}}`)
	p.readOnly(1, "init app").says("ConfigMap/$NS/app exists, and is managed by kubectl", "--adopt")

	p.must("init app --adopt").says("adopted")
	p.has("configmap/app", ".data", `{"setting":"one"}`)
	p.has("configmap/app", ".metadata.annotations", `{"planrun/owner":"$NS/app"}`)
	p.must("update app --set setting=two")
}

func TestAdoptingFromHelmLeavesNoTraceOfIt(t *testing.T) {
	p := newProject(t)
	p.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	p.write("chart/templates/config.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {setting: old, dropped: yes please}}")
	helm := exec.Command("helm", "install", "legacy", p.path("chart"), "--kubeconfig", p.kubeconfig, "-n", p.namespace, "--create-namespace")
	helm.Env = append(helm.Environ(), "HOME="+p.dir)
	if out, err := helm.CombinedOutput(); err != nil {
		t.Fatalf("helm: %v\n%s", err, out)
	}
	p.readOnly(1, "init app").says("belongs to the Helm release legacy")

	p.must("init app --adopt")
	p.has("configmap/app", ".data", `{"setting":"one"}`)
	p.has("configmap/app", ".metadata['labels','annotations']", `{"planrun/owner":"$NS/app"}`)
	p.has("configmap/app", ".metadata.managedFields[*].manager", "planrun")
}

func TestAnotherInstancesObjectIsNeitherWrittenNorDeleted(t *testing.T) {
	p := newProject(t)
	p.template("shared", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}`)
	p.plan(`init = [apply "config", apply "shared"], delete = [remove "shared", remove "config"]`)
	p.must("init app")

	for _, other := range []string{"--set name=other", "-n $NS-2"} {
		p.readOnly(1, "init app --adopt --force-conflicts "+other).says("ClusterRole/$NS belongs to the taskserv instance $NS/app")
		p.must("delete app --adopt --prune " + other)
	}
	p.exists("clusterrole/$NS", "configmap/app")
}

func TestAManualEditShowsAsDriftAndIsAConflict(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.readOnly(0, "status app").says("is at revision 1")
	p.kubectl("patch configmap/app --field-manager=someone", "-p", `{"data": {"setting": "edited"}}`)

	const conflict = `.data.setting was set by "someone"`
	p.readOnly(3, "diff update app").says(conflict, "-  setting: edited\n+  setting: one")
	p.readOnly(3, "status app").says("drift: " + conflict)
	p.readOnly(1, "update app").says(conflict, "--force-conflicts")
	p.must("update app --force-conflicts")
	p.readOnly(0, "status app")
}

func TestARemovedFieldOrObjectIsPutBack(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.kubectl("patch configmap/app", "-p", `{"data": null}`)
	p.kubectl("delete deployment/app")
	p.readOnly(3, "status app").says("drift: fields were removed", "drift: missing")
	p.must("update app").says("1 created, 1 updated")
	p.has("configmap/app", ".data.setting", "one")
}

func TestAFieldThatAnotherManagerAddsIsNoDrift(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.kubectl("label configmap/app added=later")
	p.readOnly(0, "status app")
	p.must("update app --set setting=two")
	p.has("configmap/app", ".metadata.labels.added", "later")
}

func TestThePreviewOfAnAdoptionShowsWhatItRemoves(t *testing.T) {
	p := newProject(t)
	p.kubectl("create namespace $NS")
	p.byHand(`
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {replicas: 3, selector: {matchLabels: {app: app}}, template: {
  metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: app, ports: [{containerPort: 81}]}, {name: sidecar, image: sidecar}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {
  accessModes: [ReadWriteOnce], storageClassName: sandbox-late, resources: {requests: {storage: 1Gi}}}}`)
	p.kubectl("label deployment/app added=later")
	p.kubectl("set env deployment/app DEBUG=1")
	p.edit("deployment", "  replicas: {{ taskserv.replicas }}\n", "  strategy: {type: Recreate}\n")
	p.readOnly(3, "diff init app --adopt").says("-          name: sidecar", "-            - containerPort: 81", "+    type: Recreate").omits("-    added", "-  replicas")
	p.must("init app --adopt")
	p.has("deployment/app", ".spec.template.spec.containers[*].env", "")
	p.has("deployment/app", ".spec.replicas", "3")
	p.has("deployment/app", ".spec.template.spec.containers[*].ports[*].containerPort", "80")
	p.has("deployment/app", ".metadata.labels.added", "later")

	p.plan(`init = [apply "config", apply "claim"]`)
	p.edit("claim", "  storageClassName: {{ taskserv.class }}\n", "")
	p.readOnly(1, "init app --adopt --set setting=two").says("step 2 (apply claim)", "adopting removes the fields that the template lacks", "immutable")
}

func TestAnotherInstancesClaimIsNotProtectedForThisOne(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [credentials, keep "claim", protect "data"], share = [keep "claim"]`)
	p.must("init app")
	p.readOnly(1, "init app --set name=renamed").says("PersistentVolumeClaim/$NS/data belongs to the taskserv instance $NS/app")
	p.must("run share app --set name=renamed").says("holds the data of the taskserv instance $NS/app")
}
