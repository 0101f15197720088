//go:build compat

package compat

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/test/proxy"
)

const workspace = `
let ws = import "schemas/lib/workspace.ncl" in
{
  services = {
    db = { taskserv = "./taskservs/postgres", values.namespace = "workspace" },
    vpn = { taskserv = "./taskservs/wireguard", values = { namespace = "workspace", service_type = "LoadBalancer" } },
    shop = {
      taskserv = "./taskservs/webapp",
      values = {
        namespace = "workspace",
        image = "registry.example/shop:1",
        migration.command = ["migrate"],
        env.DB_HOST = ws.output "db" "host",
        secret_env.DB_PASSWORD = { secret = ws.output "db" "secret", key = "password" },
      },
    },
  },
  environments.second.values.shop.image = "registry.example/shop:2",
  environments.third.values.shop.image = "registry.example/shop:3",
}`

// An upgrade is the history of one namespace, in which planrun itself is
// replaced in the middle of the third run.
type upgrade struct {
	namespace string
	runs      [3]string
	// The released program is killed once the server has accepted a write to
	// this workload by this field manager. The rollout is then under way.
	workload, manager string
	// instance is the target of history and rollback.
	instance string
	// status and dryRun are the read-only checks after the second run, and statusAfter after the third.
	status, dryRun, statusAfter string
	// unchanged is what the third run says when it is repeated.
	unchanged []string
}

var upgrades = []upgrade{
	{
		namespace: "wireguard",
		runs: [3]string{
			"init ./taskservs/wireguard",
			"update ./taskservs/wireguard --set mtu=1380",
			"update ./taskservs/wireguard --set mtu=1360",
		},
		workload: "deployments/wireguard", manager: "planrun-restart",
		instance: "./taskservs/wireguard",
		status:   "status ./taskservs/wireguard", statusAfter: "status ./taskservs/wireguard",
		dryRun:    "diff update ./taskservs/wireguard --set mtu=1380",
		unchanged: []string{"nothing changed"},
	},
	{
		namespace: "postgres",
		runs: [3]string{
			"init ./taskservs/postgres",
			"update ./taskservs/postgres --set-string settings.max_connections=200",
			"update ./taskservs/postgres --set-string settings.max_connections=300",
		},
		workload: "statefulsets/postgres", manager: "planrun",
		instance: "./taskservs/postgres",
		status:   "status ./taskservs/postgres", statusAfter: "status ./taskservs/postgres",
		dryRun:    "diff update ./taskservs/postgres --set-string settings.max_connections=200",
		unchanged: []string{"nothing changed"},
	},
	{
		namespace: "workspace",
		runs:      [3]string{"up", "up --env second", "up --env third"},
		workload:  "deployments/webapp", manager: "planrun", // after the migration, which must not run again
		instance: "@shop",
		status:   "status --env second", statusAfter: "status --env third",
		dryRun:    "up --env second --dry-run",
		unchanged: []string{"db: up to date", "vpn: up to date", "shop: up to date"},
	},
}

// The views that the test compares, as arguments of kubectl get.
const (
	// A restart, or a Job that ran again, shows as a new pod, UID or generation.
	runningView = `pods,jobs,deployments,statefulsets -o custom-columns=KIND:.kind,NAME:.metadata.name,UID:.metadata.uid,GENERATION:.metadata.generation`
	// What a revision declares. A rollback may stamp a pod template's annotations.
	declaredView = `deployments,statefulsets,configmaps,services -o jsonpath={.items[*].spec.template.spec}{.items[*].data}{.items[*].spec.ports}`
	// What nothing may change.
	secretsView = `secrets --selector=!planrun/state-of -o custom-columns=NAME:.metadata.name,UID:.metadata.uid,DATA:.data`
	claimsView  = `persistentvolumeclaims -o custom-columns=NAME:.metadata.name,UID:.metadata.uid,VOLUME:.spec.volumeName,PROTECTED:.metadata.annotations.planrun/protected`
)

