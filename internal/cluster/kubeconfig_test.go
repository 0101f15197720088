package cluster_test

import (
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/planrun/planrun/internal/kube"
)

// https://github.com/alexellis/k3sup/pull/23
func TestTheKubeconfigIsAFileOfItsOwnNamedAfterTheCluster(t *testing.T) {
	f := newFixture(t, 1)
	f.declare("")
	f.apply()
	config, err := clientcmd.LoadFromFile(f.stateFile("kubeconfig"))
	f.must(err)
	info, err := os.Stat(f.stateFile("kubeconfig"))
	f.must(err)
	if config.CurrentContext != f.name || config.Clusters[f.name] == nil || config.AuthInfos[f.name] == nil || info.Mode() != 0o600 {
		t.Errorf("got the context %q and mode %s", config.CurrentContext, info.Mode())
	}
	if state, _ := os.ReadFile(f.stateFile("state.json")); strings.Contains(string(state), f.admin.BearerToken) {
		t.Error("the state holds the administrator's token")
	}

	f.declare(`endpoint = "localhost"`) // the certificate is for 127.0.0.1 only
	_, err = f.open().Kubeconfig(t.Context())
	f.wantError(err, "a kubeconfig for localhost does not work", "certificate")
}

func TestATunnelledKubeconfigWorksUntilItIsClosed(t *testing.T) {
	f := newFixture(t, 1)
	f.declare("tunnel = true")
	f.apply()
	c := f.open()
	content, err := c.Kubeconfig(t.Context())
	f.must(err)
	config, err := clientcmd.RESTConfigFromKubeConfig(content)
	f.must(err)
	list := func() error {
		client, err := kube.New(config)
		f.must(err)
		_, err = client.List(t.Context(), kube.Nodes, "", "")
		return err
	}
	f.must(list())
	c.Close()
	f.wantError(list(), "cannot reach")
}

func TestAKubeconfigNeedsOnlyOneServerThatAnswers(t *testing.T) {
	f := newFixture(t, 4)
	f.declare("control_plane.replicas = 3")
	f.apply()
	f.hosts[0].NewHostKeys()
	f.hosts[1].Stop()
	before := f.hosts[3].Connections()
	_, err := f.open().Kubeconfig(t.Context())
	f.must(err)
	if f.hosts[3].Connections() != before {
		t.Error("a host with no server was asked")
	}
	f.loseState()
	f.hosts[3].Stop()
	_, err = f.open().Kubeconfig(t.Context())
	f.must(err)
	f.hosts[2].Stop()
	_, err = f.open().Kubeconfig(t.Context())
	f.wantError(err, "host h1", "host h4")
}
