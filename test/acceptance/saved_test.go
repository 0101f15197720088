package acceptance

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planrun/planrun/internal/planfile"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/test/proxy"
)

const planKey = "PLANRUN_PLAN_KEY=what-both-jobs-of-a-workflow-are-given"

// elsewhere returns the project as another job has it: with the saved plan, and with no checkout, home or variable.
func (p *project) elsewhere(env ...string) *project {
	p.t.Helper()
	other := *p
	other.dir, other.isWorkspace = p.t.TempDir(), true
	other.env = append([]string{"HOME=" + other.dir, "XDG_CONFIG_HOME=" + other.dir, "PLANRUN_NICKEL=/none"}, env...)
	p.check(os.WriteFile(other.path("plan"), []byte(p.read("plan")), 0o600))
	return &other
}

func (p *project) isEncrypted(plan string) bool {
	var file map[string]any
	p.check(json.Unmarshal([]byte(p.read(plan)), &file))
	return file["encrypted"] != nil && file["plan"] == nil
}

// scale sets a Deployment's count as this manager.
func (p *project) scale(deployment, manager, count string) {
	p.kubectl("patch deployment/" + deployment + ` --subresource=scale --type=merge -p {"spec":{"replicas":` + count + `}} --field-manager=` + manager)
}

func TestASavedPlanInstallsAWorkspaceWithoutItsCheckoutOrItsKeys(t *testing.T) {
	const token, supplied = "sealed-in-sops-4711", "from-the-planning-job"
	p := newProject(t).withVault()
	p.plan(`init = [credentials, apply "token", apply "config", apply "deployment", wait], update = init`)
	p.write("crds/widgets.yaml", widgets)
	p.write("widget/kustomization.yaml", "resources: [widget.yaml]")
	p.write("widget/widget.yaml", "{apiVersion: $NS.example/v1, kind: Widget, metadata: {name: first}}")
	p.write("planrun.ncl", `{ name = "$NS", services = {
		app = { taskserv = "app", values = { namespace = "$NS", credentials.api.from_env = "API" } },
		vault = { chart.path = "./vault", namespace = "$NS" },
		crds = { manifests.path = "./crds", namespace = "$NS" },
		widget = { kustomize.path = "./widget", namespace = "$NS", requires = ["crds"] },
	}, environments.prod = { protected = true, secrets.app = "app.sops.yaml" } }`)
	p.env = []string{planKey, "API=" + supplied}
	p.encrypt("app.sops.yaml", "token: "+token+"\n")
	p.start("up --env prod --dry-run --read-only --out plan").exits(2).says("a read-only run cannot save a plan")
	p.readOnly(3, "up --env prod --dry-run --message reviewed --out plan").says("Widget/$NS/first would be created (unchecked: crds may bring its CRD)")
	if !p.isEncrypted("plan") {
		t.Fatal("the plan is in the clear")
	}

	p.elsewhere().readOnly(2, "apply plan").says("set PLANRUN_PLAN_KEY")
	job := p.elsewhere(planKey, "API=not-what-was-reviewed")
	job.readOnly(3, "apply plan --dry-run -o markdown").says("<code>Widget/$NS/first</code> created").omits(token, supplied)
	job.must("apply plan").omits(append(p.vaultSecrets(), token, supplied)...)
	p.exists("widgets.$NS.example/first")
	if got := []string{p.secret("token", "token"), p.secret("app-credentials", "api")}; !slices.Equal(got, []string{token, supplied}) {
		t.Errorf("the secrets are %q", got)
	}
	job.readOnly(0, "apply plan").says("applied already, as revision 1")
	p.readOnly(0, "up --env prod")
	p.must("history @app --env prod").says("reviewed")
	p.fails("update app -n $NS").says("the protected environment prod of the workspace $NS")
}

