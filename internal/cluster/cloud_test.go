package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/ssh/sshtest"
	"github.com/planrun/planrun/internal/tumblebug/tumblebugtest"
)

// A cloudFixture gets its hosts through the double of CB-Tumblebug.
type cloudFixture struct {
	*fixture
	server *tumblebugtest.Server

	lending sync.Mutex
	vms     []string // by host
}

func newCloudFixture(t *testing.T, hosts int) *cloudFixture {
	f := &cloudFixture{fixture: newFixture(t, 0), vms: make([]string, hosts)}
	for range hosts {
		f.setUpHost(sshtest.Start(t))
	}
	f.server = tumblebugtest.New(t, tumblebugtest.Cloud{Boot: f.boot, Destroy: f.destroy, User: f.hosts[0].User})
	f.options.SSH.AcceptNew = true
	f.common += fmt.Sprintf(`
		class.infrastructure = { provider = 'tumblebug, url = %q, namespace = "team", connection | default = %q },
		class.control_plane.machine = { spec = "t3.medium", image = "ami-1" },
		class.workers.default.machine = { spec | default = "t3.small", image = "ami-1" },
		`, f.server.URL, tumblebugtest.Connection)
	return f
}

// boot reuses the first free address, with a new host key, as clouds do.
func (f *cloudFixture) boot(_ context.Context, id, key string) (netip.AddrPort, error) {
	f.lending.Lock()
	defer f.lending.Unlock()
	i := slices.Index(f.vms, "")
	if i < 0 {
		return netip.AddrPort{}, errors.New("the quota is used up")
	}
	f.vms[i] = id
	f.hosts[i].NewHostKeys()
	f.hosts[i].Write("sshd/authorized_keys", key)
	return netip.ParseAddrPort(fmt.Sprintf("127.0.0.1:%d", f.hosts[i].Port))
}

func (f *cloudFixture) destroy(id string) error {
	f.lending.Lock()
	defer f.lending.Unlock()
	i := slices.Index(f.vms, id)
	f.vms[i] = ""
	f.wipe(f.hosts[i])
	return nil
}

func (f *cloudFixture) wantVMs(want ...string) {
	f.t.Helper()
	if got := strings.ReplaceAll(strings.Join(f.server.Machines(), " "), f.name+"-", ""); got != strings.Join(want, " ") {
		f.t.Fatalf("the cloud runs %q, want %q", got, want)
	}
}

func TestACloudClusterGrowsRotatesAndLeavesNothingBehind(t *testing.T) {
	f := newCloudFixture(t, 4)
	f.declare("pools.web.replicas = 2")
	f.server.Inject(tumblebugtest.CreateInfra, tumblebugtest.DropReply)
	f.server.Inject(tumblebugtest.AddNode, tumblebugtest.DropReply)
	f.apply()
	f.wantVMs("control-plane-1-1", "web-2-1", "web-3-1")
	if state, _ := os.ReadFile(f.stateFile("state.json")); strings.Contains(string(state), "PRIVATE KEY") {
		t.Error("the state holds the machines' key")
	}

	// The second new VM gets the address of an old one, whose host key must be forgotten.
	// https://github.com/k0sproject/k0smotron/issues/1421
	f.declare(`pools.web.replicas = 2, class.workers.default.machine.spec = "t3.large"`)
	f.apply()
	f.wantNodes("control-plane-1", "web-4", "web-5")

	f.loseState()
	f.apply()
	f.wantVMs("control-plane-1-1", "web-4-1", "web-5-1")

	f.must(f.tryDestroy())
	f.wantVMs()
	if f.server.Resources() != nil {
		t.Errorf("the cloud still has %q", f.server.Resources())
	}
}

func TestNoVMIsMadeUnlessItsHostKeyMayBeTrusted(t *testing.T) {
	f := newCloudFixture(t, 1)
	f.declare("")
	f.options.SSH.AcceptNew = false
	f.wantError(f.tryApply(t.Context()), "--accept-new-host-keys")
	f.wantVMs()
	if f.server.Resources() != nil {
		t.Errorf("the cloud has %q", f.server.Resources())
	}
}

