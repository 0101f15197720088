package acceptance

import (
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/test/proxy"
)

const (
	addFinalizer    = `{"metadata": {"finalizers": ["example.com/cleanup"]}}`
	removeFinalizer = `{"metadata": {"finalizers": null}}`
)

func TestARoleIsAppliedBeforeItsBinding(t *testing.T) {
	p := newProject(t)
	p.template("rbac", `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: default}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}`)
	p.plan(`init = [apply "rbac"]`)
	p.kubectl("create namespace $NS")
	// The server lets a user who is no administrator bind only a Role that exists.
	user := sandboxtest.NewUser(t, p.namespace, append(p.documentedRules(), rbacv1.PolicyRule{
		APIGroups: []string{rbacv1.GroupName}, Resources: []string{"roles", "rolebindings"}, Verbs: []string{"get", "list", "create", "patch"},
	})...)
	p.useProxy(user.Config, proxy.Options{Hook: func(request proxy.Request) proxy.Verdict {
		if request.Write && strings.HasSuffix(request.Path, "/roles/reader") {
			time.Sleep(500 * time.Millisecond) // a binding that is sent at the same time arrives first
		}
		return proxy.Pass()
	}})

	p.must("init app")
	p.exists("role/reader", "rolebinding/reader")
}

func TestACustomResourceIsDeletedWhileItsOperatorRuns(t *testing.T) {
	p := newProject(t)
	p.template("all", "{% include 'crd.yaml.j2' %}\n---\n{% include 'widget.yaml.j2' %}\n---\n{% include 'deployment.yaml.j2' %}")
	p.plan(`init = [apply "all"], delete = [remove "all"]`)
	p.must("init app")
	const widget = "widgets.$NS.example/first"
	p.kubectl("patch --type=merge "+widget, "-p", addFinalizer)

	deletion := p.start("delete app").says("held by example.com/cleanup")
	p.exists("deployment/app", "crd/widgets.$NS.example")
	p.kubectl("patch --type=merge "+widget, "-p", removeFinalizer)
	deletion.exits(0)
	p.absent("deployment/app", "crd/widgets.$NS.example")
}

func TestATerminatingNamespaceIsWaitedForAndSaysWhatHoldsIt(t *testing.T) {
	p := newProject(t)
	p.kubectl("create namespace $NS")
	p.kubectl("create configmap held")
	p.kubectl("patch --type=merge configmap/held", "-p", addFinalizer)
	p.kubectl("delete namespace $NS --wait=false")

	waiting := p.start("init app").says("Namespace/$NS to go", "example.com/cleanup")
	p.readOnly(1, "init app --timeout 5s").says("timed out", "example.com/cleanup")
	p.readOnly(3, "init app --dry-run").says("the run would wait", "ConfigMap/$NS/app would be created")
	p.kubectl("patch --type=merge configmap/held", "-p", removeFinalizer)
	waiting.exits(0)
	p.exists("namespace/$NS", "configmap/app")
}
