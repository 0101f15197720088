package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/internal/sops/sopstest"
)

// A workflow runs the planrun commands of the example's GitHub Actions file.
type workflow struct {
	*project
	Env  map[string]string
	Jobs map[string]struct {
		Steps []struct {
			Run       string
			Env, With map[string]string
		}
	}
	// known is what the file's expressions stand for. A kubeconfig is given by its path.
	known map[string]string
}

var expression = regexp.MustCompile(`^\$\{\{ (\S+) \}\}$`)

func (w workflow) evaluate(text string) string {
	if match := expression.FindStringSubmatch(text); match != nil {
		return w.known[match[1]]
	}
	return text
}

// job runs one job with only the secrets that the file gives it.
func (w workflow) job(name string) {
	w.t.Helper()
	bin := w.t.TempDir()
	w.check(os.Symlink(w.program, filepath.Join(bin, "planrun")))
	env := append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "GITHUB_STEP_SUMMARY="+w.path("summary.md"))
	for _, step := range w.Jobs[name].Steps {
		if kubeconfig := step.With["kubeconfig"]; kubeconfig != "" {
			env = append(env, "KUBECONFIG="+w.evaluate(kubeconfig))
		}
		if !strings.HasPrefix(step.Run, "planrun ") {
			continue
		}
		cmd := exec.CommandContext(w.t.Context(), "bash", "-ec", step.Run)
		cmd.Dir, cmd.Env = w.dir, env
		for _, variables := range []map[string]string{w.Env, step.Env} {
			for key, value := range variables {
				cmd.Env = append(cmd.Env, key+"="+w.evaluate(value))
			}
		}
		out, err := cmd.CombinedOutput()
		if err != nil {
			w.t.Fatalf("%s: %s: %v\n%s", name, step.Run, err, out)
		}
	}
}

// kubeconfigFor returns one whose only context has that name, and acts as the user if one is given.
func (w workflow) kubeconfigFor(context, user string) string {
	config, err := clientcmd.LoadFromFile(w.cluster.Kubeconfig)
	w.check(err)
	config.Contexts[context] = config.Contexts[config.CurrentContext]
	delete(config.Contexts, config.CurrentContext)
	config.AuthInfos[config.Contexts[context].AuthInfo].Impersonate, config.CurrentContext = user, ""
	path := filepath.Join(w.t.TempDir(), "kubeconfig")
	w.check(clientcmd.WriteToFile(*config, path))
	return path
}

func TestThePlatformExamplesWorkflow(t *testing.T) {
	t.Parallel()
	const paymentKey = "live-key-of-the-shop"
	w := workflow{project: &project{t: t, cluster: sandboxtest.Shared(t), dir: t.TempDir(), namespace: "prod", program: releaseBuild}}
	w.check(os.CopyFS(w.dir, os.DirFS("../../examples/platform")))
	w.check(yaml.Unmarshal([]byte(w.read(".github/workflows/deploy.yml")), &w))
	w.kubectl("create clusterrole platform-reader --verb=get,list --resource=*.*")
	w.kubectl("create clusterrolebinding platform-reader --clusterrole=platform-reader --user=platform-reader")
	key := sopstest.NewKey(t)
	w.known = map[string]string{
		"github.event.number": "7", "secrets.SOPS_AGE_KEY": key.Secret(), "secrets.PLANRUN_PLAN_KEY": "what-the-plan-and-apply-jobs-share",
		"secrets.DEV_KUBECONFIG": w.kubeconfigFor("dev", ""), "secrets.PROD_KUBECONFIG": w.kubeconfigFor("prod", ""),
		"secrets.PROD_READER_KUBECONFIG": w.kubeconfigFor("prod", "platform-reader"),
	}
	wantIn := func(file, text string) {
		t.Helper()
		if content := w.read(file); !strings.Contains(content, text) || strings.Contains(content, paymentKey) {
			t.Fatalf("%s should have %q, and no secret:\n%s", file, text, content)
		}
	}

	// The file as it is shipped, whose key nobody has.
	w.job("review")
	wantIn("review.md", "1.30.4-alpine")
	w.write("secrets/api.sops.yaml", "payment_key: "+paymentKey+"\n")
	key.Encrypt(t, w.path("secrets/api.sops.yaml"))

	w.job("staging")
	w.exists("-n staging deployment/mail")
	w.job("plan")
	wantIn("summary.md", "1.30.4-alpine")
	wantIn("prod.plan", "")
	w.absent("namespace/prod")
	w.job("apply")
	w.has("deployment/api", ".spec.replicas", "3")
	w.absent("deployment/mail")
	if got := w.secret("api", "PAYMENT_KEY"); got != paymentKey {
		t.Errorf("production has the key %q", got)
	}

	// Whoever is on call has neither the key nor the tag.
	w.kubeconfig, w.isWorkspace = w.known["secrets.PROD_KUBECONFIG"], true
	w.must("status --env prod").says("healthy")
	w.must("status --env prod --input tag=1.30.4-alpine").omits("not those of this revision")

	w.Env["TAG"] = "1.10"
	w.job("review")
	wantIn("review.md", "nginx-unprivileged:1.10")
	w.job("preview")
	w.has("-n pr-7 deployment/api", ".spec.template.spec.containers[0].image", "docker.io/nginxinc/nginx-unprivileged:1.10")
	w.absent("-n pr-7 deployment/gateway")
	w.job("teardown")
	w.absent("namespace/pr-7")
	w.exists("-n staging deployment/gateway", "deployment/gateway")
	if volumes := w.kubectl("get pv -o jsonpath={.items[*].spec.claimRef.namespace}"); strings.Contains(volumes, "pr-7") {
		t.Errorf("the preview has left a volume: %s", volumes)
	}
}
