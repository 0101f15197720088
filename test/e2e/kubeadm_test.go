//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/test/lab"
)

// The lab may not size the kernel's tables.
const kubeadm = `
class.distribution = "kubeadm",
class.values = { offline_dir = "` + lab.Files + `", kube_proxy.conntrack.maxPerCore = 0 },
`

// fingerprint changes when a service restarts, or one of planrun's files is written.
const fingerprint = `systemctl show --property InvocationID kubelet containerd planrun-network
find /etc/kubernetes /etc/systemd/system /etc/containerd /etc/hosts /usr/local/bin /var/lib/planrun -type f -printf '%p %T@\n' | sort`

const killPods = `for task in $(ctr -n k8s.io tasks list -q); do ctr -n k8s.io tasks kill -s KILL $task || true; done`

func TestFromBareHostsToServicesAndBack(t *testing.T) {
	s := newSite(t, 4, kubeadm)
	s.useSecondInterface()
	for _, name := range []string{"h2", "h3"} {
		s.must(s.hosts[name].ImportImages(t.Context(), lab.BusyboxImage))
	}
	s.must(s.hosts["h4"].PullFrom(t.Context(), s.NewRegistry(t, "images/busybox.tar", "images/wireguard.tar")))
	s.declare(lab.NewVersion, `pools.web.replicas = 1,`)

	s.step("one host whose sudo wants a password stops the run before any host changes", func() {
		s.on("h3", "mv /etc/sudoers.d/lab /root/lab")
		s.exits(1, "cluster apply", "host h3: sudo does not work without a password")
		s.on("h3", "mv /root/lab /etc/sudoers.d/lab")
		s.on("h1", "test ! -e /var/lib/planrun && test ! -e /usr/local/bin/kubeadm")
	})
	s.step("plan refuses a server that is too small, and a host that cannot install what it lacks", func() {
		s.on("h1", `printf '#!/bin/sh\necho 1\n' | install /dev/stdin /usr/local/bin/nproc`)
		s.on("h2", "mv /usr/bin/apt-get /usr/sbin/conntrack /root")
		s.exits(1, "cluster plan", "host h1", "wants 2 CPUs and 1700 MB", "host h2", "no apt-get, so install what Debian calls conntrack")
		s.on("h1", "rm /usr/local/bin/nproc")
		s.on("h2", "mv /root/apt-get /usr/bin && mv /root/conntrack /usr/sbin")
	})
	// https://github.com/alexellis/k3sup/issues/233
	s.step("apply builds the cluster, of hosts that share a hostname, and waits for a busy apt", func() {
		s.must(s.hosts["h2"].OccupyApt(s.t.Context()))
		s.apply("found", "network-check", "every Node of lab is Ready")
		s.wantNodes("", "lab-control-plane-1 lab-web-2")
		s.on("h2", "command -v conntrack && grep -x br_netfilter /etc/modules-load.d/planrun.conf")
		s.wantVXLANClosed("h2")
	})
	s.step("a second apply changes nothing", func() {
		before := s.on("h1", fingerprint) + s.on("h2", fingerprint)
		out := s.planrun("cluster apply", "Nothing to change.")
		if after := s.on("h1", fingerprint) + s.on("h2", fingerprint); after != before || strings.Contains(out, "network-check") {
			s.t.Errorf("the hosts went from\n%s\nto\n%s\nand apply said\n%s", before, after, out)
		}
	})
	s.step("a pool grows, though apply is killed while kubeadm joins", func() {
		s.declare(lab.NewVersion, `pools.web.replicas = 2,`)
		kill := s.freezeApply("h3", "/etc/kubernetes/planrun/begun")
		s.exits(3, "cluster status", "Provisioned", "a run is changing lab")
		s.exits(1, "cluster apply", "another planrun is changing this cluster")
		kill()
		if phase := s.machine("lab-web-3").Phase; phase != "Provisioned" {
			s.t.Errorf("the new machine is %s", phase)
		}
		s.apply("its joining was begun")
		s.wantNodes("", "lab-control-plane-1 lab-web-2 lab-web-3")
	})
	s.step("a blocked port fails every apply, by name, until it is opened", func() {
		s.on("h3", "iptables --append INPUT --protocol udp --dport 8472 --jump DROP")
		s.declare(lab.NewVersion, `pools.web = { replicas = 2, labels.tier = "old", taints = ["spot:PreferNoSchedule"] },`)
		s.exits(1, "cluster apply --timeout 15s",
			"pods on lab-web-3 (10.78.0.13) and pods on lab-control-plane-1 (10.78.0.11), lab-web-2 (10.78.0.12) do not reach each other",
			"most likely blocks UDP 8472", "DNS does not answer pods on lab-web-3")
		s.exits(3, "cluster status", "has not passed its check")
		s.on("h3", "iptables --delete INPUT --protocol udp --dport 8472 --jump DROP")
		s.apply("Nothing to change.", "network-check")
		if left := s.get("pods --namespace kube-system --selector planrun/network-check", "{.items[*].metadata.name}"); left != "" {
			s.t.Errorf("the check left %s", left)
		}
	})
	s.step("labels and taints change in place", func() {
		before := s.on("h2", fingerprint)
		s.wantNodes("tier=old", "lab-web-2 lab-web-3")
		s.declare(lab.NewVersion, `pools.web = { replicas = 2, labels.zone = "a" },`)
		s.apply()
		s.wantNodes("zone=a,!tier", "lab-web-2 lab-web-3")
		if taints := s.get("node lab-web-2", "{.spec.taints}"); taints != "" || s.on("h2", fingerprint) != before {
			s.t.Errorf("the host changed, or its Node still has the taints %q", taints)
		}
	})
	const rotated = `class.workers.default.bootstrap.kubelet_args = ["--max-pods=42"],`
	s.step("a rotation keeps a Deployment with a disruption budget available", func() {
		fewest := s.deployWeb()
		s.declare(lab.NewVersion, rotated+`pools.web.replicas = 2,`)
		s.apply("the bootstrap template changed")
		s.wantNodes("", "lab-control-plane-1 lab-web-4 lab-web-5")
		if available, pods := fewest(), s.get("node lab-web-5", "{.status.capacity.pods}"); available < 1 || pods != "42" {
			s.t.Errorf("at worst %d replicas were available, and the new Node takes %s pods", available, pods)
		}
		s.reachWeb("h1")
		s.kubectl("", "delete", "deployment,service,poddisruptionbudget", "web")
	})
	s.step("a lost state is rebuilt", func() {
		s.must(os.RemoveAll(filepath.Join(s.dir, ".planrun")))
		s.planrun("cluster apply", "Nothing to change.")
		s.planrun("cluster status", "lab-web-5", "Running", "lab is as declared")
	})

	s.step("expired certificates are renewed, the kubelets' and the saved kubeconfig's too", func() {
		s.expireKubelet("h1", "lab-control-plane-1", "h1")
		s.expireKubelet("h4", "lab-web-4", "h1")
		s.shortenCertificates("1s", "h1")
		s.must(os.Remove(s.kubeconfig()))
		s.exits(3, "cluster status", "its certificates expired on", "the API server does not answer")
		s.apply("renew  lab-control-plane-1 on h1  its certificates have expired", "renew  lab-web-4 on h4")
		s.wantNodes("", "lab-control-plane-1 lab-web-4 lab-web-5")
	})

	// Its pods need a scheduler, controllers and a kubelet that all have their new certificates.
	reconnect := s.wireGuard("lab-web-4", "h2")

	s.step("every host reboots, and the cluster and the VPN return without planrun", func() {
		s.reboot("h1", "h2", "h3", "h4")
		s.awaitHeartbeats()
		s.eventually("the VPN", func() bool { return reconnect() == nil })
		s.wantVXLANClosed("h4")
		s.on("h4", `sed -i /planrun/d /etc/hosts; timeout 30 sh -c 'until grep -q planrun /etc/hosts; do sleep 0.1; done'`)
		s.planrun("cluster status", "lab is as declared")
	})

	s.step("a pool is removed, but not with a protected volume unless told", func() {
		s.declare(lab.NewVersion, "")
		s.exits(1, "cluster apply", "protected claim wireguard/wireguard-data", "--destroy-volumes")
		s.wantNodes("", "lab-control-plane-1 lab-web-4 lab-web-5")
		s.planrun("cluster apply --destroy-volumes", "its pool is no longer declared")
		s.wantNodes("", "lab-control-plane-1")
	})
	s.addNodeOverHTTP("h2")
	s.step("destroy asks, and leaves bare hosts", func() {
		s.exits(1, "cluster destroy", "remove  lab-control-plane-1 on h1", "--yes")
		s.destroyKubeadm()
		s.planrun("cluster plan", "there is no cluster yet")
	})
}

// destroyKubeadm destroys the cluster, and wants no trace of it on any host.
func (s *site) destroyKubeadm() {
	s.planrun("cluster destroy --yes")
	for name := range s.hosts {
		s.on(name, `! pgrep '^(kube|etcd)' && ! ls /etc/kubernetes/*.conf && ! grep planrun /etc/hosts && ! iptables-save | grep PLANRUN && test ! -e /var/lib/planrun/machine.json`)
	}
}