func TestAVMThatTheCloudRefusesIsFailedAndThenReplaced(t *testing.T) {
	f := newCloudFixture(t, 1)
	f.declare("")
	f.server.FailNextVM("InsufficientInstanceCapacity")
	f.wantError(f.tryApply(t.Context()), "InsufficientInstanceCapacity")
	if m := f.status().Machines[0]; m.Phase != topology.Failed || !strings.Contains(m.Note, "InsufficientInstanceCapacity") {
		t.Errorf("got %+v", m)
	}
	f.apply()
	f.wantVMs("control-plane-2-1")
}

func TestAVMWhoseCreationWasCutOffIsAdoptedOrDeleted(t *testing.T) {
	f := newCloudFixture(t, 3)
	cutOff := func(fields string) {
		ctx, kill := context.WithCancel(t.Context())
		defer kill()
		f.server.Inject(tumblebugtest.AddNode, tumblebugtest.Then(kill))
		f.declare(fields)
		f.wantError(f.tryApply(ctx), context.Canceled.Error())
	}
	cutOff("pools.web.replicas = 1")
	f.apply()
	f.wantVMs("control-plane-1-1", "web-2-1")

	cutOff("pools.web.replicas = 2")
	f.wantVMs("control-plane-1-1", "web-2-1", "web-3-1")
	f.declare("pools.web.replicas = 1")
	f.apply()
	f.wantVMs("control-plane-1-1", "web-2-1")
}

func TestTheSecurityGroupOpensOnlyWhatIsNeeded(t *testing.T) {
	f := newCloudFixture(t, 1)
	f.declare("")
	f.apply()
	f.declare(`tunnel = true, class.infrastructure = { admin_cidr = "192.0.2.0/24", admin_ports = ["30080/tcp"], public_ports = ["51820/udp"] }`)
	f.apply()
	want := []string{
		"inbound ICMP * 10.128.0.0/20", "inbound TCP 1-65535 10.128.0.0/20", "inbound TCP 22 192.0.2.0/24", "inbound TCP 30080 192.0.2.0/24",
		"inbound UDP 1-65535 10.128.0.0/20", "inbound UDP 51820 0.0.0.0/0", "outbound ALL * 0.0.0.0/0",
	}
	if got := f.server.Rules("team", f.name); !slices.Equal(got, want) {
		t.Errorf("got the rules %q", got)
	}
}

func TestAVMThatIsFoundSilentIsNeitherReplacedNorDestroyed(t *testing.T) {
	f := newCloudFixture(t, 2)
	f.declare("")
	f.apply()
	// The first round's server founded the cluster, and the second's joined it.
	for i, server := range []string{"control-plane-1", "control-plane-2"} {
		f.wantLog()
		f.loseState()
		f.hosts[i].Stop()
		f.declare(fmt.Sprint("class.control_plane.machine.disk_size = ", 50+i))
		for range 2 {
			f.wantError(f.tryApply(t.Context()), server+" does not answer over SSH, so it cannot be asked")
		}
		f.wantError(f.tryDestroy(), "--destroy-volumes")
		f.wantVMs(server + "-1")
		f.hosts[i].Resume()
		f.apply()
		if log := f.hosts[1-i].Read("log"); !strings.HasPrefix(log, "join") {
			t.Fatalf("its successor ran %q", log)
		}
	}
}

func TestAFirewallThatKeepsPlanrunOutCanBeCorrected(t *testing.T) {
	f := newCloudFixture(t, 1)
	f.declare(`class.infrastructure.admin_cidr = "192.0.2.0/24"`)
	f.apply()
	f.hosts[0].Stop()
	f.options.Report = func(event engine.Event) {
		if event.Type == engine.EventRunFinished && slices.Contains(f.server.Rules("team", f.name), "inbound TCP 22 198.51.100.0/24") {
			f.hosts[0].Resume()
		}
	}
	f.declare(`class.infrastructure.admin_cidr = "198.51.100.0/24"`)
	f.apply()
}

