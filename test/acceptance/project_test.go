package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/test/proxy"
)

// A project is a user's repository, which holds the taskserv testdata/app, and
// a namespace that does not exist yet.
type project struct {
	t         *testing.T
	cluster   *sandbox.Sandbox
	dir       string
	namespace string
	program   string
	// kubeconfig and env are planrun's. kubectl goes straight to the cluster.
	kubeconfig string
	env        []string
	// isWorkspace is set once the project has a planrun.ncl.
	isWorkspace bool
}

// newProject makes the test a parallel one, on the shared sandbox.
func newProject(t *testing.T) *project {
	t.Parallel()
	return projectOn(t, sandboxtest.Shared(t))
}

func projectOn(t *testing.T, cluster *sandbox.Sandbox) *project {
	p := &project{t: t, cluster: cluster, dir: t.TempDir(), namespace: sandboxtest.Namespace(t), program: checkedBuild, kubeconfig: cluster.Kubeconfig}
	p.check(os.CopyFS(p.path("taskservs/app"), os.DirFS("testdata/app")))
	p.plan(`
		init = [apply "config", apply "deployment", wait],
		update = init,
		restart = [bounce "deployment", wait],
		delete = [remove "deployment", remove "config"],`)
	return p
}

func (p *project) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

// expand puts the project's namespace in place of $NS.
func (p *project) expand(text string) string { return strings.ReplaceAll(text, "$NS", p.namespace) }

func (p *project) write(name, content string) {
	p.t.Helper()
	p.check(os.MkdirAll(filepath.Dir(p.path(name)), 0o700))
	p.check(os.WriteFile(p.path(name), []byte(p.expand(content)), 0o600))
}

// plan replaces the operations of the taskserv.
func (p *project) plan(operations string) {
	p.t.Helper()
	p.write("taskservs/app/manifest_plan.ncl", `
		let mp = import "schemas/lib/manifest_plan.ncl" in
		let on = fun tag template => { action = tag, file = template } in
		let [apply, remove, recreate, bounce, await] = std.array.map on ['apply, 'delete, 'recreate, 'rollout-restart, 'wait-ready] in
		let keep = fun template => apply template & { skip_if_exists = true } in
		let protect = fun claim => { action = 'protect-volume, params.pvc = claim } in
		let wait = { action = 'wait-ready } in
		let credentials = { action = 'create-credentials } in
		{ manifest_plan | mp.ManifestPlan = { `+operations+` } }`)
}

// services writes the project's workspace. In it, `app { ... }` is the taskserv with those values.
func (p *project) services(services string) {
	p.t.Helper()
	p.isWorkspace = true
	p.write("planrun.ncl", `
		let ws = import "schemas/lib/workspace.ncl" in
		let app = fun given => { taskserv = "app", values = given & { namespace = "$NS" } } in
		{ services = { `+services+` } }`)
}

func (p *project) template(name, text string) {
	p.t.Helper()
	p.write("taskservs/app/templates/"+name+".yaml.j2", text)
}

// replace changes the first occurrence of a text in a file.
func (p *project) replace(file, old, fresh string) {
	p.t.Helper()
	text := p.read(file)
	if !strings.Contains(text, old) {
		p.t.Fatalf("%s lacks %q", file, old)
	}
	p.write(file, strings.Replace(text, old, fresh, 1))
}

// edit is [project.replace] for one of the taskserv's templates.
func (p *project) edit(name, old, fresh string) {
	p.t.Helper()
	p.replace("taskservs/app/templates/"+name+".yaml.j2", old, fresh)
}

// action adds a shell script to the taskserv's own actions.
func (p *project) action(name, script string) {
	p.t.Helper()
	p.write("taskservs/app/actions/"+name, "#!/bin/sh\n"+script+"\n")
	p.check(os.Chmod(p.path("taskservs/app/actions/"+name), 0o700))
}

func (p *project) read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(p.path(name))
	p.check(err)
	return string(content)
}

// intercept sends later runs through a proxy with this hook.
func (p *project) intercept(hook proxy.Hook) *proxy.Proxy {
	p.t.Helper()
	return p.useProxy(p.cluster.Config, proxy.Options{Hook: hook})
}

// useProxy sends later runs through a proxy, as the user of the config.
func (p *project) useProxy(config *rest.Config, options proxy.Options) *proxy.Proxy {
	p.t.Helper()
	between, err := proxy.Start(config, options)
	p.check(err)
	p.t.Cleanup(func() { p.check(between.Stop()) })
	p.kubeconfig = between.Kubeconfig
	return between
}

// writesDuring returns the writes that planrun or Helm makes while work runs.
func (p *project) writesDuring(work func()) []proxy.Request {
	p.t.Helper()
	defer func(before string) { p.kubeconfig = before }(p.kubeconfig)
	between := p.intercept(nil)
	work()
	return between.Writes()
}

// readOnly runs a command, and fails the test if it writes to the cluster.
func (p *project) readOnly(status int, command string) (r *run) {
	p.t.Helper()
	if writes := p.writesDuring(func() { r = p.start(command).exits(status) }); len(writes) > 0 {
		r.fail("it wrote to the cluster: %v", writes)
	}
	return r
}
