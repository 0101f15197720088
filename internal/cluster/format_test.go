package cluster

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/ssh/sshtest"
)

// sample reads a file of testdata/format-1, which is what users have stored in
// their folders, on their hosts and on their Nodes. It must never be regenerated.
func sample(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata/format-1", name))
	check(t, err)
	return string(content)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryFieldOfAStateOfFormatOneIsRead(t *testing.T) {
	l := &store{dir: "testdata/format-1"}
	check(t, l.read())
	for i, want := range []topology.Intent{topology.Updating, topology.Drained, topology.Leaving, topology.Renewing} {
		if got := l.state.Machines[i].Applied.InProgress; got != want {
			t.Errorf("machine %d has begun %q, want %q", i, got, want)
		}
	}
	l.dir = t.TempDir()
	check(t, l.write(func(*state) {}))
	again, err := os.ReadFile(l.path("state.json"))
	check(t, err)
	if diff := cmp.Diff(sample(t, "state.json"), string(again)); diff != "" {
		t.Errorf("it does not survive reading (-stored +read):\n%s", diff)
	}
}

func TestEveryNoteOfFormatOneIsReadFromAHostAndItsNode(t *testing.T) {
	client := sshtest.NewClient(t)
	host, pool := client.Host(), ssh.NewPool(ssh.Options{ConfigFile: client.ConfigFile})
	defer pool.Close()
	for _, name := range []string{"machine.json", "founded"} {
		host.Write("planrun/"+name, sample(t, name))
	}
	hosts := map[string]provider.Host{"a": {Target: ssh.Target{Address: "127.0.0.1", Port: host.Port, User: host.User}}}
	c, s := &Cluster{Name: "home", hosts: pool}, &state{}
	_, err := c.observeProvider(t.Context(), s, provider.Static{Cluster: c.Name, Hosts: hosts, SSH: pool, ProbeTimeout: time.Minute}.List)
	check(t, err)
	if clusterWithLostState, err := c.findInitializedServer(t.Context(), s); !clusterWithLostState {
		t.Fatalf("the host's cluster was not seen: %v", err)
	}
	node := &kube.Object{}
	check(t, node.UnmarshalJSON([]byte(sample(t, "node.json"))))
	check(t, c.matchNodes(s, []*kube.Object{node}, nil))

	want := topology.Machine{
		Name: "home-control-plane-1", Pool: topology.ControlPlane, Host: "a", Phase: topology.Running, Version: "v1.34.3", HasNode: true, Ready: true,
		Applied: topology.Applied{Bootstrap: "1d8fc6ceb1f94c63", Config: "7be0c3b6a1d24f58", Servers: []string{"home-control-plane-1"}, InProgress: topology.Drained},
		Metadata: topology.Metadata{
			Labels: map[string]string{"tier": "core"}, Annotations: map[string]string{"owner": "ops"}, Taints: []string{"dedicated=core:NoSchedule"},
		},
	}
	if diff := cmp.Diff(want, s.Machines[0].Machine); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// testdata/format-2/restoring is the state during a restore. It must never be regenerated.
func TestARestoreThatWasBegunIsRead(t *testing.T) {
	l := &store{dir: "testdata/format-2/restoring"}
	check(t, l.read())
	if diff := cmp.Diff(&restoration{Backup: "9f86d081", File: "/srv/home.backup", Server: "home-control-plane-1", Loaded: true}, l.state.Restoration); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	l.dir = t.TempDir()
	check(t, l.write(func(*state) {}))
	if l.state.Format != 2 {
		t.Errorf("it is written in format %d, and a planrun that knows no restores would act on it", l.state.Format)
	}
}
