package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/internal/source/sourcetest"
	"github.com/planrun/planrun/test/proxy"
)

// A checkout is a folder in which a user with an empty cache runs planrun.
type checkout struct {
	*testing.T
	dir, home string
}

func newCheckout(t *testing.T, files sourcetest.Files) checkout {
	return checkout{t, files.Write(t, t.TempDir()), t.TempDir()}
}

func (c checkout) command(line string) *exec.Cmd {
	command := exec.CommandContext(c.Context(), "planrun", strings.Fields(line)...)
	command.Dir, command.Env = c.dir, append(os.Environ(), sourcetest.Environment(c.home)...)
	return command
}

// expect runs a command, which must end with the status and print each of the texts.
func (c checkout) expect(status int, line string, texts ...string) {
	c.Helper()
	command := c.command(line)
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		c.Fatalf("planrun %s: got %v, want status %d\n%s", line, err, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			c.Fatalf("planrun %s did not print %q:\n%s", line, text, output)
		}
	}
}

// greeter returns a taskserv, in the folder greeter, whose ConfigMap holds the text.
func greeter(text string) sourcetest.Files {
	return sourcetest.Files{
		"greeter/taskserv.ncl":             `{ taskserv = { name = "greeter", namespace | default = "default" } }`,
		"greeter/manifest_plan.ncl":        `{ manifest_plan = { init = [{ action = 'apply, file = "config" }], update = init } }`,
		"greeter/templates/config.yaml.j2": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: greeter\ndata:\n  text: " + text + "\n",
	}
}

func TestPushPublishesAVersionOnce(t *testing.T) {
	t.Parallel()
	repo := "oci://" + sourcetest.NewRegistry(t, false).Host + "/taskservs"
	author := newCheckout(t, greeter("hello"))
	push := "push ./greeter " + repo + " --version 1.0.0"
	author.expect(exitDone, push, "created "+repo+"/greeter@1.0.0 (sha256:")
	author.expect(exitDone, push+" -o json", `"type":"pushed"`, `"change":"unchanged"`)
	greeter("other").Write(t, author.dir)
	author.expect(exitFailed, push, "give a new --version")

	author.expect(exitDone, "push webapp "+repo+" --version 1.0.0", "created")
	author.expect(exitBadInput, "push ./greeter "+repo, "version")
	author.expect(exitBadInput, "push ./greeter "+repo+" --version latest", "three numbers")
	author.expect(exitBadInput, "push ./greeter taskservs --version 1.0.0", "starts with oci://")
	author.expect(exitBadInput, "push . "+repo+" --version 1.0.0", "is not a taskserv")
	author.expect(exitFailed, "push ./greeter oci://"+sourcetest.NewRegistry(t, true).Host+" --version 1.0.0", "docker login")
}

func (c checkout) declare(services string) {
	sourcetest.Files{"planrun.ncl": "{\n" + services + "\n}"}.Write(c, c.dir)
}

func (c checkout) lockFile() string {
	content, _ := os.ReadFile(filepath.Join(c.dir, "planrun.lock")) // none reads as empty
	return string(content)
}

