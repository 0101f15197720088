package acceptance

import (
	"os"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

// documentedRules reads the Role in docs/safety.md.
func (p *project) documentedRules() []rbacv1.PolicyRule {
	page, err := os.ReadFile("../../docs/safety.md")
	p.check(err)
	_, rest, _ := strings.Cut(string(page), "```yaml\n")
	text, _, _ := strings.Cut(rest, "```")
	var role rbacv1.Role
	p.check(yaml.UnmarshalStrict([]byte(text), &role))
	return role.Rules
}

func TestTheDocumentedRoleIsEnoughInOneNamespace(t *testing.T) {
	p := newProject(t)
	p.kubectl("create namespace $NS")
	p.kubeconfig = sandboxtest.NewUser(t, p.namespace, p.documentedRules()...).Kubeconfig

	p.must("init" + wireguard).says("its volume may not be set to Retain by this user")
	p.has("pvc/wireguard-data", ".metadata.annotations.planrun/protected", "true")
	for _, command := range []string{"status", "update --set mtu=1380", "restart", "history", "rollback", "diff update"} {
		p.must(command + wireguard)
	}
	p.fails("init app --set simulate=crash --fail-after 1s").says("the last words of the app")

	confined := p.kubeconfig
	p.kubeconfig = p.cluster.Kubeconfig
	p.start("status wireguard").exits(3).says("is not set to Retain")
	p.must("restart" + wireguard)
	p.has(p.volumeOf("wireguard-data"), ".spec.persistentVolumeReclaimPolicy", "Retain")

	p.kubeconfig = confined
	p.must("delete" + wireguard)
	p.kubectl("delete pvc/wireguard-data")
	p.fails("init" + wireguard).says("wireguard-data has gone, and its data may still be on PersistentVolume/")

	// A claim that is restored with its mark is taken for the one that was protected.
	p.byHand(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: wireguard-data, annotations: {planrun/protected: "true"}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	p.volumeOf("wireguard-data")
	p.must("init" + wireguard)
}

func TestAConfigurationThatAUserMayNotReadHasNotChanged(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "deployment", bounce "deployment" & { params.if_changed = true }, wait], update = init`)
	p.kubectl("create namespace $NS")
	p.kubectl("create configmap app --from-literal=setting=theirs")
	rules := p.documentedRules()
	for i, rule := range rules {
		rules[i].Resources = slices.DeleteFunc(rule.Resources, func(resource string) bool { return resource == "configmaps" })
	}
	confined := sandboxtest.NewUser(t, p.namespace, rules...).Kubeconfig
	for _, p.kubeconfig = range []string{confined, p.cluster.Kubeconfig, confined, p.cluster.Kubeconfig} {
		p.must("update app")
		p.must("status app")
	}
	p.rollouts("app", "1")
}

func TestAMissingPermissionStopsTheRunBeforeItsFirstStep(t *testing.T) {
	for verb, step := range map[string]string{"patch": "step 2 (apply deployment)", "watch": "step 3 (wait-ready)"} {
		t.Run(verb, func(t *testing.T) {
			p := newProject(t)
			p.kubectl("create namespace $NS")
			rules := p.documentedRules()
			for i, rule := range rules {
				if slices.Contains(rule.Resources, "deployments") {
					rules[i].Verbs = slices.DeleteFunc(rule.Verbs, func(other string) bool { return other == verb })
				}
			}
			p.kubeconfig = sandboxtest.NewUser(t, p.namespace, rules...).Kubeconfig
			p.fails("init app").says(step, "forbidden", "nothing was changed")
			p.absent("configmap/app", "secret/planrun.app.state")
		})
	}
}

func TestReplacingStalePodsNeedsItsPermissionBeforeTheFirstStep(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "statefulset", wait & { params.replace_stale_pods = true }]`)
	p.kubectl("create namespace $NS")
	rules := append(p.documentedRules(), rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"statefulsets"}, Verbs: []string{"*"}})
	p.kubeconfig = sandboxtest.NewUser(t, p.namespace, rules...).Kubeconfig
	p.fails("init app").says("step 2 (wait-ready)", "may not delete pods", "nothing was changed")
	p.absent("statefulset/db")

	rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"delete"}})
	p.kubeconfig = sandboxtest.NewUser(t, p.namespace, rules...).Kubeconfig
	p.must("init app")
}