func TestTheCurrentProgramTakesOverFromTheReleasedOne(t *testing.T) {
	t.Parallel()
	for _, u := range upgrades {
		t.Run(u.namespace, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.kubeconfig = sandboxtest.Shared(t).Kubeconfig
			if u.namespace == "workspace" {
				check(t, os.WriteFile(filepath.Join(p.dir, "planrun.ncl"), []byte(workspace), 0o600))
			}
			get := func(view string) string { return p.run("kubectl", "get -n "+u.namespace+" "+view) }
			same := func(what, want, got string) {
				t.Helper()
				if diff := cmp.Diff(want, got); diff != "" {
					t.Fatalf("%s (-want +got):\n%s", what, diff)
				}
			}

			p.run(released.program, u.runs[0], "revision 1")
			first, data := get(declaredView), get(secretsView)+get(claimsView)
			p.run(released.program, u.runs[1], "revision 2")
			second := get(declaredView)
			if first == second {
				t.Fatal("the two revisions do not differ")
			}
			p.run(current.program, u.status)
			p.run(current.program, u.dryRun)
			same("the history reads differently", p.history(released, u.instance), p.history(current, u.instance))

			p.killAfterWrite(released, u.runs[2], u.workload, u.manager)
			p.awaitRollout(u.namespace, u.workload)
			running := get(runningView)
			p.run(current.program, u.runs[2], "resuming revision 3")
			p.run(current.program, u.statusAfter)
			p.run(current.program, u.runs[2], u.unchanged...)
			same("something was restarted, or ran again", running, get(runningView))

			p.run(current.program, "rollback "+u.instance+" 2")
			same("the objects are not those of revision 2", second, get(declaredView))
			p.run(current.program, "rollback "+u.instance+" 1")
			same("the objects are not those of revision 1", first, get(declaredView))
			same("a key, a credential or a claim changed", data, get(secretsView)+get(claimsView))
		})
	}
}

// history returns the released fields of an instance's revisions. Later versions may add others.
func (p *project) history(v version, instance string) string {
	p.t.Helper()
	var history strings.Builder
	for line := range strings.Lines(p.run(v.program, "history -o json "+instance)) {
		var revision struct {
			Revision                                 int
			Operation, Status, By, Started, Finished string
			Restorable                               bool
		}
		check(p.t, json.Unmarshal([]byte(line), &revision))
		fmt.Fprintf(&history, "%+v\n", revision)
	}
	return history.String()
}

// killAfterWrite runs a command, and kills it when the server has accepted its
// write to an object and before it has the reply.
func (p *project) killAfterWrite(v version, args, object, manager string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	running, kill := context.WithCancel(ctx)
	defer kill()
	ended := make(chan struct{})
	between, err := proxy.Start(sandboxtest.Shared(p.t).Config, proxy.Options{Hook: func(request proxy.Request) proxy.Verdict {
		if request.Write && strings.HasSuffix(request.Path, "/"+object) && request.Query.Get("fieldManager") == manager {
			return proxy.Pass().Then(func() { kill(); <-ended })
		}
		return proxy.Pass()
	}})
	check(p.t, err)
	defer func() { check(p.t, between.Stop()) }()

	out, err := p.command(running, v.program, args+" --kubeconfig "+between.Kubeconfig).CombinedOutput()
	close(ended)
	if running.Err() == nil || ctx.Err() != nil {
		p.t.Fatalf("%s never wrote to %s (%v):\n%s", args, object, err, out)
	}
}

// awaitRollout returns when the workload is ready and its old pods have gone.
func (p *project) awaitRollout(namespace, workload string) {
	p.t.Helper()
	p.run("kubectl", "rollout status -n "+namespace+" "+workload)
	terminating := "get pods -n " + namespace + " -o jsonpath={.items[*].metadata.deletionTimestamp}"
	for deadline := time.Now().Add(patience); p.run("kubectl", terminating) != ""; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("the old pods of %s did not go", workload)
		}
	}
}