// serveCharts returns a repository of the chart web, whose text is its version, and a way to add versions.
func serveCharts(t *testing.T, versions ...string) (server *httptest.Server, publish func(versions ...string)) {
	dir := t.TempDir()
	publish = func(versions ...string) {
		for _, version := range versions {
			sourcetest.PackageChart(t, dir, "web", version, "version-"+version)
		}
		sourcetest.IndexCharts(t, dir)
	}
	publish(versions...)
	return sourcetest.Serve(t, sourcetest.Folder(dir)), publish
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func TestRemoteSourcesAreLockedAndThenDeployedWithNoNetwork(t *testing.T) {
	t.Parallel()
	charts, _ := serveCharts(t, "1.0.0")
	files := sourcetest.Serve(t, sourcetest.Folder(sourcetest.Files{"a.yaml": configMap("from-url")}.Write(t, t.TempDir())))
	git := sourcetest.NewGit(t)
	git.Commit(sourcetest.Files{
		"base/a.yaml": configMap("git"), "base/kustomization.yaml": "resources: [a.yaml]", "app/kustomization.yaml": "resources: [../base]\nnamePrefix: from-",
	})
	gitServer, registry := sourcetest.Serve(t, git.Handler()), sourcetest.NewRegistry(t, false)
	newCheckout(t, greeter("hello")).expect(exitDone, "push ./greeter oci://"+registry.Host+" --version 1.0.0")

	namespace, kubeconfig := sandboxtest.CreateNamespace(t), " --kubeconfig "+sandboxtest.Shared(t).Kubeconfig
	user := newCheckout(t, nil)
	user.declare(fmt.Sprintf(`
		services.web = { chart = { repo = %q, name = "web", version = "^1" }, namespace = %[5]q },
		services.file = { manifests.url = "%[2]s/a.yaml", namespace = %[5]q },
		services.app = { kustomize = { git = "%[3]s/.git", ref = "main", path = "app" }, namespace = %[5]q },
		services.greeter = { taskserv = { repo = "oci://%[4]s", name = "greeter", version = "1.x" }, namespace = %[5]q },`,
		charts.URL, files.URL, gitServer.URL, registry.Host, namespace))
	user.expect(exitBadInput, "up"+kubeconfig, "run `planrun lock`")
	user.expect(exitBadInput, "outdated", "run `planrun lock`")
	user.expect(exitDone, "lock", "Fetching "+charts.URL+"/web-1.0.0.tgz", "created")
	user.expect(exitDone, "outdated", "No source has a newer version")

	colleague := checkout{t, user.dir, t.TempDir()}
	colleague.expect(exitDone, "render @greeter", "Fetching oci://", "text: hello")

	charts.Close()
	files.Close()
	gitServer.Close()
	registry.Stop()
	locked := user.lockFile()
	if user.expect(exitDone, "lock", "unchanged"); user.lockFile() != locked {
		t.Errorf("a second lock changed the file to:\n%s", user.lockFile())
	}
	user.expect(exitDone, "up"+kubeconfig)
	sourcetest.Run(t, "", "kubectl", "--kubeconfig", sandboxtest.Shared(t).Kubeconfig, "--cache-dir", t.TempDir(),
		"-n", namespace, "get", "configmaps", "web", "from-url", "from-git", "greeter")

	// Another cache's paths are no change.
	moved := checkout{t, user.dir, filepath.Join(t.TempDir(), "home")}
	if err := os.Rename(user.home, moved.home); err != nil {
		t.Fatal(err)
	}
	moved.expect(exitDone, "up --dry-run"+kubeconfig)
	moved.expect(exitFailed, "outdated", "connection refused")
}

func TestLockUpgradesOnlyWhatItIsAskedTo(t *testing.T) {
	t.Parallel()
	charts, publish := serveCharts(t, "1.0.0")
	user := newCheckout(t, nil)
	service := func(name, version string) string {
		return fmt.Sprintf(`services.%s.chart = { repo = %q, name = "web", version = %q },`, name, charts.URL, version)
	}
	user.declare(service("a", "^1") + service("b", "1.x"))
	user.expect(exitDone, "lock -o json", `{"type":"pin","services":["a"],"kind":"chart","source":"`+charts.URL+`/web@^1","change":"created","version":"1.0.0","digest":"sha256:`)

	publish("1.1.0", "2.0.0")
	user.expect(exitDiffers, "outdated", "SERVICE  LOCKED  ALLOWED  LATEST  SOURCE", "a        1.0.0   1.1.0    2.0.0   "+charts.URL)
	user.expect(exitDiffers, "outdated -o json", `{"type":"outdated","services":["b"],`, `"locked":"1.0.0","allowed":"1.1.0","latest":"2.0.0"}`)
	user.expect(exitDone, "lock")
	user.expect(exitDone, "lock --upgrade a", "1.0.0 -> 1.1.0")
	user.expect(exitDone, "render @a", "version-1.1.0")
	user.expect(exitDone, "render @b", "version-1.0.0")

	locked := user.lockFile()
	user.declare(service("a", "^2") + service("b", "^3"))
	user.expect(exitFailed, "lock", "no version matches ^3")
	user.expect(exitBadInput, "lock c", `no service "c"`)
	user.expect(exitBadInput, "lock --set a=1", "not from flags")
	if user.lockFile() != locked {
		t.Errorf("a failure changed the file to:\n%s", user.lockFile())
	}
	user.declare(service("a", "^2"))
	if user.expect(exitDone, "lock", "deleted"); strings.Contains(user.lockFile(), "1.x") {
		t.Errorf("an unused pin is left:\n%s", user.lockFile())
	}
	sourcetest.Files{"planrun.lock": `{"format": 2}`}.Write(t, user.dir)
	for _, line := range []string{"lock", "outdated", "render @a"} {
		user.expect(exitBadInput, line, "upgrade planrun")
	}
}

func TestARemoteTaskservsOwnSourcesAreLockedForEveryEnvironment(t *testing.T) {
	t.Parallel()
	charts, _ := serveCharts(t, "1.0.0", "2.0.0")
	git := sourcetest.NewGit(t)
	git.Commit(greeter("hello"))
	git.Commit(sourcetest.Files{
		"lib.ncl":           fmt.Sprintf("%q", charts.URL),
		"shop/taskserv.ncl": `{ taskserv = { name = "shop", namespace = "shop", release | String } }`,
		"shop/manifest_plan.ncl": `{
			taskserv,
			sources.web.chart = { repo = import "../lib.ncl", name = "web", version = taskserv.release },
			manifest_plan.init = [{ action = 'apply, source = "web" }],
		}`,
	})
	user := newCheckout(t, nil)
	user.declare(fmt.Sprintf(`
		services.shop = { taskserv = { git = %[1]q, ref = "main", path = "shop" }, requires = ["greeter"] },
		services.greeter.taskserv = { git = %[1]q, ref = "main", path = "greeter" },
		environments = { prod.values.shop.release = "1.0.0", dev.values.shop.release = "2.0.0" },`, git.Dir))
	user.expect(exitDone, "lock shop")
	user.expect(exitDone, "render @shop --env prod", "version-1.0.0")
	user.expect(exitDone, "render @shop --env dev", "version-2.0.0")
}

func TestAnUntrustedTaskservIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	private := sourcetest.NewGit(t)
	private.Commit(sourcetest.Files{"a.yaml": configMap("outside"), "kustomization.yaml": "resources: [a.yaml]"})
	outside := private.Dir
	host := sourcetest.Serve(t, http.NotFoundHandler()).Listener.Addr().String()
	ran := filepath.Join(t.TempDir(), "ran")
	const apply, useSource = `{ action = 'apply, file = "config" }`, `manifest_plan.init = [{ action = 'apply, source = "a" }]`
	credential := func(field string) string {
		return `taskserv.credentials.key.` + field + ` = "a", manifest_plan.init = [` + apply + `, { action = 'create-credentials }]`
	}
	cases := map[string]struct{ plan, refusal string }{
		"program":  {`manifest_plan.init = [` + apply + ` & { post = [{ action = 'touch }] }]`, "step 1.post.1 of init is 'touch"},
		"hook":     {`manifest_plan.init = [{ action = 'hook }]`, "step 1 of init is 'hook"},
		"host":     {`manifest_plan = { init = [` + apply + `], delete = [{ action = 'wait-ssh, params.host = "` + host + `" }] }`, "step 1 of delete is 'wait-ssh"},
		"variable": {credential("from_env"), "credentials.key.from_env"},
		"spelling": {credential("From_File"), "credentials.key.From_File"},
		"age":      {credential("from_age"), "credentials.key.from_age"},
		"sops":     {credential(`from_sops.key = "a", taskserv.credentials.key.from_sops.file`), "credentials.key.from_sops"},
		"command":  {`taskserv.credentials.key.from_command = ["touch", "` + ran + `"], manifest_plan.init = [{ action = 'create-credentials }]`, "credentials.key.from_command"},
		"library":  {`manifest_plan.init = [{ action = 'apply, file = "shared" }]`, "lib/shared.j2"},
		"absolute": {fmt.Sprintf(`sources.a.manifests.path = %q, %s`, outside, useSource), "outside the taskserv"},
		"parent":   {`sources.a.manifests.path = "../..", ` + useSource, "outside the taskserv"},
		"git":      {`sources.a.manifests = { git = "file://` + private.Dir + `", ref = "main" }, ` + useSource, "outside the taskserv"},
		"base":     {`sources.a.kustomize.path = "overlay", ` + useSource, "outside its repository"},
	}
	git, files := sourcetest.NewGit(t), sourcetest.Files{
		"library/templates/shared.yaml.j2": `{% include "lib/shared.j2" %}`,
		"program/actions/touch":            "#!/bin/sh\ntouch " + ran,
		"hook/actions/hook":                "#!/bin/sh\ntouch " + ran,
		"base/overlay/kustomization.yaml":  "resources: [" + strings.Repeat("../", 20) + outside[1:] + "]",
	}
	for name, c := range cases {
		files[name+"/taskserv.ncl"] = `{ taskserv = { name = "a", namespace | String } }`
		files[name+"/manifest_plan.ncl"] = "{ " + c.plan + " }"
		files[name+"/templates/config.yaml.j2"] = configMap("a")
	}
	git.Commit(files)
	through, err := proxy.Start(sandboxtest.Shared(t).Config, proxy.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = through.Stop() })

	user, namespace := newCheckout(t, sourcetest.Files{"lib/shared.j2": configMap("shared")}), sandboxtest.CreateNamespace(t)
	declare := func(name string, trusted bool) {
		user.declare(fmt.Sprintf(`services.a = { taskserv = { git = %q, ref = "main", path = %q }, namespace = %q, trusted = %v }`, git.Dir, name, namespace, trusted))
	}
	for name, c := range cases {
		declare(name, true)
		user.expect(exitDone, "lock")
		declare(name, false)
		for _, line := range []string{"up", "init @a"} {
			user.expect(exitBadInput, line+" --kubeconfig "+through.Kubeconfig, c.refusal)
		}
	}
	for _, request := range through.Requests() {
		if request.Method != http.MethodGet {
			t.Errorf("it sent %v", request)
		}
	}
	if _, err := os.Stat(ran); err == nil {
		t.Fatal("the program ran")
	}

	declare("program", false)
	user.expect(exitDone, "lock")
	declare("program", true)
	user.expect(exitDone, "up --kubeconfig "+through.Kubeconfig)
	if _, err := os.Stat(ran); err != nil {
		t.Errorf("the trusted program did not run: %v", err)
	}
}

