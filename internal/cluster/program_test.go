package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/cluster/provider/program/programtest"
)

func TestAProgramsClusterSurvivesLostRepliesAndAKillAndLeavesNothingBehind(t *testing.T) {
	f, cloud := newFixture(t, 0), programtest.New(t)
	lent := make([]string, 5)
	for range lent {
		f.setUpHost(f.ssh.Host())
	}
	cloud.Boot = func(id string) int {
		i := slices.Index(lent, "")
		lent[i] = id
		return f.hosts[i].Port
	}
	cloud.Wipe = func(id string) { f.wipe(f.hosts[slices.Index(lent, id)]) }
	wantMachines := func(want string) {
		t.Helper()
		if got := strings.ReplaceAll(strings.Join(cloud.Machines(), " "), f.name+"-", ""); got != want {
			t.Fatalf("the cloud has %q, want %q", got, want)
		}
	}
	call := func(request string) {
		program := exec.CommandContext(t.Context(), cloud.Command[0], cloud.Command[1:]...)
		program.Stdin = strings.NewReader(request)
		f.must(program.Run())
	}
	command, err := json.Marshal(cloud.Command)
	f.must(err)
	f.options.SSH.AcceptNew = true
	f.common += fmt.Sprintf(`ssh.user = %q, class.infrastructure = { provider = 'program, command = %s, params.region | default = "north" },`, f.hosts[0].User, command)

	f.declare("")
	cloud.Inject("create", programtest.LoseReply)
	f.apply()

	// A killed run's machine stays out of the lists until the next run has made and joined
	// another. The one that is kept must be that one, though it is the younger.
	f.declare("pools.web.replicas = 1")
	ctx, kill := context.WithCancel(t.Context())
	cloud.Inject("create", func(act func()) {
		cloud.Lag(30)
		act()
		cloud.Lag(0)
		kill()
	})
	f.wantError(f.tryApply(ctx), context.Canceled.Error())
	f.apply()
	wantMachines("control-plane-1/1 web-2/2 web-2/3")
	for range 30 {
		call(`{"operation": "list"}`)
	}
	f.apply()
	wantMachines("control-plane-1/1 web-2/3")

	f.declare(`pools.web.replicas = 1, class.infrastructure.params.region = "south"`)
	f.wantError(f.tryApply(t.Context()), `{"region":"north"}, and cannot become`)

	f.loseState()
	f.declare("pools.web.replicas = 1")
	f.apply()
	wantMachines("control-plane-1/1 web-2/3")

	f.declare(`pools.web.replicas = 1, class.workers.default.machine.params.zone = "b"`)
	cloud.Inject("delete", programtest.LoseReply)
	f.apply()
	wantMachines("control-plane-1/1 web-3/4")

	f.must(f.tryDestroy())
	wantMachines("")

	// A request that arrives after the cluster has gone.
	call(`{"operation": "create", "cluster": "` + f.name + `", "machine": {"name": "` + f.name + `-web-4", "template": "t"}}`)
	f.options.DestroyVolumes = true // no API server is left to say that it has none
	f.must(f.tryDestroy())
	wantMachines("")
}

func TestTheEC2ExampleIsAValidCluster(t *testing.T) {
	t.Parallel()
	f := &fixture{t: t, dir: "../../examples/ec2"}
	f.open() // which contacts nothing
}

// The test follows docs/providers.md, with OpenTofu for Terraform.
func TestStaticHostsComeFromTerraformsOutput(t *testing.T) {
	f := newFixture(t, 0)
	host := f.setUpHost(f.ssh.Host())
	page, err := os.ReadFile("../../docs/providers.md")
	f.must(err)
	block := func(start string) string {
		found := regexp.MustCompile("(?s)```[a-z]+\n(" + start + ".*?)```").FindSubmatch(page)
		if found == nil {
			t.Fatalf("the page has no block that starts with %q", start)
		}
		return string(found[1])
	}
	f.must(os.Mkdir(filepath.Join(f.dir, "vm"), 0o700))
	for name, content := range map[string]string{
		"outputs.tf": block("# outputs.tf"),
		"main.tf":    "module \"vm\" {\nsource = \"./vm\"\nfor_each = toset([\"alpha\"])\n}\n",
		"vm/main.tf": "output \"public_ip\" { value = \"127.0.0.1\" }\noutput \"private_ip\" { value = \"192.0.2.7\" }\n",
	} {
		f.must(os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600))
	}
	tofu := exec.CommandContext(t.Context(), "sh", "-ec", `terraform() { tofu "$@"; }; terraform init; terraform apply -auto-approve; `+block("terraform output"))
	tofu.Dir, tofu.Env = f.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.dir}
	if out, err := tofu.CombinedOutput(); err != nil {
		t.Fatalf("%v; if it is missing, run `tools/install tofu`\n%s", err, out)
	}
	f.declare(fmt.Sprintf("ssh = { user = %q, port = %d },\n%s", host.User, host.Port, block("hosts = import")))
	f.apply()
	if state, _ := os.ReadFile(f.stateFile("state.json")); !strings.Contains(string(state), `"alpha"`) || !strings.Contains(string(state), "192.0.2.7") {
		t.Errorf("the state is\n%s", state)
	}
}
