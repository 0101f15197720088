package acceptance

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

var hooked = strings.Join([]string{
	configMap("x-plain", "", "setting: {{ .Values.setting | default 1 | quote }}"),
	job("x-late", hook("pre-install,pre-upgrade", 10, "hook-succeeded"), ""),
	configMap("x-weightless", `helm.sh/hook: pre-install`, ""),
	configMap("x-second", hook("pre-install, pre-upgrade", 2, ""), ""),
	configMap("x-negative", hook("pre-install,post-upgrade", -5, "before-hook-creation,hook-succeeded"), ""),
	job("x-b", hook("post-install,post-upgrade", 0, "before-hook-creation"), ""),
	job("x-a", hook("post-install", 0, "hook-failed"), ""),
	job("x-upgrade", hook("pre-upgrade", 1, "hook-succeeded"), ""),
	job("x-test", hook("test", 0, ""), ""),
	job("x-farewell", hook("pre-delete", 0, "hook-succeeded"), ""),
	configMap("x-after", hook("post-delete", 0, ""), ""),
}, "")

// trace returns the order in which work first writes each object of the chart, and those that are left.
func (p *project) trace(work func()) (result [2][]string) {
	p.t.Helper()
	for _, write := range p.writesDuring(work) {
		if name := path.Base(write.Path); strings.HasPrefix(name, "x-") && write.Method != http.MethodDelete && !slices.Contains(result[0], name) {
			result[0] = append(result[0], name)
		}
	}
	result[1] = slices.DeleteFunc(strings.Fields(p.get("configmaps,jobs", ".items[*].metadata.name")), func(name string) bool { return !strings.HasPrefix(name, "x-") })
	return result
}

func TestHooksRunAndGoAsWithHelm(t *testing.T) {
	p := newProject(t)
	oracle := projectOn(t, sandboxtest.Shared(t))
	for _, each := range []*project{p, oracle} {
		each.chart("all.yaml", hooked)
	}
	for _, stage := range []struct{ helm, values, planrun string }{
		{"install shop ./shop --create-namespace", "", "up"},
		{"upgrade shop ./shop --set setting=2", "values.setting = 2", "up"},
		{"test shop", "values.setting = 2", "run test @shop"},
	} {
		p.release("shop", stage.values)
		want, got := oracle.trace(func() { oracle.helm(stage.helm) }), p.trace(func() { p.must(stage.planrun) })
		if diff := cmp.Diff(want, got); diff != "" || len(want[0]) == 0 {
			t.Fatalf("helm %s wrote and left %v (-helm +planrun):\n%s", stage.helm, want, diff)
		}
	}

	// Neither a hook that has gone nor one that was edited is drift.
	p.kubectl("delete job/x-b")
	p.kubectl("annotate --overwrite configmap/x-second helm.sh/hook-weight=7")
	p.readOnly(0, "up --prune").says("up to date")
	p.must("status")

	want := [2][]string{{"x-farewell", "x-after"}, {"x-after", "x-second", "x-weightless"}}
	if diff := cmp.Diff(want, p.trace(func() { p.must("down") })); diff != "" {
		t.Errorf("down (-want +got):\n%s", diff)
	}
}

func TestAFailedHookStopsTheRunAndGoesOnlyIfItsPolicySaysSo(t *testing.T) {
	p := newProject(t)
	p.chart("plain.yaml", configMap("plain", "", ""), "hook.yaml", job("migrate", hook("pre-install", 0, "hook-succeeded"), "crash"))
	p.release("shop", "")
	p.fails("up").says("migrate")
	p.exists("job/migrate")

	p.replace("shop/templates/hook.yaml", "hook-succeeded", "hook-failed")
	p.fails("up").says("migrate")
	p.absent("job/migrate", "configmap/plain")

	p.chart("hook.yaml", job("migrate", hook("pre-install", 0, ""), ""))
	p.must("up")
	p.exists("job/migrate", "configmap/plain")
}

func TestATestPodDecidesTheOperationTest(t *testing.T) {
	p := newProject(t)
	p.chart("plain.yaml", configMap("plain", "", ""), "tests/probe.yaml", `
apiVersion: v1
kind: Pod
metadata:
  name: probe
  annotations: {helm.sh/hook: test, sandbox.planrun/simulate: crash}
spec: {restartPolicy: Never, containers: [{name: probe, image: app.example/probe}]}`)
	p.release("shop", "")
	p.must("up")
	p.absent("pod/probe")
	p.fails("run test @shop").says("probe failed")

	p.replace("shop/templates/tests/probe.yaml", "crash", "manual")
	passing := p.start("run test @shop")
	p.eventually("pod/probe", `.metadata.annotations.sandbox\.planrun/simulate`, "manual")
	p.setStatus("pod/probe", `{"phase": "Succeeded"}`)
	passing.exits(0)
}

func TestPostHooksWaitForTheWorkloads(t *testing.T) {
	p := newProject(t)
	p.chart("web.yaml", deployment("web", "crash"), "hook.yaml", configMap("after", hook("post-install", 0, ""), ""))
	p.release("shop", "")
	p.fails("up --fail-after 1s").says("CrashLoopBackOff")
	p.absent("configmap/after")
	p.chart("web.yaml", deployment("web", ""))
	p.must("up")
	p.exists("configmap/after")
}

func TestAHookMayShareItsNameWithAnObjectAndARollbackRunsNone(t *testing.T) {
	p := newProject(t)
	const setting = "setting: {{ .Values.setting | default `one` }}"
	p.chart("plain.yaml", configMap("shared", "", setting), "hooks.yaml",
		configMap("shared", hook("pre-install,pre-upgrade", 0, "before-hook-creation,hook-succeeded"), setting)+
			job("migrate", hook("pre-install,pre-upgrade,pre-rollback", 1, ""), ""))
	p.release("shop", "")
	p.must("up")
	p.release("shop", `values.setting = "two"`)
	p.must("up")
	p.has("configmap/shared", ".data.setting", "two")
	p.has("configmap/shared", `.metadata.annotations.helm\.sh/hook`, "")
	p.readOnly(0, "up").says("up to date")

	ran := p.get("job/migrate", ".metadata.uid")
	p.must("rollback @shop")
	p.has("configmap/shared", ".data.setting", "one")
	p.has("job/migrate", ".metadata.uid", ran)
	p.must("down")
	p.absent("configmap/shared", "job/migrate")
}
