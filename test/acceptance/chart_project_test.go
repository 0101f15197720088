package acceptance

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// chart writes the chart shop, and adds a template to it for each pair of a name and a text.
func (p *project) chart(templates ...string) {
	p.t.Helper()
	p.write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	for i := 0; i < len(templates); i += 2 {
		p.write("shop/templates/"+templates[i], templates[i+1])
	}
}

// release makes the chart of that name the workspace's one service, with more of its fields.
func (p *project) release(name, fields string) {
	p.t.Helper()
	p.services(fmt.Sprintf(`%s = { chart.path = "./%[1]s", namespace = "$NS", %s }`, name, fields))
}

// withVault copies in the chart testdata/vault, and makes it the workspace's service.
func (p *project) withVault() *project {
	p.t.Helper()
	p.check(os.CopyFS(p.path("vault"), os.DirFS("testdata/vault")))
	p.release("vault", "")
	return p
}

// vaultSecrets returns all that the chart vault has drawn for its Secrets.
func (p *project) vaultSecrets() []string {
	p.t.Helper()
	return []string{
		p.secret("drawn", "password"), p.secret("drawn", "url"), p.secret("drawn", "id"), p.secret("kept", "password"),
		p.secret("tls", "tls.key"), p.secret("tls", "tls.crt"), p.secret("tls", "ca.crt"),
	}
}

// keeps fails the test if one of vault's secrets is no longer as it was.
func (p *project) keeps(before []string) {
	p.t.Helper()
	for i, now := range p.vaultSecrets() {
		if now != before[i] || now == "" {
			p.t.Fatalf("the secret %q has become %q", before[i], now)
		}
	}
}

// helm runs the real Helm in the project's namespace, with planrun's kubeconfig.
func (p *project) helm(command string) string {
	p.t.Helper()
	out, err := p.tryHelm(command)
	p.check(err)
	return out
}

func (p *project) tryHelm(command string) (string, error) {
	cmd := exec.Command("helm", append(strings.Fields(p.expand(command)), "-n", p.namespace, "--kubeconfig", p.kubeconfig)...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), "HELM_DRIVER=secret", "KUBECACHEDIR="+p.path(".kube"))
	for _, home := range []string{"CACHE", "CONFIG", "DATA"} {
		cmd.Env = append(cmd.Env, "HELM_"+home+"_HOME="+p.path(".helm"))
	}
	out, err := cmd.Output()
	if exit, failed := err.(*exec.ExitError); failed { //nolint:errorlint // Output does not wrap it
		return "", fmt.Errorf("helm %s: %w\n%s", command, err, exit.Stderr)
	}
	return string(out), err
}

func configMap(name, annotations, data string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  annotations: {%s}\ndata: { %s }\n", name, annotations, data)
}

// podTemplate is for the simulated node, which simulate can ask for a failure.
func podTemplate(name, simulate, restartPolicy string) string {
	annotations := ""
	if simulate != "" {
		annotations = "sandbox.planrun/simulate: " + simulate
	}
	return fmt.Sprintf("{metadata: {labels: {app: %s}, annotations: {%s} }, spec: {restartPolicy: %s, containers: [{name: app, image: app.example/app}]} }", name, annotations, restartPolicy)
}

func job(name, annotations, simulate string) string {
	return fmt.Sprintf("---\napiVersion: batch/v1\nkind: Job\nmetadata:\n  name: %s\n  annotations: {%s}\nspec:\n  backoffLimit: 0\n  template: %s\n",
		name, annotations, podTemplate(name, simulate, "Never"))
}

func deployment(name, simulate string) string {
	return fmt.Sprintf("---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s}\nspec:\n  replicas: 1\n  selector: {matchLabels: {app: %[1]s} }\n  template: %s\n",
		name, podTemplate(name, simulate, "Always"))
}

// hook returns a hook's annotations.
func hook(events string, weight int, policy string) string {
	annotations := fmt.Sprintf(`helm.sh/hook: %q, helm.sh/hook-weight: "%d"`, events, weight)
	if policy != "" {
		annotations += fmt.Sprintf(", helm.sh/hook-delete-policy: %q", policy)
	}
	return annotations
}

const widgets = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.$NS.example}
spec:
  group: $NS.example
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: first}}}]
`