func TestATaskservsLocationIsChecked(t *testing.T) {
	t.Parallel()
	user := newCheckout(t, greeter("hello"))
	user.declare(`services.a.taskserv.path = "greeter"`)
	user.expect(exitDone, "render @a", "text: hello")
	user.expect(exitDone, "lock", "no remote sources")
	for location, want := range map[string]string{
		`{ git = "a" }`: "services.a: taskserv: git needs a ref", `{ name = "a" }`: "has no location", `{ gti = "a" }`: "gti", `1`: "contract broken",
	} {
		user.declare("services.a.taskserv = " + location)
		user.expect(exitBadInput, "lock", want)
	}
}

func TestALockThatIsKilledMidDownloadLeavesNothingInTheWay(t *testing.T) {
	t.Parallel()
	half, content := make(chan struct{}), configMap("a")+strings.Repeat("# padding\n", 1<<20)
	var requests atomic.Int32
	server := sourcetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, content)
		if requests.Add(1) == 1 {
			close(half)
			<-r.Context().Done()
		}
	}))
	user := newCheckout(t, nil)
	user.declare(fmt.Sprintf(`services.a.manifests.url = %q`, server.URL))
	killed := user.command("lock")
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		select {
		case <-half:
			_ = killed.Process.Kill()
		case <-t.Context().Done():
		}
	}()
	if err := killed.Wait(); killed.ProcessState.Exited() {
		t.Fatalf("it ended before the kill: %v", err)
	}
	if entries, _ := filepath.Glob(filepath.Join(user.home, "cache", "sources", "manifests-*")); len(entries) > 0 || user.lockFile() != "" {
		t.Errorf("it left %v and the lock %q", entries, user.lockFile())
	}
	user.expect(exitDone, "lock", "created")
}
