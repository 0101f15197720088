package acceptance

import "testing"

// environments adds fields to the workspace that [project.services] wrote.
func (p *project) environments(services, fields string) {
	p.t.Helper()
	p.services(services)
	p.replace("planrun.ncl", "{ services =", "{ "+fields+", services =")
}

func TestAProtectedEnvironmentIsRefusedToARunThatDoesNotNameIt(t *testing.T) {
	p := newProject(t)
	p.env = []string{planKey}
	const prod = `environments.prod = { values.a.setting = "production", services.mail.enabled = false, `
	const services = `a = app {}, mail = app { name = "mail" }`
	p.environments(services, prod+`}`)
	p.must("up --env prod")
	p.must("up --env prod --dry-run --out old.plan")
	// Protection holds from the next up, though that has nothing to deploy.
	p.environments(services, prod+`protected = true }`)
	p.readOnly(3, "up --env prod --dry-run").says("would belong to the protected environment prod")
	p.must("up --env prod").says("up to date")
	p.readOnly(0, "up --env prod")
	p.readOnly(1, "apply old.plan").says("stale", "has been given to the protected environment")
	p.environments(services, prod+`}`)
	p.readOnly(3, "up --env prod --dry-run -o markdown").says("would no longer be protected")
	p.environments(services, prod+`protected = true }`)

	for _, command := range []string{"up", "up --adopt", "down", "update app -n $NS", "restart @a", "rollback app -n $NS", "unprotect app -n $NS", "helm forget app -n $NS"} {
		p.readOnly(1, command).says("protected environment prod", "--env prod")
	}
	for _, command := range []string{"down", "delete @a", "run delete @a"} {
		p.readOnly(1, command+" --env prod").says("pass --yes")
	}
	p.has("configmap/app", ".data.setting", "production")
	p.readOnly(3, "down --env prod --dry-run")
	p.must("restart @a --env prod")
	p.must("unprotect @a --env prod")
	p.start("diff delete @a --env prod --out delete.plan").exits(3)
	p.readOnly(1, "apply delete.plan").says("pass --yes")
	p.must("apply delete.plan --yes")
	p.absent("configmap/app")
	p.must("up --env prod")
	p.must("down --env prod --yes")
	p.absent("configmap/app")
}

func TestAPreviewLeavesWhatIsNotItsOwn(t *testing.T) {
	p := newProject(t)
	declare := func(external string) {
		p.environments(`shared = app { name = "shared" }, a = app {} & { requires = ["shared"] }`, `
			inputs = { pr | Number | optional },
			environments.preview = { id = "pr-%{std.to_string inputs.pr}", services = { a.name = id, shared.external = `+external+` }, values.shared.setting = id }`)
	}
	declare("true")
	p.readOnly(1, "up --env preview --input pr=1").says("external", "not installed")
	p.must("up shared")
	p.must("up --env preview --input pr=1").says("external, and ready")
	p.must("up --env preview --input pr=2")
	for _, command := range []string{"down shared", "update @shared", "rollback @shared"} {
		p.readOnly(2, command+" --env preview --input pr=1").says("shared is external")
	}
	p.must("down --env preview --input pr=1")
	p.absent("configmap/pr-1")
	p.exists("configmap/pr-2", "configmap/shared")

	declare("false")
	p.readOnly(1, "up --env preview --input pr=2").says("belongs to the workspace default", "external = true")
	p.must("down --env preview --input pr=2").says("is not deleted")
	p.absent("configmap/pr-2")
	p.exists("configmap/shared")
}

func TestAnExternalServiceMayBeAnotherToolsButMustBeReady(t *testing.T) {
	p := newProject(t)
	p.services(`shared = app { name = "shared" } & { external = true }, a = app {} & { requires = ["shared"] }`)
	p.kubectl("create namespace $NS")
	p.kubectl("create deployment shared --image=registry.example.com/app:1")
	p.kubectl("patch deployment shared", "-p", `{"spec":{"replicas":2,"template":{"spec":{"nodeSelector":{"no":"where"}}}}}`)
	p.readOnly(1, "up").says("is not ready", "shared")
	p.kubectl("rollout undo deployment/shared")
	p.kubectl("rollout status deployment/shared")
	p.must("up")
	p.exists("configmap/app")

	p.env = []string{planKey}
	p.services(`shared = app { name = "shared" } & { external = true }, a = app { setting = "two" }`)
	p.start("up --dry-run --out plan").exits(3)
	p.kubectl("delete deployment shared")
	p.readOnly(1, "apply plan").says("is not installed")
}