func TestAPlanIsStaleOnceWhatItWouldWriteHasMoved(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*project)
		moved     string
	}{
		"a field that it changes": {
			func(p *project) { p.kubectl("set image deployment/app app=registry.example/app:hotfix") },
			`web: Deployment/$NS/app has moved: .spec.template.spec.containers[name="app"].image was changed by "kubectl-set"`,
		},
		"a field that it would put back": {
			func(p *project) {
				p.kubectl(`patch configmap/app --type=json -p [{"op":"remove","path":"/data/setting"}]`)
			},
			"ConfigMap/$NS/app has moved: .data.setting was removed",
		},
		"an object that it prunes": {
			func(p *project) { p.kubectl("label configmap/old wanted=yes") }, "ConfigMap/$NS/old has moved: .metadata.labels.wanted",
		},
		"an object that it creates": {func(p *project) { p.kubectl("create configmap new") }, "ConfigMap/$NS/new has been created"},
		"a service that it leaves alone": {
			func(p *project) { p.must("restart @idle") }, "idle: $NS/idle was at revision 1, and has had another run since: revision 2, restart by",
		},
		"nothing of its own": {meanwhile: func(p *project) {
			p.scale("app", "kube-controller-manager", "3")
			p.kubectl("annotate deployment/app team=shop")
			p.kubectl("rollout restart deployment/app")
			p.kubectl(`patch configmap/idle -p {"data":{"setting":"drifted"}}`)
			p.eventually("deployment/app", ".status.updatedReplicas", "3")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.plan(`init = [apply "config", apply "extra", apply "deployment"], update = init, restart = [bounce "deployment"]`)
			p.write("taskservs/app/taskserv.ncl", strings.Replace(p.read("taskservs/app/taskserv.ncl"), "token | ts.Secret", "token", 1))
			workspace := func(values string) {
				p.services(`idle = app { name = "idle", selector = "idle" }, web = app { ` + values + ` }`)
			}
			workspace(`extra = "old"`)
			p.must("up")
			workspace(`extra = "new", image = "registry.example/app:2"`)
			p.start("up --dry-run --prune --out plan").exits(3)
			c.meanwhile(p)
			if c.moved != "" {
				p.elsewhere().readOnly(1, "apply plan").says("the plan is stale", c.moved)
				return
			}
			p.elsewhere().must("apply plan")
			p.has("deployment/app", ".spec.template.spec.containers[0].image", "registry.example/app:2")
			p.has("deployment/app", ".spec.replicas", "3")
			p.has("configmap/idle", ".data.setting", "drifted")
			p.absent("configmap/old")
		})
	}
}

func TestAPlanIsCheckedAgainUnderItsLock(t *testing.T) {
	p := newProject(t)
	p.env = []string{planKey}
	p.must("init app")
	p.start("diff update app --set setting=two --force-conflicts --out plan").exits(3)
	job := p.elsewhere(planKey)
	edit := sync.OnceFunc(func() { _, _ = p.tryKubectl(`patch configmap/app -p {"data":{"setting":"urgent"}}`) })
	job.intercept(func(request proxy.Request) proxy.Verdict {
		if request.Method == http.MethodPost && strings.HasSuffix(request.Path, "/leases") {
			edit()
		}
		return proxy.Pass()
	})
	job.fails("apply plan").says(`.data.setting was changed by "kubectl-patch"`)
	p.has("configmap/app", ".data.setting", "urgent")

	// A plan keeps the options that it was made with, and takes no others.
	p.start("diff update app --set setting=two --out plan").exits(3)
	p.elsewhere(planKey).readOnly(1, "apply plan").says("make the plan with --force-conflicts")
	p.elsewhere(planKey).start("apply plan --force-conflicts").exits(2)
	p.start("diff update app --set setting=two --force-conflicts --out plan").exits(3)
	p.elsewhere(planKey).must("apply plan")
	p.has("configmap/app", ".data.setting", "two")
}

func TestTheSameApplyFinishesAfterAKill(t *testing.T) {
	p := newProject(t)
	p.env = []string{"XDG_CONFIG_HOME=" + t.TempDir(), "HOME=" + t.TempDir()}
	p.plan(`init = [credentials, apply "config", { action = 'count }, apply "deployment", wait], update = init`)
	p.action("count", "echo ran >> "+p.path("count"))
	p.services(`first = app { name = "first", selector = "first" }, second = app {} & { requires = ["first"] }`)
	p.start("up --dry-run --out plan").exits(3).says("so it is encrypted with")

	program := p.read("taskservs/app/actions/count")
	p.action("count", "echo something else")
	p.readOnly(1, "apply plan").says("actions/count is not the file that was reviewed")
	p.write("taskservs/app/actions/count", program)
	p.check(os.Rename(p.path("taskservs"), p.path("moved")))
	p.readOnly(2, "apply plan").says("need actions/count", "in a checkout")
	p.check(os.Rename(p.path("moved"), p.path("taskservs")))

	p.killBefore(1, "planrun", "/deployments/app", "apply plan")
	p.kubectl(`patch configmap/app -p {"data":{"setting":"urgent"}}`)
	p.readOnly(1, "apply plan").says("second: ConfigMap/$NS/app has moved")
	p.kubectl("delete configmap/app")
	p.must("apply plan").says("first: applied already", "resuming revision 1")
	p.exists("deployment/app", "configmap/app")
	if runs := strings.Count(p.read("count"), "ran"); runs != 2 {
		t.Errorf("the program of two services ran %d times", runs)
	}
}