func TestAVMThatALateRequestDoubledIsDeleted(t *testing.T) {
	f := newCloudFixture(t, 3)
	f.declare("pools.web.replicas = 1")
	late := make(chan func(), 1)
	f.server.Inject(tumblebugtest.AddNode, func(w http.ResponseWriter, act func()) {
		late <- act
		tumblebugtest.DropRequest(w, act)
	})
	f.apply()
	(<-late)()
	f.wantVMs("control-plane-1-1", "web-2-1", "web-2-2")
	f.apply()
	f.wantVMs("control-plane-1-1", "web-2-1")
}

// These are the release's own requests, which a cloud with no rules for subnets accepted.
func TestWhatTheReleaseMadeOnACloudIsKeptAndGrown(t *testing.T) {
	f := newCloudFixture(t, 2)
	post := func(path, body string) {
		body = strings.NewReplacer("NAME", f.name, "LAX", tumblebugtest.LaxConnection).Replace(body)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, f.server.URL+"/ns"+path, strings.NewReader(body))
		f.must(err)
		request.SetBasicAuth(tumblebugtest.Username, tumblebugtest.Password)
		reply, err := http.DefaultClient.Do(request)
		f.must(err)
		if _ = reply.Body.Close(); reply.StatusCode >= http.StatusMultipleChoices {
			t.Fatalf("%s: %s", path, reply.Status)
		}
	}
	post("", `{"name": "team"}`)
	post("/team/resources/vNet", `{"name": "NAME", "connectionName": "LAX", "cidrBlock": "10.128.0.0/20", "subnetInfoList": [{"name": "NAME", "ipv4_CIDR": "10.128.0.0/20"}]}`)
	post("/team/resources/securityGroup", `{"name": "NAME", "connectionName": "LAX", "vNetId": "NAME", "firewallRules": [
		{"Direction": "inbound", "Protocol": "TCP", "Ports": "22,6443", "CIDR": "0.0.0.0/0"},
		{"Direction": "inbound", "Protocol": "UDP", "Ports": "8472", "CIDR": "10.128.0.0/20"}]}`)
	post("/team/resources/sshKey", `{"name": "NAME", "connectionName": "LAX"}`)
	post("/team/resources/spec", `{"name": "spec", "connectionName": "LAX", "cspSpecName": "t3.medium"}`)
	// The label is the release's digest of the template. The server filled in cspImageName from its catalogue.
	post("/team/infra", `{"name": "NAME", "nodeGroups": [{"name": "NAME-control-plane-1", "label": {"planrun-template": "8f29ea9f2cbe0152"},
		"connectionName": "LAX", "imageId": "ami-1", "cspImageName": "ami-1", "specId": "spec",
		"vNetId": "NAME", "subnetId": "NAME", "securityGroupIds": ["NAME"], "sshKeyId": "NAME"}]}`)

	var warnings []string
	f.options.Report = func(event engine.Event) {
		if event.Type == engine.EventWarning {
			warnings = append(warnings, event.Message)
		}
	}
	f.declare(fmt.Sprintf(`pools.web.replicas = 1, ssh.user = "admin", class.infrastructure.connection = %q`, tumblebugtest.LaxConnection))
	f.apply()
	f.wantVMs("control-plane-1-1", "web-2-1")
	if rules := strings.Join(f.server.Rules("team", f.name), ", "); !strings.Contains(rules, "UDP 1-65535 10.128.0.0/20") || strings.Contains(rules, "8472") {
		t.Errorf("got the rules %s", rules)
	}
	if !slices.Contains(warnings, "ssh.user is ignored: the provider's machines have the account "+f.hosts[0].User) {
		t.Errorf("got the warnings %q", warnings)
	}
	if state, _ := os.ReadFile(f.stateFile("state.json")); !strings.Contains(string(state), `"origin": "toy on team/lax-local in 10.128.0.0/20"`) {
		t.Errorf("the origin is not worded as the release stored it:\n%s", state)
	}
}
