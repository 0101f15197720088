package acceptance

import (
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

// refuseConfigMaps has admission refuse new ConfigMaps in the namespace while the ConfigMap "old" exists.
func (p *project) refuseConfigMaps() {
	p.t.Helper()
	p.byHand(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: $NS}, spec: {
  paramKind: {apiVersion: v1, kind: ConfigMap},
  matchConstraints: {
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
  validations: [{expression: params == null, message: there can be only one}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: $NS}, spec: {
  policyName: $NS, validationActions: [Deny], paramRef: {name: old, namespace: $NS, parameterNotFoundAction: Allow}}}`)
	p.until(func() bool {
		_, err := p.tryKubectl("create configmap probe --dry-run=server")
		return err != nil && strings.Contains(err.Error(), "there can be only one")
	})
}

func TestWhatAnEarlierDeleteMakesPossibleIsUncheckedNotRefused(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "extra"]`)
	p.must("init app --set extra=old")
	p.refuseConfigMaps()

	p.template("old", "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}")
	p.plan(`update = [apply "config", remove "old"]`)
	p.readOnly(1, "update app").says("there can be only one")
	// The delay is for the policy's cache.
	p.plan(`update = [remove "old" & { delay = 2 }, apply "config"]`)
	p.readOnly(3, "diff update app").says("ConfigMap/$NS/app would be created (unchecked: ")
	p.must("update app")
	p.exists("configmap/app")
}

func TestOneCauseIsReportedOnce(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "extra"], update = [apply "config", apply "many"]`)
	p.template("many", "{% for i in range(6) %}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: n{{ i }} } }\n{% endfor %}")
	p.must("init app --set extra=old")
	p.refuseConfigMaps()

	r := p.readOnly(1, "update app")
	if n := strings.Count(r.output.String(), "there can be only one"); n != 1 {
		r.fail("it gave the cause %d times", n)
	}
	r.says("the same goes for ConfigMap/$NS/n0", "and 3 more")
}

func TestWithoutThePreflightARunStopsAtItsFault(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.fails("update app --no-preflight --set setting=two --set selector=other").says("step 2 (apply deployment)", "immutable").omits("nothing was changed")
	p.has("configmap/app", ".data.setting", "two")
}

func TestWithoutThePreflightTheGuardsStayOn(t *testing.T) {
	p := newProject(t)
	p.plan(`
		init = [credentials, apply "claim", protect "data", apply "config"],
		update = init,
		delete = [remove "claim"],
		wipe = [remove "namespace"],
		replace = [recreate "claim"],`)
	p.must("init app")
	claim := p.get("pvc/data", ".metadata.uid")
	for _, command := range []string{"delete app", "run wipe app", "run replace app --set class=sandbox-late"} {
		p.fails(command + " --no-preflight").says("protected")
	}
	p.kubectl("create configmap theirs")
	p.fails("init app --no-preflight --set name=theirs").says("belongs to the taskserv instance $NS/app")
	p.kubectl("delete secret app-credentials")
	p.fails("update app --no-preflight").says("app-credentials is gone")

	p.exists("namespace/$NS", "pvc/data")
	p.has("pvc/data", ".metadata.uid", claim)
	p.absent("secret/app-credentials")
}

func TestADiffShowsWhatNodeActionsWouldDo(t *testing.T) {
	t.Parallel()
	p := projectOn(t, sandboxtest.New(t, sandbox.Options{}))
	p.plan(`
		init = [apply "deployment", wait],
		maintain = [
			{ action = 'label-node, params = { node = "sandbox", labels.phase = "repair", taints = ["repair:NoSchedule"] } },
			{ action = 'drain, params.node = "sandbox" },
		],`)
	p.must("init app")
	pod := strings.TrimPrefix(p.kubectl("get pods -o name"), "pod/")

	p.readOnly(3, "diff maintain app").says("Node/sandbox would be updated", "+    phase: repair", "key: repair", "+  unschedulable: true", "Pod/$NS/"+pod)
	p.must("run maintain app")
	p.absent("pod/" + pod)
}
