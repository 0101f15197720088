package acceptance

import (
	"encoding/json"
	"strings"
	"testing"
)

// withVariable gives the Deployment a variable while the setting is "one".
func (p *project) withVariable() {
	p.t.Helper()
	p.edit("deployment", "      volumes: []", `          env: [{name: ALWAYS, value: "1"}{% if taskserv.setting == "one" %}, {name: AT_FIRST, value: "1"}{% endif %}]`)
}

const variableNames = ".spec.template.spec.containers[0].env[*].name"

// restore deletes objects and puts them back with a kubectl command, as a backup tool would.
func (p *project) restore(command, objects string) {
	p.t.Helper()
	var backup struct {
		APIVersion string           `json:"apiVersion"`
		Kind       string           `json:"kind"`
		Items      []map[string]any `json:"items"`
	}
	p.check(json.Unmarshal([]byte(p.kubectl("get -o json secret/planrun.app.state "+objects)), &backup))
	for _, item := range backup.Items {
		delete(item, "status")
		for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation"} {
			delete(item["metadata"].(map[string]any), field)
		}
	}
	encoded, err := json.Marshal(backup)
	p.check(err)
	p.write("backup.json", string(encoded))
	p.kubectl("delete -f backup.json")
	p.kubectl(command + " --validate=false -f backup.json")
}

// defineWidgets makes the CRD by hand, with these versions.
func (p *project) defineWidgets(versions string) {
	p.t.Helper()
	p.byHand(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example},
		spec: {group: $NS.example, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [` + versions + `]}}`)
	p.kubectl("wait --for=condition=Established crd/widgets.$NS.example")
}

func specSchema(properties string) string {
	return `schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {` + properties + `}}}}}`
}

func TestADroppedServiceAccountLeavesThePodTemplate(t *testing.T) {
	p := newProject(t)
	p.edit("deployment", "volumes: []", `{% if taskserv.setting == "one" %}serviceAccountName: uploader{% endif %}`)
	p.plan(`init = [apply "deployment"], update = init`)
	p.must("init app")
	p.readOnly(3, "diff update app --set setting=two").says("-      serviceAccount: uploader")
	p.must("update app --set setting=two")
	p.has("deployment/app", ".spec.template.spec['serviceAccountName', 'serviceAccount']", "")
	p.eventually("deployment/app", ".status.availableReplicas", "1")
}

func TestAFieldThatARolloutUndoBroughtBackGoesAgain(t *testing.T) {
	p := newProject(t)
	p.withVariable()
	p.must("init app")
	p.must("update app --set setting=two")
	p.kubectl("rollout undo deployment/app")
	p.has("deployment/app", variableNames, "ALWAYS AT_FIRST")

	p.readOnly(3, "status app").says("AT_FIRST")
	p.must("update app --set setting=two")
	p.has("deployment/app", variableNames, "ALWAYS")
	p.must("status app")
}

func TestARestoredObjectIsUpdatedLikeAnyOther(t *testing.T) {
	for _, tool := range []string{"apply", "create --field-manager=velero", "apply --server-side --field-manager=backup"} {
		t.Run(tool, func(t *testing.T) {
			p := newProject(t)
			p.withVariable()
			p.must("init app")
			p.restore(tool, "configmap/app deployment/app")

			p.must("update app --set setting=two --set image=registry.example/app:2")
			p.has("configmap/app", ".data.setting", "two")
			p.has("deployment/app", variableNames, "ALWAYS")
			p.must("status app")
		})
	}
}

func TestARestoredProbeCanChangeItsHandlerAndThenGo(t *testing.T) {
	p := newProject(t)
	const probe = "          readinessProbe: {httpGet: {port: 80} }"
	p.edit("deployment", "      volumes: []", probe+"\n          resources: {limits: {cpu: 0.5} }")
	p.plan(`init = [apply "deployment"], update = init`)
	p.must("init app")
	p.restore("create --field-manager=velero", "deployment/app")
	p.kubectl("patch deployment/app --field-manager=injector", "-p", `{"spec": {"template": {"spec": {"containers": [{"name": "proxy", "image": "proxy:1"}]}}}}`)
	p.kubectl("patch deployment/app --field-manager=injector --type=json", "-p",
		`[{"op": "move", "from": "/spec/template/spec/containers/0", "path": "/spec/template/spec/containers/-"}]`)

	p.edit("deployment", "httpGet", "tcpSocket")
	p.readOnly(3, "diff update app").says("-            httpGet:", "+            tcpSocket:").omits("-        - image: proxy:1", "would fail")
	p.must("update app")
	p.edit("deployment", strings.Replace(probe, "httpGet", "tcpSocket", 1), "")
	p.must("update app")
	p.has("deployment/app", ".spec.template.spec.containers[*].name", "app proxy")
	p.has("deployment/app", ".spec.template.spec.containers[*].readinessProbe", "")
}

func TestAnEditedFieldThatTheTemplateDropsIsReported(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config"], update = init`)
	p.must("init app")
	p.kubectl("patch configmap/app", "-p", `{"data": {"setting": "by hand"}}`)
	const kept = `keeping what the template no longer has: .data.setting was set by "kubectl-patch"`

	p.template("config", "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, binaryData: {setting: AA==} }")
	p.readOnly(1, "update app").says("duplicate of key", kept)
	p.template("config", "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {other: one} }")
	p.must("update app").says(kept)
	p.must("status app").says(kept)
	p.has("configmap/app", ".data.setting", "by hand")
}

