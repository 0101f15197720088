package acceptance

import (
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/ssh/sshtest"
)

func TestUpDoesNotUndoUnprotect(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [keep "claim", protect "data", apply "config"], update = [apply "config"]`)
	p.services(`a = app {}`)
	p.must("up")
	p.must("unprotect @a")
	p.services(`a = app { setting = "two" }`)
	p.must("up")
	p.must("status")
	p.has("pvc/data", ".metadata.annotations.planrun/protected", "")
}

func TestUpDoesNotSayThatNothingChangedOnceAServiceIsInstalled(t *testing.T) {
	p := newProject(t)
	p.services(`a = app {}, b = app { name = "second", port = 99999 } & { requires = ["a"] }`)
	p.fails("up").says("containerPort").omits("nothing was changed")
	p.exists("deployment/app")
	p.absent("configmap/second")
}

func TestAnotherServicesSecretDoesNotTaintAnOutput(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config"], update = init`)
	p.write("taskservs/app/taskserv.ncl", strings.Replace(p.read("taskservs/app/taskserv.ncl"), "    port |", "    outputs.host = name,\n    port |", 1))
	p.services(`
		a = app { name = "first", token = "database" },
		b = app { name = "database" },
		c = app { name = "third", setting = ws.output "b" "host" } & { requires = ["b"] }`)
	p.must("up")
	p.has("configmap/third", ".data.setting", "database")
}

func TestUpUploadsASourceThatHasChanged(t *testing.T) {
	p := newProject(t)
	client := sshtest.NewClient(t)
	host := client.Host()
	p.plan(`
		init = [apply "config", { action = 'upload, params = { host = "` + host.Destination() + `", path = "agent.conf", source = "agent.conf" } }],
		update = init`)
	p.services(`a = app {}`)
	up := "up --ssh-config " + client.ConfigFile
	for _, content := range []string{"first", "second"} {
		p.write("taskservs/app/agent.conf", content)
		p.must(up)
		if got := host.Read("agent.conf"); got != content {
			t.Fatalf("the host has %q, want %q", got, content)
		}
	}
	p.must(up).says("up to date")
}
