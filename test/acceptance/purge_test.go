package acceptance

import (
	"os"
	"regexp"
	"testing"

	"github.com/planrun/planrun/test/proxy"
)

func TestDownAndPurgeLeaveNothingOfAPreview(t *testing.T) {
	p := newProject(t)
	write := func(more string) {
		p.environments(`
			db = { taskserv = "postgres", namespace = "$NS" },
			api = app { image = "app:%{inputs.tag}" } & { requires = ["db"] }, `+more,
			`name = "shop", inputs = { pr | Number, tag | String }, environments.preview.id = "$NS-%{std.to_string inputs.pr}"`)
	}
	const preview = " --env preview --input pr=7"
	write(`dropped = app { name = "dropped", selector = "dropped" },
		broken = app { name = "broken", selector = "broken", simulate = "crash" }`)
	p.fails("up --input tag=1 --fail-after 1ms" + preview)
	write("")
	volume := p.volumeOf("data-postgres-0")

	p.readOnly(1, "purge"+preview).says("nothing was purged", "is still installed")
	p.must("down" + preview)
	p.absent("deployment/app", "deployment/dropped", "deployment/broken")
	p.readOnly(1, "purge"+preview).says("nothing was purged", "it is protected", "planrun unprotect postgres data-postgres-0 -n $NS")
	p.exists("pvc/data-postgres-0", "secret/postgres-credentials", "secret/planrun.postgres.state")

	p.must("unprotect postgres data-postgres-0 -n $NS")
	p.readOnly(3, "purge --dry-run"+preview).says("PersistentVolume/", "Namespace/$NS would be deleted")
	p.must("purge" + preview)
	p.absent("namespace/$NS", volume)
	p.readOnly(0, "purge"+preview).says("nothing is left of it")
}

func TestARemovedChartIsDeletedWithItsHooksAndThenPurged(t *testing.T) {
	p := newProject(t).withVault()
	p.write("vault/templates/hooks.yaml", `apiVersion: batch/v1
kind: Job
metadata: {name: farewell, annotations: {helm.sh/hook: pre-delete}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: c}]}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: $NS, annotations: {helm.sh/hook: pre-install}}`)
	p.environments(`vault = { chart.path = "./vault", namespace = "$NS" }`, named)
	p.must("up")
	p.environments("", named)
	p.check(os.RemoveAll(p.path("vault")))

	p.must("down vault").says("Job/$NS/farewell ran")
	p.absent("deployment/vault")
	p.exists("secret/planrun.vault.generated", "clusterrole/$NS")
	p.must("purge @vault")
	p.absent("namespace/$NS", "clusterrole/$NS")
}

func TestPurgeKeepsWhatIsAnothers(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "crd", apply "statefulset", apply "claim", credentials, apply "config", wait], delete = [remove "statefulset"]`)
	p.must("init app")
	p.readOnly(1, "purge app").says("is installed")
	p.kubectl("patch "+p.volumeOf("data"), "-p", `{"spec": {"persistentVolumeReclaimPolicy": "Retain"}}`)
	p.plan(`init = [apply "crd", apply "statefulset", apply "claim", protect "data", credentials, apply "config"], delete = [remove "statefulset"]`)
	p.must("init app")
	retainedByHand := p.volumeOf("data")
	p.must("delete app")
	p.must("unprotect app")
	p.byHand(`{apiVersion: $NS.example/v1, kind: Widget, metadata: {name: theirs}}`)
	p.byHand(`{apiVersion: v1, kind: Pod, metadata: {name: reader}, spec: {containers: [{name: c, image: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: data-db-0}}]}}`)

	p.fails("purge app --timeout 3s").says("Pod/$NS/reader to go, as it uses PersistentVolumeClaim/$NS/data-db-0")
	p.has("pvc/data-db-0", ".metadata.deletionTimestamp", "")
	p.kubectl("delete pod/reader")
	p.must("purge app").says("Namespace/$NS kept", "Widget/theirs", "planrun did not set that")
	p.exists("widgets.$NS.example/theirs", retainedByHand)
	if left := p.kubectl("get secrets,leases,pvc,configmaps --field-selector metadata.name!=kube-root-ca.crt -o name"); left != "" {
		t.Errorf("these are left:\n%s", left)
	}
}

func TestPurgeSparesAnInstanceWhoseRecordIsLost(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config", credentials]`)
	p.must("init app")
	p.kubectl("delete secret/planrun.app.state")
	p.must("purge app").says("no record says that delete has run")
	p.exists("configmap/app", "secret/app-credentials")
}

func TestPurgeOfAProtectedEnvironmentAsksAndItsAdviceWorks(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "claim", protect "data"]`)
	p.kubectl("create namespace $NS")
	const prod = `name = "$NS", environments.prod.protected = true`
	p.environments(`a = app {}`, prod)
	p.must("up --env prod")
	p.environments("", prod)
	p.readOnly(1, "down a --env prod").says("pass --yes")
	p.must("down a --env prod --yes")
	p.readOnly(1, "purge app -n $NS").says("protected environment prod")
	p.readOnly(1, "purge @a --env prod").says("pass --yes")
	p.readOnly(1, "purge @a --env prod --yes").says("`planrun unprotect @a data --env prod`")
	p.must("unprotect @a data --env prod")
	p.must("purge @a --env prod --yes")
	p.absent("pvc/data")
	p.exists("namespace/$NS") // planrun did not make it
}

func TestAPurgeThatIsKilledIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	for name, path := range map[string]string{
		"volume": "/persistentvolumes/", "claim": "/persistentvolumeclaims/", "key": "/app-credentials$",
		"snapshot": `/planrun\.app\.\w+\.1$`, "record": `^DELETE .*\.state$`, "namespace": "/namespaces/[^/]*$",
	} {
		t.Run("after the "+name, func(t *testing.T) {
			p := newProject(t)
			if name != "namespace" {
				p.kubectl("create namespace $NS")
			}
			p.plan(`init = [keep "namespace", credentials, apply "claim", await "claim", protect "data"]`)
			p.must("init app")
			volume := p.volumeOf("data")
			p.must("delete app")
			p.must("unprotect app")

			victim, cut := make(chan *run, 1), regexp.MustCompile(path)
			p.intercept(func(request proxy.Request) proxy.Verdict {
				if request.Write && cut.MatchString(request.String()) {
					return proxy.Pass().Then(func() { (<-victim).kill() })
				}
				return proxy.Pass()
			})
			r := p.start("purge app")
			victim <- r
			r.exits(-1)
			p.kubeconfig = p.cluster.Kubeconfig
			p.must("purge app")
			p.until(func() bool { return p.kubectl("get --ignore-not-found "+volume) == "" })
			if left := p.kubectl("get secrets,leases,pvc -o name"); left != "" {
				t.Errorf("these are left:\n%s", left)
			}
		})
	}
}
