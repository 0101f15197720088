package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

func TestThePreflightStopsARunBeforeItsFirstStep(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.readOnly(1, "update app --set setting=two --set selector=other").says("step 2 (apply deployment)", "field is immutable", "'recreate", "nothing was changed")
	p.readOnly(1, "update app --set replicas=1.5").says("step 2 (apply deployment)", "planrun validate").omits("retrying")
	p.edit("deployment", "volumes: []", "volums: []")
	p.readOnly(1, "update app --set setting=two").says("step 2 (apply deployment)", "volums")
	p.edit("deployment", "volums: []", "volumes: {{ taskserv.volums }}")
	p.readOnly(2, "update app --set setting=two").says("deployment.yaml.j2:11")
}

func TestAFirstInstallCanBePreviewed(t *testing.T) {
	p := newProject(t)
	p.template("all", `{% include "widget.yaml.j2" %}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}}
---
{% include "crd.yaml.j2" %}
---
{% include "namespace.yaml.j2" %}`)
	p.plan(`init = [apply "all"], delete = [remove "widget", remove "crd"]`)
	p.readOnly(3, "init app --dry-run").says(
		"Namespace/$NS would be created\n",
		"Widget/$NS/first would be created (unchecked: an earlier step creates its CRD)",
		"ConfigMap/$NS/listed would be created (unchecked: its namespace does not exist yet)",
		"+  setting: one")

	p.must("init app")
	p.exists("widgets.$NS.example/first", "configmap/listed")
	p.has("namespace/$NS", ".metadata.labels.team", "blue")
	p.readOnly(0, "diff init app").says("no differences")
	p.must("delete app")
	p.absent("crd/widgets.$NS.example")
	p.must("delete app")
}

func TestAnUnknownKindIsRefusedWithItsLine(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config", apply "widget"]`)
	p.readOnly(1, "init app").says("step 2 (apply widget)", "widget.yaml.j2:1", "Widget")
}

func TestOnlyTheGroupsInUseAreDiscovered(t *testing.T) {
	p := projectOn(t, sandboxtest.New(t, sandbox.Options{ControllerManagerFlags: []string{"--controllers=-garbage-collector-controller,-resourcequota-controller"}}))
	crowd := `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example},
  spec: {group: dead.example, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: dead}}}`
	for i := range 300 {
		crowd += "\n---\n" + strings.ReplaceAll(p.read("taskservs/app/templates/crd.yaml.j2"), "{{ taskserv.namespace }}", fmt.Sprint("crowd", i))
	}
	p.write("crowd.yaml", crowd)
	p.kubectl("create --validate=false -f crowd.yaml")
	p.eventually("apiservice/v1.dead.example", ".status.conditions[0].status", "False")

	p.plan(`init = [apply "crd", apply "widget", apply "deployment", wait]`)
	between := p.intercept(nil)
	p.must("init app")
	for _, request := range between.Requests() {
		if request.Path == "/apis" || strings.Contains(request.Path, "crowd") || strings.Contains(request.Path, "dead") {
			t.Errorf("the run sent %s", request)
		}
	}
}

func TestOneRestartIsOneRollout(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.must("restart app")
	p.must("update app").says("nothing changed")
	p.must("update app --set replicas=2")
	p.rollouts("app", "2")

	for _, r := range []*run{p.start("restart app"), p.start("restart app")} {
		r.exits(0)
	}
	p.rollouts("app", "4")
}

func TestAWorkloadCanLeaveRollingUpdates(t *testing.T) {
	for kind, strategy := range map[string]string{"deployment": "strategy: {type: Recreate}", "statefulset": "updateStrategy: {type: OnDelete}"} {
		t.Run(kind, func(t *testing.T) {
			p := newProject(t)
			p.plan(`init = [apply "` + kind + `", wait]`)
			p.must("init app")
			p.edit(kind, "  template:", "  "+strategy+"\n  template:")
			p.readOnly(3, "diff init app").says("-    rollingUpdate:", "+    type: ")
			p.must("init app")
			p.must("status app")
			p.must("rollback app")
			p.has(kind, ".items[0].spec.*.type", "RollingUpdate")
		})
	}
}

func TestAFieldCanBeUsedInTheRunThatAddsItToItsCRD(t *testing.T) {
	p := newProject(t)
	p.edit("crd", "x-kubernetes-preserve-unknown-fields: true", "properties: {spec: {type: object, properties: { {{- taskserv.setting }}: {type: string}}}}")
	p.edit("widget", "setting: {{ taskserv.setting | quote }}", "{{ taskserv.setting }}: set")
	p.plan(`init = [apply "crd", apply "widget"]`)
	for i := range 10 {
		p.must(fmt.Sprint("init app --set setting=field", i))
	}
	p.has("widgets.$NS.example/first", ".spec.field9", "set")
}

func TestAnUpdateOfWhatIsNotInstalledWarns(t *testing.T) {
	p := newProject(t)
	p.readOnly(1, "update app").says("run init first")
	p.kubectl("create namespace $NS")
	p.must("update app").says("$NS/app is not installed, and update may lack steps that init has")
}
