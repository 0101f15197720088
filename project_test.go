package planrun_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { os.Exit(sandboxtest.Main(m)) }

// token is the secret value of a project's taskserv.
const token = "a-token-to-keep-quiet"

// A project is a folder with the taskserv app, and a namespace of the shared sandbox that does not exist yet.
type project struct {
	t              *testing.T
	dir, namespace string
	cluster        *planrun.Cluster
	client         *kube.Client
	actions        engine.Actions
}

func newProject(t *testing.T) *project {
	t.Parallel()
	p := &project{t: t, dir: t.TempDir(), namespace: sandboxtest.Namespace(t)}
	var err error
	p.cluster, err = planrun.Connect(t.Context(), planrun.ClusterOptions{Config: sandboxtest.Shared(t).Config})
	p.check(err)
	p.client, err = kube.New(sandboxtest.Shared(t).Config)
	p.check(err)

	p.write("taskservs/app/taskserv.ncl", `
		let ts = import "schemas/lib/taskserv.ncl" in
		{ taskserv | ts.Taskserv = { name | default = "app", namespace = "$NS", setting | default = "one", token | ts.Secret = "`+token+`" } }`)
	p.template("config", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ taskserv.name }}\ndata:\n  setting: {{ taskserv.setting }}\n")
	p.template("claim", "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n"+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n")
	p.plan(`init = [on 'apply "config"], update = init, delete = [on 'delete "config"]`)
	return p
}

func (p *project) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) write(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	p.check(os.MkdirAll(filepath.Dir(path), 0o700))
	p.check(os.WriteFile(path, []byte(strings.ReplaceAll(content, "$NS", p.namespace)), 0o700))
}

func (p *project) template(name, text string) {
	p.write("taskservs/app/templates/"+name+".yaml.j2", text)
}

func (p *project) plan(operations string) {
	p.write("taskservs/app/manifest_plan.ncl", `
		let mp = import "schemas/lib/manifest_plan.ncl" in
		let on = fun tag template => { action = tag, file = template } in
		{ manifest_plan | mp.ManifestPlan = { `+operations+` } }`)
}

func (p *project) load() *planrun.Service {
	p.t.Helper()
	service, err := planrun.Load(p.t.Context(), "app", planrun.LoadOptions{Dir: p.dir, Actions: p.actions})
	p.check(err)
	return service
}

func (p *project) try(operation string, options planrun.Options) (planrun.Result, error) {
	p.t.Helper()
	return planrun.Apply(p.t.Context(), p.cluster, p.load(), operation, options)
}

// run fails the test unless an operation makes these changes, which are joined by commas.
func (p *project) run(operation string, options planrun.Options, want string) {
	p.t.Helper()
	result, err := p.try(operation, options)
	p.check(err)
	var changes []string
	for _, change := range result.Changes {
		changes = append(changes, strings.Replace(change.Object, p.namespace+"/", "", 1)+" "+string(change.Verb))
	}
	if got := strings.Join(changes, ", "); got != want {
		p.t.Fatalf("%s: got the changes %q, want %q", operation, got, want)
	}
}

func (p *project) get(resource kube.Resource, name string) *kube.Object {
	p.t.Helper()
	object, err := p.client.Get(p.t.Context(), resource.Ref(p.namespace, name))
	p.check(err)
	return object
}

func (p *project) wantExists(resource kube.Resource, name string, want bool) {
	p.t.Helper()
	if exists := p.get(resource, name) != nil; exists != want {
		p.t.Fatalf("%s %s exists: %t, want %t", resource.Kind, name, exists, want)
	}
}

// editConfig changes a ConfigMap behind planrun's back.
func (p *project) editConfig(name string) {
	p.t.Helper()
	_, err := p.client.Merge(p.t.Context(), kube.ConfigMaps.Ref(p.namespace, name), kube.Patch("edited", "data", "setting"), kube.Write{Manager: "someone"})
	p.check(err)
}

// as fails the test unless err is an E.
func as[E error](t *testing.T, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got the error %v, want a %T", err, typed)
	}
	return typed
}

func wantMasked(t *testing.T, what, text string) {
	t.Helper()
	if strings.Contains(text, token) || !strings.Contains(text, "(secret)") {
		t.Errorf("%s does not mask the secret: %s", what, text)
	}
}
