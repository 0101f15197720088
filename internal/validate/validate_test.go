package validate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/templates"
)

// step returns a step whose file holds these documents.
func step(t *testing.T, action string, documents ...string) engine.Step {
	t.Helper()
	if len(documents) == 0 {
		return engine.Step{Action: action}
	}
	parsed, err := manifest.Parse("f", &templates.Output{Text: strings.Join(documents, "\n---\n")})
	if err != nil {
		t.Fatal(err)
	}
	return engine.Step{Action: action, File: &engine.File{Name: "f", Path: "f", Documents: parsed}}
}

func planOf(steps ...engine.Step) *engine.Plan {
	engine.NumberSteps(steps)
	values := map[string]any{"credentials": map[string]any{"password": map[string]any{}}}
	return &engine.Plan{Name: "app", Namespace: "home", Values: values, Steps: steps}
}

// doc spells an object. kind is "apiVersion Kind".
func doc(kind, name, rest string) string {
	version, kind, _ := strings.Cut(kind, " ")
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", version, kind, name, rest)
}

func expect(t *testing.T, name, got, want string) {
	t.Helper()
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func messageOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestFieldsOfBuiltinKindsAreChecked(t *testing.T) {
	pod := func(container string) string { return doc("v1 Pod", "a", "spec: {containers: [{"+container+"}]}") }
	for document, want := range map[string]string{
		pod(`name: a, ports: null, resources: {limits: {cpu: 0.5, memory: 1Gi}}, livenessProbe: {httpGet: {port: http}}`): "",

		pod(`Image: a`):                              `unknown field spec.containers[0].Image; did you mean "image"?`,
		pod(`env: [{name: A, value: no}]`):           "spec.containers[0].env[0].value must be a string, not a boolean; quote it",
		pod(`env: {A: b}`):                           "spec.containers[0].env must be a list, not a mapping",
		pod(`resources: []`):                         "spec.containers[0].resources must be a mapping, not a list",
		pod(`resources: {limits: {memory: 1GB}}`):    "spec.containers[0].resources.limits.memory must be a quantity, such as 500m or 10Gi",
		pod(`ports: [{containerPort: 80.5}]`):        "spec.containers[0].ports[0].containerPort must be an integer, not a number",
		pod(`ports: [{containerPort: 99999999999}]`): "spec.containers[0].ports[0].containerPort is out of range",
		pod(`tty: "true"`):                           "spec.containers[0].tty must be a boolean, not a string",

		doc("v1 ConfigMap", "a", "data: {port: 80}"):         "data.port must be a string, not an integer; quote it",
		doc("v1 ConfigMap", "a", "binaryData: {a: '?'}"):     "binaryData.a must be base64",
		doc("v1 Deployment", "a", ""):                        "its apiVersion is apps/v1, not v1",
		doc("extensions/v1beta1 Ingress", "a", ""):           "its apiVersion is networking.k8s.io/v1, not extensions/v1beta1",
		doc("apps/v1 Deploymnet", "a", ""):                   `apps/v1 has no such kind; did you mean "Deployment"?`,
		doc("serving.knative.dev/v1 Service", "a", "any: 1"): "",
		doc("resource.k8s.io/v1beta1 DeviceClass", "a", ""):  "",
		doc("example.com/v1 Widget", "a, lables: {}", ""):    `unknown field metadata.lables; did you mean "labels"?`,
	} {
		got := strings.Join(checkFields(declaredBy(planOf(step(t, "apply", document)))[0].Object), "")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", document, diff)
		}
	}
}

