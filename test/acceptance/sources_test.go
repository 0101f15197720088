package acceptance

import (
	"strings"
	"testing"
)

func TestAChartSeesTheClusterAndTheCRDsOfWhatItRequires(t *testing.T) {
	p := newProject(t)
	p.kubectl("create namespace $NS")
	p.kubectl("create configmap outside --from-literal=colour=red")
	p.write("operator/widgets.yaml", widgets)
	p.chart("seen.yaml", configMap("seen", "", `
  version: {{ .Capabilities.KubeVersion.Version | quote }},
  colour: {{ dig "data" "colour" "none" (lookup "v1" "ConfigMap" .Release.Namespace "outside") }},
  listed: {{ range (lookup "v1" "Namespace" "" "").items }}{{ if eq .metadata.name "kube-system" }}found{{ end }}{{ end }},
  unknown: {{ lookup "absent.example/v1" "Thing" "" "" | len | quote }}`), "widget.yaml", `
{{- if .Capabilities.APIVersions.Has "$NS.example/v1/Widget" }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: conditional} }
{{- end }}`)
	p.services(`
		operator = { manifests.path = "./operator", namespace = "$NS" },
		shop = { chart.path = "./shop", namespace = "$NS", requires = ["operator"] }`)
	p.must("render @shop").says("colour: none").omits("conditional")
	p.readOnly(3, "up --dry-run").says("conditional")
	p.replace("shop/templates/widget.yaml", "v1, kind: ConfigMap", "$NS.example/v1, kind: Widget")
	p.readOnly(3, "up --dry-run").says("cannot be checked until operator is up")
	p.must("up")
	p.exists("widgets.$NS.example/conditional")
	p.has("configmap/seen", ".data['colour','listed','unknown']", "red found 0")
	if version := p.get("configmap/seen", ".data.version"); !strings.Contains(p.kubectl("get --raw /version"), `"`+version+`"`) {
		t.Errorf("the chart was told of Kubernetes %s", version)
	}
	p.readOnly(0, "up")

	p.kubectl("patch configmap/outside", "-p", `{"data": {"colour": "blue"}}`)
	p.must("up")
	p.has("configmap/seen", ".data.colour", "blue")
}

func TestAnIgnoredFieldIsSetAtCreationAndThenLeftToOthers(t *testing.T) {
	p := newProject(t)
	p.chart("all.yaml", configMap("shop", "", "theirs: initial, ours: {{ .Values.ours | default `one` }}"))
	ignore := `ignore = [{ target.kind = "ConfigMap", path = "/data/theirs" }]`
	p.release("shop", ignore)
	p.must("up")
	p.has("configmap/shop", ".data.theirs", "initial")

	p.kubectl("patch configmap/shop", "-p", `{"data": {"theirs": "edited"}}`)
	p.must("status")
	p.readOnly(0, "up")
	p.release("shop", ignore+`, values.ours = "two"`)
	p.must("up")
	p.has("configmap/shop", ".data['theirs','ours']", "edited two")
	p.must("rollback @shop")
	p.has("configmap/shop", ".data['theirs','ours']", "edited one")

	p.kubectl("patch configmap/shop", "-p", `{"data": {"ours": "edited"}}`)
	p.start("status").exits(3)
}

func TestAPlanRunsAChartBetweenItsOwnSteps(t *testing.T) {
	p := newProject(t).withVault()
	p.replace("vault/templates/deployment.yaml", "{name: kept}", "{name: app-credentials}")
	p.plan(`
		init = [credentials, { action = 'apply, source = "vault" }, protect "data"],
		update = init,
		delete = [{ action = 'delete, source = "vault" }],
	}, taskserv, sources.vault = { chart.path = "../../vault", values.setting = taskserv.setting }, unused = {`)
	p.must("init app -n $NS --set setting=planned --set credentials.password.length=20")
	p.has("configmap/vault", ".data.setting", "planned")
	p.has("pvc/data", ".metadata.annotations.planrun/protected", "true")
	p.must("status app -n $NS")
	p.must("delete app -n $NS")
	p.absent("deployment/vault")
	p.exists("pvc/data", "secret/app-credentials", "secret/planrun.app.generated")
}

func TestManifestsHaveTheirWebhookBeforeTheWaitAndKeepTheirCRDs(t *testing.T) {
	p := newProject(t)
	p.write("operator.yaml", deployment("operator", "crash")+widgets+`---
apiVersion: v1
kind: Namespace
metadata: {name: $NS}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
  - name: widgets.planrun.example
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: $NS, name: operator}}
    rules: [{apiGroups: [$NS.example], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]`)
	p.services(`operator = { manifests.path = "./operator.yaml", namespace = "$NS" }`)
	p.fails("up --fail-after 1s").says("CrashLoopBackOff")
	p.exists("validatingwebhookconfiguration/$NS")

	p.replace("operator.yaml", "sandbox.planrun/simulate: crash", "")
	p.must("up")
	p.readOnly(0, "up").says("up to date")
	p.must("down")
	p.absent("validatingwebhookconfiguration/$NS", "deployment/operator")
	p.exists("crd/widgets.$NS.example", "namespace/$NS")
}

func TestWhatAChartDropsStaysUntilItIsPruned(t *testing.T) {
	p := newProject(t)
	p.chart("all.yaml", "{{ if not .Values.empty }}\n"+configMap("plain", "", "")+configMap("precious", "helm.sh/resource-policy: keep", "")+
		job("seed", "", "")+"---\n{apiVersion: $NS.example/v1, kind: Widget, metadata: {name: own} }\n{{ end }}")
	p.write("shop/crds/widgets.yaml", widgets)
	p.release("shop", "")
	p.must("up")
	p.readOnly(0, "up").says("up to date")

	p.release("shop", "values.empty = true")
	p.must("up").says("--prune")
	p.exists("configmap/plain", "job/seed", "widgets.$NS.example/own")
	p.must("up --prune")
	p.absent("configmap/plain", "job/seed", "widgets.$NS.example/own")
	p.exists("configmap/precious", "crd/widgets.$NS.example")
}

func TestASecretThatAChartLooksUpIsMasked(t *testing.T) {
	p := newProject(t)
	p.kubectl("create namespace $NS")
	p.kubectl("create secret generic outside --from-literal=one=First-s3cret")
	p.kubectl("create secret generic listed --from-literal=two=Second-s3cret")
	const one = `{{ dig "data" "one" "" (lookup "v1" "Secret" .Release.Namespace "outside") | b64dec }}`
	const two = `{{ range (lookup "v1" "Secret" .Release.Namespace "").items }}{{ dig "data" "two" "" . | b64dec }}{{ end }}`
	p.chart("all.yaml", configMap("shop", "", "both: '"+one+" "+two+"'"), "NOTES.txt", "Use "+one+" or "+two+".")
	p.release("shop", "")
	p.readOnly(3, "up --dry-run").says("(secret) (secret)").omits("s3cret")
	p.must("up").says("Use (secret) or (secret).").omits("s3cret")
	p.has("configmap/shop", ".data.both", "First-s3cret Second-s3cret")
	p.kubectl("patch configmap/shop", "-p", `{"data": {"both": "edited"}}`)
	p.start("status").exits(3).omits("s3cret")
	p.start("status shop -n $NS").exits(3).omits("s3cret")
}
