package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

const named = `name = "$NS", environments.other = {}`

func TestWhatTheFileNoLongerHasIsReportedAndDeletedAsItWasInstalled(t *testing.T) {
	p := newProject(t)
	p.edit("job", "name: migrate", "name: farewell-{{ taskserv.name }}")
	p.write("taskservs/app/templates/pod-template.j2", strings.Replace(p.read("taskservs/app/templates/pod-template.j2"), "of the app", "are {{ taskserv.token }}", 1))
	p.plan(`init = [apply "config"], update = init, delete = [{ action = 'job, file = "job" }, remove "config"]`)
	p.environments(`
		kept = app { name = "kept" }, gone = app { name = "gone", token = "s3cret-token" }, idle = app { name = "idle" },
		moved = app { name = "before" }, key = app { name = "same" }`, named)
	p.must("up")
	p.must("update @gone --set setting=two")
	p.must("rollback @gone") // the plan has to outlast this

	p.plan(`init = [apply "config"], update = init, delete = []`)
	p.environments(`
		kept = app { name = "kept" }, idle = app { name = "idle" } & { enabled = false },
		moved = app { name = "after" }, newkey = app { name = "same" }`, named)
	p.must("up").says("warning: $NS/gone is still installed", "`planrun down gone`", "`planrun down idle`", "`planrun down $NS/before`").omits("$NS/same is still")
	type orphan struct{ Name, Reason string }
	want := []orphan{{"before", "moved"}, {"gone", "removed"}, {"idle", "disabled"}}
	if diff := cmp.Diff(want, results[orphan](p.readOnly(3, "status -o json"), "orphan")); diff != "" {
		t.Error(diff)
	}
	p.readOnly(2, "down gone --env other").says(`no service "gone"`)
	p.readOnly(2, "down kept --no-plan")
	p.readOnly(3, "down gone --dry-run").says("ConfigMap/$NS/gone would be deleted")

	p.must("down gone idle $NS/before").says("the last words are (secret)").omits("s3cret")
	p.exists("job/farewell-gone", "job/farewell-idle", "job/farewell-before", "configmap/after", "configmap/same")
	p.absent("configmap/gone", "configmap/idle", "configmap/before")
	p.must("status")
	p.readOnly(0, "down gone").says("not installed")
	p.must("history @gone").says("delete")
	p.must("purge @gone")
	p.absent("job/farewell-gone", "secret/planrun.gone.state")
}

func TestAnOrphanWhosePlanCannotBeRunSaysWhatCan(t *testing.T) {
	p := newProject(t)
	p.action("goodbye", "touch said-goodbye")
	p.plan(`init = [apply "config", apply "claim"], update = init, delete = [{ action = 'goodbye }, remove "config"]`)
	both := `a = app { name = "a", claim = "a" }, b = app { name = "b", claim = "b" }`
	p.environments(both, named)
	p.must("up")
	p.must("init app -n $NS --set name=ownerless --set claim=c")
	p.environments("", named)
	p.readOnly(1, "down a").says("step 1 (goodbye) of its delete plan needs a program", "put its service back", "`planrun down $NS/a --no-plan`")
	p.readOnly(2, "down ownerless").says("$NS/ownerless is installed, but has no record of a workspace")

	p.must("down $NS/a --no-plan")
	p.absent("configmap/a")
	p.exists("pvc/a")
	if _, err := os.Stat(p.path("taskservs/app/said-goodbye")); err == nil {
		t.Error("the program ran")
	}
	p.environments(both, named)
	p.must("down b")
	p.read("taskservs/app/said-goodbye")
}

func TestAWorkspaceWithNoNameLeavesAnothersInstancesAlone(t *testing.T) {
	p := newProject(t)
	const preview = `environments.preview.id = "$NS"`
	p.plan(`init = [apply "config"], delete = [remove "config"]`)
	p.environments(`theirs = { taskserv = "app", namespace = "$NS-theirs" }`, preview)
	p.must("up --env preview")
	p.environments(`ours = app {}`, preview)
	p.must("up --env preview").says("give each a `name`").omits("warning")
	p.must("status --env preview").says("$NS-theirs/app is still installed")
	p.environments(`neighbour = app { name = "neighbour" }`, preview)
	p.must("up --env preview")
	p.must("down --env preview")
	p.must("purge --env preview")
	p.must("status app -n $NS-theirs")
	p.exists("configmap/app")
}

func TestAUserOfOneNamespaceSeesItsOrphansAndLogs(t *testing.T) {
	p := newProject(t)
	p.kubectl("create namespace $NS")
	p.kubeconfig = sandboxtest.NewUser(t, p.namespace, p.documentedRules()...).Kubeconfig
	p.environments(`a = app { name = "a" }, b = app { name = "b", selector = "b" }`, named)
	p.must("up")
	p.environments(`a = app { name = "a" }`, named)
	p.must("up").says("`planrun down b`")
	p.must("logs @b").says("the last words of the app")
	p.must("down b")
	p.must("purge @b")
	p.absent("deployment/b", "secret/planrun.b.state")
}

// The sample has an owner, origins, images, values and a delete plan. It must never be regenerated.
func TestAStoredInstanceOfAWorkspaceCanBeReadAndDeleted(t *testing.T) {
	p := newProject(t)
	p.namespace = "sample"
	stored, err := filepath.Abs("../../internal/state/testdata/workspace-instance.json")
	p.check(err)
	p.kubectl("create namespace $NS")
	p.kubectl("create --validate=false -f", stored)
	p.kubectl("create service clusterip shop --tcp 80")
	p.kubectl("annotate service shop planrun/owner=sample/shop")
	p.environments("", `name = "sample", environments.prod = {}`)

	p.must("history @shop 2 --env prod").says("Faster checkout", "(dirty)", "shop:1.4.0 -> ", "port: 8080")
	p.must("down shop --env prod").says("delete service")
	p.absent("service/shop")
}