func TestRolloutsThatWaitForThemselvesAreFound(t *testing.T) {
	const (
		mounts   = "volumes: [{persistentVolumeClaim: {claimName: %s}}]"
		affinity = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}, "
		hostPort = "containers: [{ports: [{hostPort: 80}]}]"
	)
	claims := []string{
		doc("v1 PersistentVolumeClaim", "once", "spec: {accessModes: [ReadWriteOnce]}"),
		doc("v1 PersistentVolumeClaim", "alone", "spec: {accessModes: [ReadWriteOncePod]}"),
		doc("v1 PersistentVolumeClaim", "many", "spec: {accessModes: [ReadWriteMany]}"),
	}
	for name, c := range map[string]struct{ kind, spec, pod, want string }{
		"exclusive claim":    {"Deployment", "", fmt.Sprintf(mounts, "once"), "its ReadWriteOnce claim"},
		"on one node":        {"Deployment", "", "nodeSelector: {kubernetes.io/hostname: a}, " + fmt.Sprintf(mounts, "once"), ""},
		"beside its kin":     {"Deployment", "", affinity + fmt.Sprintf(mounts, "once"), ""},
		"for one pod only":   {"Deployment", "", "nodeName: a, " + fmt.Sprintf(mounts, "alone"), "its ReadWriteOncePod claim"},
		"daemon's claim":     {"DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1}},", fmt.Sprintf(mounts, "once"), ""},
		"shared claim":       {"Deployment", "", fmt.Sprintf(mounts, "many"), ""},
		"someone else's":     {"Deployment", "", fmt.Sprintf(mounts, "other"), ""},
		"host port":          {"Deployment", "replicas: 3,", hostPort, "its host port"},
		"host network":       {"Deployment", "", "hostNetwork: true, containers: [{ports: [{containerPort: 80}]}]", "its host port"},
		"a quarter may stop": {"Deployment", "replicas: 4,", hostPort, ""},
		"no pods":            {"Deployment", "replicas: 0,", hostPort, ""},
		"recreate":           {"Deployment", "strategy: {type: Recreate},", hostPort, ""},
		"one may stop":       {"Deployment", "strategy: {rollingUpdate: {maxUnavailable: 1}},", hostPort, ""},
		"no surge":           {"Deployment", "strategy: {rollingUpdate: {maxSurge: 0}},", hostPort, ""},
		"stateful":           {"StatefulSet", "", hostPort, ""},
		"daemon":             {"DaemonSet", "", hostPort, ""},
		"daemon that surges": {"DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 10%}},", hostPort, "set maxSurge to 0"},
	} {
		workload := doc("apps/v1 "+c.kind, "a", "spec: {"+c.spec+" template: {spec: {"+c.pod+"}}}")
		objects := declaredBy(planOf(step(t, "apply", workload), step(t, "apply", claims...)))
		expect(t, name, stuckRollout(objects[0], objects), c.want)
	}
}

func TestWaitsForWhatComesLaterAreFound(t *testing.T) {
	needing := func(kind, pod string) string { return doc(kind, "a", "spec: {template: {spec: {"+pod+"}}}") }
	app := step(t, "apply", needing("apps/v1 Deployment", "volumes: [{configMap: {name: conf}}]"))
	relaxed := step(t, "apply", needing("apps/v1 Deployment", "volumes: [{configMap: {name: conf, optional: true}}]"))
	job := step(t, "job", needing("batch/v1 Job", "containers: [{envFrom: [{secretRef: {name: app-credentials}}]}]"))
	conf, wait, credentials := step(t, "apply", doc("v1 ConfigMap", "conf", "")), step(t, "wait-ready"), step(t, "create-credentials")
	for name, c := range map[string]struct {
		steps []engine.Step
		want  string
	}{
		"after the wait":    {[]engine.Step{app, wait, conf}, "step 2 waits for it, but its pods need a ConfigMap"},
		"before the wait":   {[]engine.Step{app, conf, wait}, ""},
		"not of this plan":  {[]engine.Step{app, wait}, ""},
		"optional":          {[]engine.Step{relaxed, wait, conf}, ""},
		"a job's password":  {[]engine.Step{job, credentials}, "its pods need a Secret"},
		"a hook's password": {[]engine.Step{{Action: "chart.hook", File: job.File}, credentials}, "its pods need a Secret"},
		"password in time":  {[]engine.Step{credentials, job}, ""},
	} {
		expect(t, name, messageOf(waitsTooEarly(planOf(c.steps...))), c.want)
	}
}

func TestWhatDeleteForgetsIsFound(t *testing.T) {
	service, role := doc("v1 Service", "a", ""), doc("rbac.authorization.k8s.io/v1 ClusterRole", "a", "")
	namespace := doc("v1 Namespace", "home", "")
	kept := step(t, "apply", service)
	kept.SkipIfExists = true
	for name, c := range map[string]struct {
		install, remove engine.Step
		want            string
	}{
		"forgotten":           {step(t, "apply", service, role), step(t, "delete", role), "f:1: Service: init creates it and delete forgets it"},
		"only restarted":      {step(t, "apply", service), step(t, "rollout-restart", service), "Service"},
		"deleted":             {step(t, "apply", service), step(t, "delete", doc("v1 Service", "a, namespace: home", "")), ""},
		"with its namespace":  {step(t, "apply", service), step(t, "delete", namespace), ""},
		"outside a namespace": {step(t, "apply", role), step(t, "delete", namespace), "ClusterRole"},
		"data":                {step(t, "apply", namespace, doc("v1 PersistentVolumeClaim", "a", "")), step(t, "wait-ready"), ""},
		"left alone":          {kept, step(t, "wait-ready"), ""},
		"a job":               {step(t, "job", doc("batch/v1 Job", "a", "")), step(t, "wait-ready"), "Job"},
		"a job that expires":  {step(t, "job", doc("batch/v1 Job", "a", "spec: {ttlSecondsAfterFinished: 0}")), step(t, "wait-ready"), ""},
	} {
		expect(t, name, messageOf(forgotten(planOf(c.install), planOf(c.remove), func(*engine.File) string { return "" })), c.want)
	}
}
