package acceptance

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func (p *project) git(args ...string) string {
	p.t.Helper()
	git := exec.Command("git", append([]string{"-C", p.dir, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	out, err := git.CombinedOutput()
	if err != nil {
		p.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestHistorySaysWhereEachRevisionCameFromAndWhatItChanged(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config", apply "token", apply "deployment"], update = init`)
	p.git("init")
	p.git("add", ".")
	p.git("commit", "-m", "first")
	commit := p.git("rev-parse", "HEAD")
	p.must("init app --set token=first-token --message launch")
	p.write("taskservs/app/untracked", "")
	p.must("update app --set token=second-token --set setting=two --set image=registry.example/app:2 -m second-token")
	p.must("rollback app")

	type image struct{ From, To string }
	type revision struct {
		Commit, Source, Note string
		Dirty                bool
		Images               []image
	}
	const one, two = "registry.example/app:1", "registry.example/app:2"
	want := []revision{
		{commit, "taskserv app", "launch", false, []image{{"", one}}},
		{commit, "taskserv app", "(secret)", true, []image{{one, two}}},
		{commit, "taskserv app", "", false, []image{{two, one}}},
	}
	if diff := cmp.Diff(want, results[revision](p.must("history app -o json"), "revision")); diff != "" {
		t.Error(diff)
	}
	for _, r := range []*run{
		p.must("history app").says(commit[:7]+" (dirty)", "app:2", "launch"),
		p.readOnly(0, "history app 2").says(one+" -> "+two, "setting: two", "token: (secret)"),
		p.must("history app 3").says("setting: one"),
		p.must("history app 2 --manifests").says("kind: Secret", "image: "+two),
		p.readOnly(0, "history app 1 2").says("values updated", "Secret/$NS/token updated", "-  setting: one\n+  setting: two"),
		p.must("history app 1 3").says("no differences"),
		p.fails("history app 1 9").says("has no revision 9"),
	} {
		r.omits("first-token", "second-token", "Zmlyc3QtdG9rZW4", "c2Vjb25kLXRva2Vu")
	}
}

func TestAChartsRevisionHasItsVersionAndHidesWhatMayBeAPassword(t *testing.T) {
	p := newProject(t).withVault()
	p.release("vault", `values.adminPassword = "hunter2-unmarked", values.setting = "two"`)
	p.must("up")
	p.must("ls -n $NS").says("chart vault", "1.0.0", "deployed")
	shown := []*run{p.must("history @vault 1").says("setting: two", "adminPassword: (secret)"), p.must("history @vault 1 --manifests")}
	for _, r := range shown {
		r.omits(append(p.vaultSecrets(), "hunter2")...)
	}
}

func TestLsNeedsNoCheckoutAndIsNotStoppedByADamagedRecord(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config"], update = [apply "deployment", wait], delete = [remove "config"]`)
	for _, name := range []string{"damaged", "failed", "fine", "gone"} {
		p.must("init app --set name=" + name)
	}
	p.kubectl("patch secret/planrun.damaged.state", "-p", `{"stringData": {"payload": "rot"}}`)
	p.fails("update app --set name=failed --set simulate=crash --fail-after 1ms")
	p.must("delete app --set name=gone")
	p.dir = t.TempDir()

	type instance struct {
		Name, State string
		Revision    int
	}
	want := []instance{{"damaged", "unreadable", 0}, {"failed", "failed", 2}, {"fine", "deployed", 1}, {"gone", "deleted", 2}}
	if diff := cmp.Diff(want, results[instance](p.readOnly(0, "ls --deleted -o json"), "instance")); diff != "" {
		t.Error(diff)
	}
	p.must("ls").says("taskserv app", "is damaged", "--deleted also lists 1 instance").omits("gone")
	p.must("ls -n $NS-other").says("nothing is installed")
	p.must("ls -n $NS-other -A").says("$NS ")
}

func TestLogsAreThoseOfAllTheInstancesPodsAndNoOthers(t *testing.T) {
	p := newProject(t)
	p.template("talker", `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ taskserv.name }}}
spec:
  replicas: 2
  selector: {matchLabels: {app: shared}}
  template:
    metadata:
      labels: {app: shared}
      annotations: {sandbox.planrun/log: "starting\nI am {{ taskserv.name }}, {{ taskserv.setting }}, with {{ taskserv.token }}"}
    spec: {containers: [{name: main, image: app}]}`)
	p.plan(`init = [apply "talker", wait], update = init`)
	p.fails("logs app").says("is not installed")
	p.must("init app")
	p.must("init app --set name=other")

	once := p.readOnly(0, "logs app --tail 1").omits("starting", "I am other")
	if n := strings.Count(once.stdout.String(), "/main I am app, one, with (secret)\n"); n != 2 {
		once.fail("it has %d pods' lines, not 2", n)
	}
	p.fails("logs app -c sidecar").says(`has no container "sidecar"`)

	following := p.start("logs app --follow").says("I am app, one")
	p.must("update app --set setting=two --set token=a-newer-token")
	following.says("I am app, two, with (secret)").omits("I am other", "a-newer-token")
}

func TestStatusGivesALineAServiceAndDetailsOnlyOfTrouble(t *testing.T) {
	p := newProject(t)
	p.environments(`a = app { name = "a" }, b = app { name = "b", selector = "b" }`, `name = "$NS"`)
	p.start("up --dry-run").exits(3).says("2 to install")
	p.must("up").says("2 services in ", ": 2 installed")
	if healthy := p.must("status").says("all healthy"); strings.Count(healthy.stdout.String(), "\n") != 3 {
		healthy.fail("it is not a line a service, and a summary")
	}
	p.must("status --verbose").says("Deployment/$NS/a")
	p.kubectl("delete configmap/b")
	p.start("status").exits(3).says("ConfigMap/$NS/b", "1 healthy, 1 not (b)").omits("Deployment/", "ConfigMap/$NS/a")
	p.must("up").says(": 1 updated, 1 unchanged")

	p.environments(`a = app { name = "a", port = 99999 }, b = app { name = "b", selector = "b" } & { requires = ["a"] }`, `name = "$NS"`)
	p.fails("up").says(": 1 failed (a), 1 skipped (b)")
}

func TestLogsOfAFailedHookHideTheSecretOfAnother(t *testing.T) {
	p := newProject(t)
	p.chart("hooks.yaml", `apiVersion: v1
kind: Secret
metadata: {name: database, annotations: {helm.sh/hook: pre-install}}
stringData: {password: w7Kq2-hooked}
`+job("migrate", hook("pre-install", 1, ""), `crash, sandbox.planrun/log: "cannot log in with w7Kq2-hooked"`))
	p.release("shop", "")
	p.fails("up").omits("w7Kq2-hooked")
	p.must("logs @shop").says("cannot log in with").omits("w7Kq2-hooked")
}
