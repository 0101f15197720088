package acceptance

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/internal/sops/sopstest"
)

// reader returns the kubeconfig of a user who may only read the namespace's workloads and configuration, and these resources.
func (p *project) reader(more ...string) string {
	return sandboxtest.NewUser(p.t, p.namespace, rbacv1.PolicyRule{
		APIGroups: []string{"*"}, Verbs: []string{"get", "list"},
		Resources: append(more, "configmaps", "services", "persistentvolumeclaims", "deployments", "statefulsets", "jobs", "ingresses", "horizontalpodautoscalers"),
	}).Kubeconfig
}

// encrypt writes a SOPS file with the real program, and gives later runs its key.
func (p *project) encrypt(name, content string) {
	p.t.Helper()
	key := sopstest.NewKey(p.t)
	p.write(name, content)
	key.Encrypt(p.t, p.path(name))
	p.env = append(p.env, "SOPS_AGE_KEY="+key.Secret())
}

// diffs returns the lines that each object would gain and lose, from a run with -o json.
func (r *run) diffs(signs string) map[string][]string {
	diffs := map[string][]string{}
	for _, event := range r.events() {
		for line := range strings.Lines(event.Diff) {
			if strings.Contains(signs, line[:1]) && event.Change == engine.Updated && !strings.HasPrefix(event.Object, "Secret/") {
				diffs[event.Object] = append(diffs[event.Object], line)
			}
		}
	}
	return diffs
}

func TestAReadOnlyPreviewPredictsTheServersDiff(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"wireguard": {wireguard, wireguard + " --set mtu=1380 --set image=registry.example/wireguard:2"},
		"postgres":  {" postgres", " postgres --set image=registry.example/postgres:17"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.must("init" + c.before)
			server := p.start("diff update -o json" + c.after).exits(3)

			between := p.intercept(nil)
			p.start("diff update --read-only" + c.after).exits(3).says("not checked: whether the server accepts")
			for _, request := range between.Requests() {
				if request.Method != http.MethodGet {
					t.Errorf("it sent %v", request)
				}
			}
			// Without the record, old values are not shown.
			for signs, kubeconfig := range map[string]string{"+-": p.reader("secrets"), "+": p.reader()} {
				p.kubeconfig = kubeconfig
				predicted := p.start("diff update --read-only -o json" + c.after).exits(3)
				if diff := cmp.Diff(server.diffs(signs), predicted.diffs(signs)); diff != "" || len(server.diffs(signs)) == 0 {
					predicted.fail("the prediction is not the server's:\n%s", diff)
				}
				p.must("diff update --read-only" + c.before)
			}
			p.fails("diff update" + c.after).says("forbidden")
		})
	}
}

func TestAPullRequestIsReviewedWithoutRightsOrKeys(t *testing.T) {
	const token = "sealed-in-sops-4711"
	p := newProject(t)
	p.plan(`init = [credentials, apply "token", apply "config", apply "extra", apply "deployment", wait], update = init`)
	p.edit("config", "\ndata:\n", "\ndata:\n  url: db://app:{{ taskserv.token }}@db\n  hash: {{ taskserv.token | hash('sha256') | quote }}\n")
	workspace := func(values string) {
		p.isWorkspace = true
		p.write("planrun.ncl", `{ services.app = { taskserv = "app", values = { namespace = "$NS", `+values+` } }, environments.prod.secrets.app = "app.sops.yaml" }`)
	}
	workspace(`extra = "old"`)
	p.encrypt("app.sops.yaml", "token: "+token+"\n")
	p.must("up --env prod")
	hash := p.get("configmap/app", ".data.hash")
	p.env = nil
	readers := []string{p.reader("secrets"), p.reader()}
	for _, p.kubeconfig = range readers {
		p.must("up --env prod --dry-run --read-only").says("no differences in what could be checked", "not checked: the values of its SOPS file", "not checked: Secret/$NS/token")
	}

	// The secret moves out of the ConfigMap, so that only the live side holds it.
	workspace(`setting = "two", image = "registry.example/app:2"`)
	p.edit("config", "  url: db://app:{{ taskserv.token }}@db\n", "")
	p.kubectl("set image deployment/app app=registry.example/app:hotfix")
	for _, p.kubeconfig = range readers {
		r := p.start("up --env prod --dry-run --read-only --prune -o markdown").exits(3).omits(token, hash)
		report := r.stdout.String()
		var places []int
		for _, part := range []string{"| `app` | `update` | 1 | 0 | 0 | 2 |", "**deleted** `ConfigMap/$NS/old`", "not checked", "<details>", "+  setting: two", "kubectl-set"} {
			places = append(places, strings.Index(report, p.expand(part)))
		}
		if !strings.HasPrefix(report, "### planrun: 1 to delete, 2 to update\n") || places[0] < 0 || !slices.IsSorted(places) {
			r.fail("the report's parts are at %v", places)
		}
	}
	p.start("up --env prod --read-only").exits(2).says("add --dry-run")
	p.start("up --env prod -o markdown").exits(2).says("--dry-run")
	if r := p.start("up --env prod --dry-run -o markdown").exits(2); !strings.Contains(r.stdout.String(), "#### Errors") {
		r.fail("the report lacks the error")
	}
}

func TestAChartIsReviewedByAUserWhoMayNotReadItsSecrets(t *testing.T) {
	p := newProject(t).withVault()
	p.must("up")
	// A viewer also sees the namespace, which has the instance's mark although no template made it.
	viewer := sandboxtest.NewUser(t, p.namespace)
	p.kubectl("create clusterrolebinding $NS --clusterrole=view --user=" + viewer.Name)
	withSecrets, without := p.reader("secrets"), p.reader()
	p.kubeconfig = withSecrets
	p.must("up --dry-run --read-only").says("up to date")
	p.release("vault", `values.setting = "changed"`)
	for _, p.kubeconfig = range []string{withSecrets, without, viewer.Kubeconfig} {
		p.start("up --dry-run --read-only").exits(3).says("+  setting: changed").omits(append(p.vaultSecrets(), "+        checksum", "leftover")...)
	}
}

func TestAChartWithASOPSFileShowsNoFalseChangeAndNoChecksum(t *testing.T) {
	p := newProject(t).withVault()
	p.replace("vault/templates/drawn.yaml", "stringData:\n", "stringData:\n  admin: {{ .Values.admin }}\n")
	p.write("planrun.ncl", `{ services.vault = { chart.path = "./vault", namespace = "$NS" }, environments.prod.secrets.vault = "vault.sops.yaml" }`)
	var checksums []string
	for _, password := range []string{"first-password", "second-password"} {
		p.env = nil
		p.encrypt("vault.sops.yaml", "admin: "+password+"\n")
		p.must("up --env prod")
		checksums = append(checksums, p.get("deployment/vault", ".spec.template.metadata.annotations.checksum/secret"))
	}
	p.must("up --env prod --dry-run --read-only").says("no differences in what could be checked")
	for command, status := range map[string]int{"history @vault 1 2": 0, "history @vault 1 --manifests": 0, "rollback @vault --dry-run": 3, "plan init @vault": 0, "plan init @vault -o json": 0} {
		p.start(command + " --env prod").exits(status).says("(checksum)").omits(checksums...)
	}
}
