//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/planrun/planrun/internal/tumblebug/tumblebugtest"
	"github.com/planrun/planrun/test/lab"
)

// CB-Tumblebug here is a double. Its VMs are hosts of the lab, and kubeadm is real.
// Unlike the other tests' hosts, these download it, pull its images, and run a pod network from a manifest.
func TestANodeIsAddedThroughTumblebug(t *testing.T) {
	s := newSite(t, 0, kubeadm)
	registry := s.NewRegistry(t, lab.NewVersion+"/images/*.tar", "images/busybox.tar")
	server := tumblebugtest.New(t, tumblebugtest.Cloud{
		User: lab.User,
		Boot: func(ctx context.Context, id, key string) (netip.AddrPort, error) {
			host, err := s.Boot(ctx, id)
			if err != nil {
				return netip.AddrPort{}, err
			}
			return netip.MustParseAddrPort(host.Address + ":22"), errors.Join(host.PullFrom(ctx, registry), host.Authorize(ctx, key))
		},
		Destroy: func(id string) error {
			hosts := s.Hosts()
			return hosts[slices.IndexFunc(hosts, func(host *lab.Host) bool { return host.Name == id })].Destroy()
		},
	})
	t.Setenv("PLANRUN_TUMBLEBUG_USERNAME", tumblebugtest.Username)
	t.Setenv("PLANRUN_TUMBLEBUG_PASSWORD", tumblebugtest.Password)
	s.class += fmt.Sprintf(`
		class.infrastructure = { provider = 'tumblebug, url = %q, namespace = "team", connection = %q },
		class.control_plane.machine = { spec = "t3.medium", image = "debian-12" },
		class.workers.default.machine = { spec = "t3.small", image = "debian-12" },
		values = { offline_dir = "", release_url = %q, network_manifest = "%%{release_url}/network.yaml" },
		network_check = false, # that network gives pods no addresses
	`, server.URL, tumblebugtest.Connection, s.serveDownloads())

	s.step("the first VM founds the cluster", func() {
		s.declare(lab.NewVersion, "")
		s.planrun("cluster apply --accept-new-host-keys")
	})
	s.step("one node is added, though the reply is lost", func() {
		server.Inject(tumblebugtest.AddNode, tumblebugtest.DropReply)
		s.declare(lab.NewVersion, "pools.web.replicas = 1,")
		s.planrun("cluster apply --accept-new-host-keys")
		s.planrun("cluster status", "lab is as declared")
		s.wantNodes("", "lab-control-plane-1 lab-web-2")
		if hosts := s.Hosts(); len(hosts) != 2 {
			s.t.Errorf("there are %d VMs", len(hosts))
		}
	})
	s.step("destroy leaves nothing on the cloud", func() {
		s.planrun("cluster destroy --yes")
		if len(s.Hosts()) > 0 || server.Resources() != nil {
			s.t.Errorf("the cloud still has %q and %q", server.Machines(), server.Resources())
		}
	})
}