func TestACustomResourceMovesToAnAPIVersionWithMoreFields(t *testing.T) {
	p := newProject(t)
	const shared = "setting: {type: string}, old: {type: string}"
	p.defineWidgets(`{name: v1beta1, served: true, storage: false, ` + specSchema(shared) + `},
		{name: v1, served: true, storage: true, ` + specSchema(shared+", mode: {type: string, default: fast}") + `}`)
	p.plan(`init = [apply "widget"], update = init`)
	p.edit("widget", "/v1\n", "/v1beta1\n")
	p.edit("widget", "spec:\n", "spec:\n  old: kept\n")
	p.must("init app")
	widget := "widgets.v1.$NS.example/first"
	uid := p.get(widget, ".metadata.uid")

	p.edit("widget", "/v1beta1\n", "/v1\n")
	p.edit("widget", "  old: kept\n", "")
	p.readOnly(3, "diff update app --set setting=two --timeout 30s").says("-  old: kept", "+  setting: two").omits("retrying")
	for _, setting := range []string{"two", "three"} {
		p.must("update app --set setting=" + setting)
		p.has(widget, ".spec", `{"mode":"fast","setting":"`+setting+`"}`)
	}
	p.has(widget, ".metadata.uid", uid)

	p.edit("widget", "spec:\n", "spec:\n  misspelt: true\n")
	p.readOnly(1, "update app").says(".spec.misspelt: field not declared in schema")
}

func TestACustomResourcesRecordCanBeEmptied(t *testing.T) {
	p := newProject(t)
	p.defineWidgets(`{name: v1, served: true, storage: true, ` + specSchema("setting: {type: string}, limits: {type: object, properties: {size: {type: integer}}}") + `}`)
	p.plan(`init = [apply "widget"], update = init`)
	p.edit("widget", "spec:\n", "spec:\n  limits: {size: 3}\n")
	p.must("init app")
	p.edit("widget", "{size: 3}", "{}")
	p.must("update app")
	p.has("widgets.$NS.example/first", ".spec", `{"limits":{},"setting":"one"}`)
	p.must("update app").says("nothing changed")
}

func TestTheLastOfARepeatedVariableWins(t *testing.T) {
	p := newProject(t)
	p.edit("deployment", "      volumes: []", "          env: [{name: LEVEL, value: default}, {name: LEVEL, value: {{ taskserv.setting }}}]")
	p.must("init app")
	p.must("update app --set setting=two")
	p.has("deployment/app", ".spec.template.spec.containers[0].env[*].value", "two")
}

func TestAPlaceholderKeepsWhatAControllerFilledIn(t *testing.T) {
	p := newProject(t)
	// With no rules, the webhook is never called.
	p.template("webhook", `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [{
		name: idle.example.com, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: {{ taskserv.replicas }},
		clientConfig: {caBundle: "", service: {namespace: $NS, name: app} } }]}`)
	p.edit("config", "  setting:", "  leader: \"\"\n  setting:")
	p.plan(`init = [apply "webhook", apply "config"], update = init`)
	p.must("init app")
	const webhook = "mutatingwebhookconfiguration/$NS"
	p.kubectl("patch --field-manager=injector "+webhook, "-p", `{"webhooks": [{"name": "idle.example.com", "clientConfig": {"caBundle": "Y2E="}}]}`)
	p.kubectl("patch --field-manager=elector configmap/app", "-p", `{"data": {"leader": "pod-1"}}`)

	p.must("status app")
	for _, flags := range []string{"--set replicas=2 --set setting=two", "--set replicas=3 --force-conflicts"} {
		p.must("update app " + flags)
		p.has(webhook, ".webhooks[0].clientConfig.caBundle", "Y2E=")
		p.has("configmap/app", ".data.leader", "pod-1")
	}
	p.has(webhook, ".webhooks[0].timeoutSeconds", "3")
}

func TestAClaimThatWasGrownByHandKeepsItsSize(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "claim", await "claim", apply "config"], update = init`)
	p.must("init app")
	p.kubectl("patch pvc/data", "-p", `{"spec": {"resources": {"requests": {"storage": "3Gi"}}}}`)

	p.must("status app")
	p.must("update app --set setting=two").says("keeping the 3Gi")
	p.must("update app --force-conflicts")
	p.has("pvc/data", ".spec.resources.requests.storage", "3Gi")
	p.must("update app --set size=4Gi")
	p.has("pvc/data", ".spec.resources.requests.storage", "4Gi")
}

func TestADryRunSaysThatAConflictWouldFailTheRun(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.kubectl("patch configmap/app", "-p", `{"data": {"setting": "by hand"}}`)
	p.readOnly(3, "update app --dry-run").says("the run would fail on 1 conflict")
	p.readOnly(3, "update app --dry-run --force-conflicts").omits("would fail")
	p.readOnly(1, "update app").says("--force-conflicts")
}

func TestTheDiffOfALargeObjectHasOnlyTheLinesThatChange(t *testing.T) {
	p := newProject(t)
	// Like a CRD's schema, it repeats itself, which misleads a diff that cuts corners.
	p.edit("widget", "  setting: {{ taskserv.setting | quote }}", `  blocks:
{% for i in range(600) %}
    - {a: 1, b: 2, c: 3, d: 4{% if i % 3 == 0 and taskserv.setting == "two" %}, e: 5{% endif %}, name: n{{ i % 7 }}}
{% endfor %}`)
	p.plan(`init = [apply "crd", apply "widget"], update = init`)
	p.must("init app")
	diff := p.readOnly(3, "diff update app --set setting=two").stdout.String()
	if added, removed := strings.Count(diff, "+      e: 5\n"), strings.Count(diff, "-      "); added != 200 || removed != 0 {
		t.Errorf("the diff adds %d of the 200 new lines, and removes %d:\n%.1000s", added, removed, diff)
	}
}
