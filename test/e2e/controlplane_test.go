//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/test/lab"
)

func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("`make e2e-slow` runs it")
	}
}

// wantMembers asks the etcd on a host.
func (s *site) wantMembers(host string, want ...string) {
	s.t.Helper()
	got := s.on(host, `cd /etc/kubernetes/pki/etcd && curl -sS --cacert ca.crt --cert peer.crt --key peer.key -d '{}' https://127.0.0.1:2379/v3/cluster/member/list |
		tr '{' '\n' | sed -n 's/.*"name":"\([^"]*\)".*/\1/p' | sort`)
	if got != strings.Join(want, "\n") {
		s.t.Fatalf("etcd's members are %q, want %q", got, want)
	}
}

func TestTheControlPlaneGrowsUpgradesAndShrinks(t *testing.T) {
	slow(t)
	s := newSite(t, 4, kubeadm+`class.workers.default.machine.hosts = ["h4"], pools.web.replicas = 1,`+"\n")
	s.must(s.hosts["h4"].ImportImages(t.Context(), lab.BusyboxImage, lab.WireGuardImage))

	s.step("one server becomes three", func() {
		s.declare(lab.OldVersion, "")
		s.apply()
		s.declare(lab.OldVersion, `control_plane.replicas = 3,`)
		s.apply()
		s.wantMembers("h1", "lab-control-plane-1", "lab-control-plane-3", "lab-control-plane-4")
	})
	s.step("stopped servers are all started before any is waited for", func() {
		for _, host := range []string{"h1", "h2", "h3"} {
			s.on(host, "systemctl stop kubelet; "+killPods)
		}
		s.apply("the API server does not answer")
	})
	s.step("a wiped founder leaves etcd before its successor joins at the same address", func() {
		s.on("h1", `rm /etc/kubernetes/admin.conf; kubeadm reset -f --skip-phases remove-etcd-member; systemctl stop planrun-network
			rm -rf /var/lib/planrun /var/lib/etcd /etc/kubernetes/planrun /etc/cni/net.d/*`)
		s.must(os.RemoveAll(filepath.Join(s.dir, ".planrun/lab/kubeconfig")))
		s.apply("it failed: its provider no longer has it")
		s.wantMembers("h1", "lab-control-plane-3", "lab-control-plane-4", "lab-control-plane-5")
	})
	s.step("certificates near their end are renewed one server at a time, and expired ones together", func() {
		s.shortenCertificates("240h", "h1", "h2", "h3")
		s.exits(3, "cluster status", "its certificates expire on")
		s.apply("3.  renew  lab-control-plane-5 on h1  its certificates expire soon")
		s.shortenCertificates("1s", "h1", "h2", "h3")
		s.apply("    renew  lab-control-plane-5 on h1  its certificates have expired")
	})
	const named = `values.tls_san = ["k8s.lab.invalid"],`
	s.step("an upgrade goes to each server in turn, then to the worker in place", func() {
		const fields = named + `control_plane.replicas = 3,`
		s.deployWeb()()
		s.kubectl("", "delete", "poddisruptionbudget", "web") // its pods have only one Node to be on
		s.declare("v1.35.0", fields)
		s.exits(1, "cluster apply", "would skip a minor version")
		s.declare(lab.NewVersion, fields)
		s.apply(fmt.Sprintf("the version goes from %s to %s", lab.OldVersion, lab.NewVersion))
		kubelets := s.get("nodes", "{.items[*].status.nodeInfo.kubeletVersion}{.items[*].spec.unschedulable}")
		if kubelets+" " != strings.Repeat(lab.NewVersion+" ", 4) {
			s.t.Errorf("the kubelets run %q", kubelets)
		}
		for _, host := range []string{"h1", "h2", "h3"} {
			server := s.kubectl("", "get", "--raw", "/version", "--server", "https://"+s.hosts[host].Address+":6443", "--tls-server-name", "k8s.lab.invalid")
			if !strings.Contains(server, lab.NewVersion) {
				s.t.Errorf("the server on %s runs %s", host, server)
			}
		}
		s.declare(lab.OldVersion, fields)
		s.exits(1, "cluster apply", "cannot be downgraded")
	})
	s.step("three servers become one, and the worker follows", func() {
		s.declare(lab.NewVersion, named+`class.control_plane.machine.hosts = ["h1"],`)
		s.apply()
		s.wantMembers("h1", "lab-control-plane-5")
		s.wantNodes("", "lab-control-plane-5 lab-web-2")
		if got, want := s.on("h4", "grep planrun /etc/hosts"), s.hosts["h1"].Address+" api.lab.planrun.internal"; got != want {
			s.t.Errorf("the worker looks for the API at %q, want %q", got, want)
		}
		s.kubectl("", "rollout", "restart", "deployment/web")
		s.kubectl("", "rollout", "status", "deployment/web", "--timeout", "3m")
		s.reachWeb("h1")
	})
}

func TestTheControlPlaneReplacesALostServerAndWipesItWhenItIsBack(t *testing.T) {
	slow(t)
	s := newSite(t, 4, kubeadm)
	s.declare(lab.NewVersion, `control_plane.replicas = 3,`)
	s.apply()
	survivors := []string{"lab-control-plane-2", "lab-control-plane-3", "lab-control-plane-4"}

	s.step("the founder drops off the network, and is replaced", func() {
		s.must(s.hosts["h1"].SetLink(t.Context(), "down"))
		s.eventually("its Node is not Ready", func() bool {
			out, _ := s.command(t.Context(), "kubectl", "get", "node", "lab-control-plane-1", "--request-timeout", "5s",
				"--server", "https://"+s.hosts["h2"].Address+":6443").Output() // etcd may be between leaders
			return strings.Contains(string(out), "NotReady")
		})
		s.exits(1, "cluster apply --timeout 20s", "no answer over SSH")
		s.apply("it was not wiped")
		s.wantMembers("h2", survivors...)
	})
	s.step("it comes back with all that it had", func() {
		s.must(s.hosts["h1"].SetLink(t.Context(), "up"))
		s.eventually("it answers", func() bool {
			_, err := s.hosts["h1"].Run(t.Context(), "test -e /var/lib/etcd/member")
			return err == nil
		})
		s.apply("it was removed while its host did not answer")
		s.wantMembers("h2", survivors...)
		s.wantNodes("", strings.Join(survivors, " "))
		s.on("h1", "! pgrep '^(kube|etcd)' && test ! -e /var/lib/etcd/member && test ! -e /var/lib/planrun/machine.json")
	})
}
