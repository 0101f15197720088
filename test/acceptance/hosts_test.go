package acceptance

import (
	"os"
	"testing"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/ssh/sshtest"
)

func TestAPlanOfHostActionsRunsWithoutACluster(t *testing.T) {
	p := newProject(t)
	client := sshtest.NewClient(t)
	server := client.Host()
	p.kubeconfig = os.DevNull
	p.plan(`init = [{ action = 'script, params = { host = "` + server.Destination() + `", run = "echo greetings" } }]`)
	command := "init app -o json --ssh-config " + client.ConfigFile

	events := p.must(command).says(`"message":"greetings"`).events()
	if first, last := events[0], events[len(events)-1]; first.Type != engine.EventRunStarted || last.Type != engine.EventRunFinished || last.Status != engine.Done {
		t.Errorf("the run began with %+v and ended with %+v", first, last)
	}
	server.Stop()
	p.fails(command).says(`"status":"failed"`, "nothing was changed").omits("step-started")
}

func TestADiffOfHostActionsLooksAtTheHostAndChangesNothing(t *testing.T) {
	p := newProject(t)
	client := sshtest.NewClient(t)
	host := client.Host()
	host.Write("agent.conf", "old")
	host.Write("log", "")
	p.kubeconfig = os.DevNull
	p.plan(`init = [
		{ action = 'upload, params = { host = "` + host.Destination() + `", path = "agent.conf", content = "new" } },
		{ action = 'script, params = { host = "` + host.Destination() + `", run = "echo ran >> log" } },
	]`)
	flags := " app --ssh-config " + client.ConfigFile

	p.start("diff init"+flags).exits(3).says("agent.conf would be updated", "1 difference", "1 change that cannot be previewed")
	if got := host.Read("agent.conf") + host.Read("log"); got != "old" {
		t.Fatalf("after a diff the host has %q", got)
	}
	p.must("init" + flags)
	p.must("diff init"+flags).says("no differences", "1 change that cannot be previewed")
}