func TestTheSampleOfASavedPlanRunsOnlyOnItsCluster(t *testing.T) {
	t.Setenv(planfile.KeyVariable, "the-key-of-the-sample-which-is-no-secret")
	p := projectOn(t, sandboxtest.Shared(t))
	p.namespace, p.isWorkspace = "plan-sample", true
	sample, err := filepath.Abs("../../internal/planfile/testdata/format-1-encrypted.json")
	p.check(err)
	p.readOnly(1, "apply "+sample).says("it is for the cluster with the ID")

	plan, err := planfile.Read(sample)
	p.check(err)
	plan.Cluster.ID = p.get("namespace/kube-system", ".metadata.uid")
	_, err = plan.Write(p.path("plan"))
	p.check(err)
	p.must("apply plan")
	if p.secret("shop", "token") != "the-sample-token" || p.get("configmap/web", ".data.setting") != "one" {
		t.Error("the objects are not the sample's")
	}
}

func TestAPlanIsEncryptedIfAnythingInItComesFromASecret(t *testing.T) {
	const secretOf = "{apiVersion: v1, kind: Secret, metadata: {name: pin}, stringData: {pin: '123'}}"
	p := newProject(t)
	p.env = []string{planKey}
	p.kubectl("create namespace $NS")
	p.kubectl("create secret generic theirs --from-literal=password=hunter2-of-theirs")
	p.release("shop", "")
	for template, encrypted := range map[string]bool{
		configMap("plain", "", "a: b"): false,
		secretOf:                       true,
		configMap("drawn", "", "sum: {{ randAlphaNum 4 | sha256sum | quote }}"):                                                      true,
		configMap("borrowed", "", `sum: {{ (lookup "v1" "Secret" .Release.Namespace "theirs").data.password | sha256sum | quote }}`): true,
	} {
		p.chart("object.yaml", template)
		if p.start("up --dry-run --out plan").exits(3); p.isEncrypted("plan") != encrypted {
			t.Errorf("for %s, encrypted is not %v", template, encrypted)
		}
	}

	// Only the live side has it.
	p.chart("object.yaml", secretOf)
	p.must("up")
	p.chart("object.yaml", configMap("plain", "", "a: b"))
	if p.start("up --dry-run --prune --out plan").exits(3); !p.isEncrypted("plan") {
		t.Error("the digest of a Secret that is to be pruned is in the clear")
	}
}

func TestASavedPlanAdoptsAndDeletes(t *testing.T) {
	p := newProject(t)
	p.env = []string{planKey}
	p.plan(`init = [apply "namespace", apply "config"], update = init, delete = [remove "config", remove "namespace"]`)
	p.kubectl("create namespace $NS")
	p.kubectl("create configmap app --from-literal=setting=theirs --from-literal=dropped=yes")
	p.start("diff init app --adopt --out plan").exits(3).says("-  dropped:")
	p.kubectl(`patch configmap/app -p {"data":{"late":"unseen"}} --field-manager=kubectl-edit`)
	p.elsewhere(planKey).readOnly(1, "apply plan").says(".data.late")
	p.start("diff init app --adopt --out plan").exits(3)
	p.elsewhere(planKey).must("apply plan")
	p.has("configmap/app", ".data", `{"setting":"one"}`)

	p.start("diff delete app --out plan").exits(3)
	for range 2 { // the second has no record to go by
		p.elsewhere(planKey).must("apply plan")
		p.absent("namespace/$NS")
	}
}

func TestAPlanRespectsOthersCountsAndPrunesOnlyWhatItListed(t *testing.T) {
	p := newProject(t)
	p.write("web/app.yaml", deployment("app", ""))
	p.write("web/kept.yaml", configMap("kept", "helm.sh/resource-policy: keep", ""))
	p.services(`web = { manifests.path = "./web", namespace = "$NS" }, removed = app { name = "removed", selector = "removed" }`)
	p.must("up")
	p.services(`web = { manifests.path = "./web", namespace = "$NS" }`)
	p.check(os.Remove(p.path("web/kept.yaml")))
	p.replace("web/app.yaml", "app.example/app", "app.example/app:2")
	if r := p.start("up --dry-run --prune --out plan -o markdown").exits(3); !strings.Contains(r.stdout.String(), "- `removed`: ") || strings.Contains(r.stdout.String(), "| `removed`") {
		r.fail("the service that has been removed is not among the warnings alone")
	}
	p.kubectl("annotate configmap/kept helm.sh/resource-policy-")
	p.scale("app", "kubectl", "2")
	p.must("apply plan").says("not pruned: that is not in the plan")
	p.exists("configmap/kept")
	p.has("deployment/app", ".spec.replicas", "2")

	p.must("up --force-conflicts")
	p.replace("web/app.yaml", "replicas: 1", "replicas: 3")
	p.start("up --dry-run --out plan").exits(3)
	p.scale("app", "kubectl", "2")
	p.readOnly(1, "apply plan").says(`.spec.replicas was changed by "kubectl"`)
}
