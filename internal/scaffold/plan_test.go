package scaffold

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// parseObjects reads objects written as "KIND NAME [NAMESPACE|-] [HOOKS] [WEIGHT]".
func parseObjects(t *testing.T, lines ...string) []object {
	t.Helper()
	versions := map[string]string{
		"Deployment": "apps/v1", "Job": "batch/v1", "Widget": "example.com/v1", "Role": "rbac.authorization.k8s.io/v1",
		"CustomResourceDefinition": "apiextensions.k8s.io/v1", "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
	}
	var file strings.Builder
	for _, line := range lines {
		words := append(strings.Fields(line), "", "", "")
		version, known := versions[words[0]]
		if !known {
			version = "v1"
		}
		fmt.Fprintf(&file, "---\napiVersion: %s\nkind: %s\nspec: {group: example.com, scope: Cluster, names: {kind: Widget}}\n"+
			"metadata: {name: %s, namespace: %q, annotations: {helm.sh/hook: %q, helm.sh/hook-weight: %q}}\n",
			version, words[0], words[1], strings.TrimPrefix(words[2], "-"), words[3], words[4])
	}
	objects, err := new(Draft).parse("all.yaml", []byte(file.String()))
	if err != nil {
		t.Fatal(err)
	}
	for i := range objects {
		objects[i].template = objects[i].id.Name
	}
	return objects
}

func TestImportedStepsKeepHelmsOrder(t *testing.T) {
	step := regexp.MustCompile(`'([\w-]+)(?:, file = "(.*?)")?`)
	for name, c := range map[string]struct {
		objects          []string
		install, upgrade string
	}{
		"a webhook precedes the hook that patches it, and the wait": {
			[]string{"Job patch - post-install", "ValidatingWebhookConfiguration hook", "Deployment web"},
			"apply web, apply hook, job patch, wait-ready",
			"apply web, apply hook, rollout-restart web, wait-ready",
		},
		"a hook may follow an install and precede an upgrade": {
			[]string{"Job migrate - post-install,pre-upgrade", "Deployment db", "ConfigMap settings"},
			"apply settings, apply db, job migrate, wait-ready",
			"job migrate, apply settings, apply db, rollout-restart db, wait-ready",
		},
		"hooks go by weight, kind and name": {
			[]string{"Job z - pre-install -10", "Job c - pre-install", "Job b - pre-install x", "Secret d - pre-install", "Secret a - pre-install 2"},
			"job z, apply d, job b, job c, apply a", "",
		},
		"a Job of both ends runs twice, and a late hook stays late": {
			[]string{"Job check - pre-install,post-install", "Role r - pre-install,post-install", "Secret late - post-install 1", "ConfigMap plain"},
			"apply r, job check, apply plain, job check, apply late", "apply plain",
		},
		"a hook follows the custom resources, which follow the wait": {
			[]string{"Job check - post-install", "Widget w", "Deployment operator", "CustomResourceDefinition crd - crd-install"},
			"apply crd, apply operator, wait-ready, apply w, job check",
			"apply crd, apply operator, rollout-restart operator, wait-ready, apply w",
		},
		"plain Jobs start together, and are not replaced": {
			[]string{"Job a", "Job b"}, "apply a, apply b, wait-ready", "apply a, apply b, wait-ready",
		},
	} {
		objects := parseObjects(t, c.objects...)
		sortByPhase(objects)
		for e, want := range map[event]string{install: c.install, upgrade: c.upgrade} {
			steps, _ := deployment(objects, e, instanceNamespace{name: "app"})
			for i := range steps {
				steps[i] = strings.TrimSpace(strings.Join(step.FindStringSubmatch(steps[i])[1:], " "))
			}
			if got := strings.Join(steps, ", "); got != want {
				t.Errorf("%s: %s:\n got %s\nwant %s", name, e, got, want)
			}
		}
	}
}

func TestTheNamespaceIsFixedOnlyIfAllObjectsNameIt(t *testing.T) {
	for objects, want := range map[string]instanceNamespace{
		"Deployment web":                      {name: "app"},
		"Deployment web shop; Namespace shop": {name: "shop", fixed: true},
		"Deployment web shop; CustomResourceDefinition crd; Widget w":        {name: "shop", fixed: true},
		"Deployment web; ConfigMap a monitoring":                             {name: "app"},
		"Deployment web; Role a kube-system; Role b kube-system":             {name: "app"},
		"Deployment web; Service web; Namespace shop":                        {name: "shop"},
		"Deployment web shop; Service web shop; ConfigMap a":                 {name: "shop"},
		"Deployment web app; ConfigMap a monitoring; ConfigMap b monitoring": {name: "app"},
		"ConfigMap a monitoring; Deployment web shop; Service web shop":      {name: "shop"},
	} {
		if got := chooseNamespace(parseObjects(t, strings.Split(objects, ";")...), "app"); got != want {
			t.Errorf("%s: got %+v, want %+v", objects, got, want)
		}
	}
}
