//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/planrun/planrun/test/lab"
)

const oldK3s, newK3s = "v1.33.4+k3s1", "v1.34.1+k3s1"

// define gives the cluster one of k3s's kinds.
func (s *site) define(kind, group string) {
	s.t.Helper()
	plural := strings.ToLower(kind) + "s"
	s.kubectl(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.%[3]s}
spec:
  group: %[3]s
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, kind, plural, group), "apply", "--filename", "-")
	s.kubectl("", "wait", "--for=condition=Established", "crd/"+plural+"."+group)
}

// wantFlannelOn wants the Node's flannel on its host's second interface, open to a peer and to no stranger.
func (s *site) wantFlannelOn(host, node, peer string) {
	s.t.Helper()
	if got, want := s.get("node "+node, `{.metadata.annotations.flannel\.alpha\.coreos\.com/public-ip}`), s.hosts[host].PrivateAddress; got != want {
		s.t.Errorf("flannel sends from %s, want %s", got, want)
	}
	s.on(host, "timeout 60 sh -c 'until iptables --check PLANRUN-VXLAN --source "+s.hosts[peer].PrivateAddress+" --jump RETURN; do sleep 0.2; done'")
	s.wantVXLANClosed(host)
}

// The k3s here is the stand-in of testdata/k3s. SSH, sudo, systemd and the API server are real.
func TestK3sAgainstAStandIn(t *testing.T) {
	s := newSite(t, 4, `class.distribution = "k3s", class.workers.default.machine.hosts = ["h4"], pools.web.replicas = 1,`+"\n")
	s.useSecondInterface()
	backend := startK3sBackend(s)
	online := fmt.Sprintf("values.install_url = %q,\n", backend.url+"/files/install.sh")
	airGap := func(version string) string {
		return fmt.Sprintf(`values.air_gap = { binary = "files/%s", images = "files/images.tar.zst", install_script = "files/install.sh" },`, version)
	}
	started := func(hosts ...string) (ids []string) {
		for _, host := range hosts {
			ids = append(ids, s.on(host, "systemctl show --value --property InvocationID k3s k3s-agent"))
		}
		return ids
	}
	const three = "control_plane.replicas = 3,\n"

	// https://github.com/k3s-io/k3s-ansible/issues/342
	s.step("a host with the other role's unit is refused before any host changes", func() {
		s.on("h4", "touch /etc/systemd/system/k3s.service")
		s.declare(oldK3s, airGap(oldK3s))
		s.exits(1, "cluster apply", "host h4", "k3s.service")
		s.on("h4", "rm /etc/systemd/system/k3s.service")
		s.on("h1", "test ! -e /usr/local/bin/k3s")
	})
	// https://github.com/k3s-io/k3s/issues/6879
	s.step("an agent that cannot reach its server says so", func() {
		s.on("h4", "iptables --append OUTPUT --protocol tcp --dport 6443 --jump REJECT")
		s.exits(1, "cluster apply", "cannot reach the server at https://"+s.hosts["h1"].PrivateAddress)
		s.on("h4", "iptables --flush OUTPUT")
		s.exits(3, "cluster status", "Failed")
	})
	s.step("an agent that never starts meets a deadline, and shows its journal", func() {
		s.on("h1", "cd /var/lib/rancher/k3s/server && rm agent-token && echo wrong >agent-token")
		s.declare(oldK3s, airGap(oldK3s)+"class.workers.default.bootstrap.start_timeout = 3,")
		s.exits(1, "cluster apply", "timed out after 3s", "server is not ready")
		s.on("h1", "cd /var/lib/rancher/k3s/server && ln -sf token agent-token")
	})
	// https://github.com/k3s-io/k3s/issues/4335
	// https://github.com/k3s-io/k3s-ansible/pull/356
	s.step("servers join one at a time from local files, and the token stays private", func() {
		s.declare(oldK3s, airGap(oldK3s)+three)
		out := s.apply()
		s.wantNodes("!kubernetes.io/hostname", "lab-control-plane-1 lab-control-plane-4 lab-control-plane-5 lab-web-6")
		backend.wantMembers("lab-control-plane-1", "lab-control-plane-4", "lab-control-plane-5")
		token := s.on("h1", "cat /var/lib/rancher/k3s/server/token")
		state, err := os.ReadFile(s.dir + "/.planrun/lab/state.json")
		s.must(err)
		seen := out + string(state) + s.get("nodes", "{.items}") + s.on("h4", "journalctl --no-pager; ps axww")
		if lesser := s.on("h4", "cat /etc/rancher/k3s/token"); strings.Contains(lesser, token) || strings.Contains(seen, strings.TrimSpace(lesser)) {
			s.t.Error("the agent has the server's token, or its own was shown")
		}
		holders := s.on("h4", "grep -rlF K10standin /etc /var/lib/planrun | xargs stat -c '%a %n'; ls /etc/systemd/system/k3s*.service /var/lib/rancher/k3s/agent/images")
		if want := "600 /etc/rancher/k3s/token\n/etc/systemd/system/k3s-agent.service\n\n/var/lib/rancher/k3s/agent/images:\nimages.tar.zst"; holders != want || strings.Contains(seen, token) {
			s.t.Errorf("the token was shown, or the agent has\n%s", holders)
		}
	})
	s.step("flannel uses the node's interface, and takes packets from nodes alone", func() {
		s.wantFlannelOn("h4", "lab-web-6", "h3")
	})
	s.step("what is fixed at founding is refused before a server changes", func() {
		before := started("h1")
		s.declare(oldK3s, airGap(oldK3s)+three+`values.server_config = { cluster-cidr = ["10.50.0.0/16"], service-cidr = "10.43.0.0/16", token = "another" },`)
		s.exits(1, "cluster apply", "server_config changes cluster-cidr, token, which k3s cannot take")
		s.declare(oldK3s, airGap(oldK3s)+three)
		if s.apply(); fmt.Sprint(started("h1")) != fmt.Sprint(before) {
			s.t.Error("the server was restarted")
		}
	})
	s.step("a change restarts only the machines that it concerns", func() {
		before := started("h1", "h2", "h3", "h4")
		s.planrun("cluster apply", "Nothing to change.")
		s.declare(oldK3s, airGap(oldK3s)+three+`values.agent_config.snapshotter = "native",`)
		s.apply()
		if after := started("h1", "h2", "h3", "h4"); fmt.Sprint(after[:3]) != fmt.Sprint(before[:3]) || after[3] == before[3] {
			s.t.Errorf("the units went from %q to %q", before, after)
		}
		s.write("files/images.tar.zst", "newer images")
		s.apply()
		s.on("h4", "grep newer /var/lib/rancher/k3s/agent/images/images.tar.zst")
	})
	s.step("a server and an agent are restarted for new certificates", func() {
		s.on("h2", "touch /run/short-lived; systemctl restart k3s")
		s.on("h4", "touch /run/short-lived; systemctl restart k3s-agent")
		s.apply("1.  renew  lab-control-plane-4 on h2", "2.  renew  lab-web-6 on h4")
	})
	// https://github.com/k3s-io/k3s-ansible/pull/482
	s.step("a bad value stops at the first server", func() {
		before := started("h2", "h3")
		s.declare(oldK3s, airGap(oldK3s)+three+`values.server_config.snapshotter = "bogus",`)
		s.exits(1, "cluster apply", `snapshotter "bogus" cannot be enabled`)
		if after := started("h2", "h3"); fmt.Sprint(after) != fmt.Sprint(before) {
			s.t.Errorf("the other servers went from %q to %q", before, after)
		}
		s.declare(oldK3s, airGap(oldK3s)+three)
		s.apply("its update was begun")
	})
	// https://github.com/k3s-io/k3s-ansible/pull/544
	s.step("an upgrade restarts each machine into the new version", func() {
		s.declare(newK3s, airGap(oldK3s)+three)
		s.exits(1, "cluster apply", "air_gap.binary is not k3s "+newK3s)
		s.declare(newK3s, online+three)
		s.apply()
		if got := s.get("nodes --selector=!kubernetes.io/hostname", "{.items[*].status.nodeInfo.kubeletVersion}"); got != strings.TrimSpace(strings.Repeat(newK3s+" ", 4)) {
			s.t.Errorf("the Nodes run %s", got)
		}
		s.on("h4", "systemctl is-enabled k3s-agent") // the installer disables it
	})
	s.step("an add-on comes, goes and comes again with its value", func() {
		s.define("HelmChart", "helm.cattle.io")
		s.define("Addon", "k3s.cattle.io")
		charts := func() string { return s.get("helmcharts --all-namespaces", "{.items[*].spec.chart}") }
		for range 2 {
			s.declare(newK3s, online+three+`values.argocd.enabled = true,`)
			s.apply()
			s.eventually("Argo CD's chart", func() bool { return charts() == "argo-cd" })
			s.declare(newK3s, online+three)
			if s.apply(); charts() != "" {
				s.t.Error("the chart is still there")
			}
		}
	})
	const last = `class.control_plane.machine.hosts = ["h3"],`
	// https://github.com/k3s-io/k3s/issues/3513
	// https://github.com/k0sproject/k0sctl/issues/850
	s.step("retired servers leave etcd, and the agent learns of the one that stays", func() {
		s.declare(newK3s, online+last)
		s.apply()
		backend.wantMembers("lab-control-plane-5")
		s.on("h4", "grep -Fx 'server: https://"+s.hosts["h3"].PrivateAddress+":6443' /etc/rancher/k3s/config.yaml.d/*")
		s.on("h1", "test ! -e /etc/rancher/node && test ! -e /var/lib/rancher/k3s")
	})
	s.step("a server that joined etcd but never had a Node leaves etcd too", func() {
		s.on("h1", "touch /run/no-node")
		s.declare(newK3s, online+three)
		s.exits(1, "cluster apply", "goes no further")
		backend.wantMembers("lab-control-plane-5", "lab-control-plane-7")
		s.declare(newK3s, online+last)
		s.apply()
		backend.wantMembers("lab-control-plane-5")
	})
	// https://github.com/k3s-io/k3s/issues/9257
	s.step("the kubeconfig for an endpoint is tried, and the certificate covers it", func() {
		s.declare(newK3s, online+last+fmt.Sprintf("endpoint = %q,", lab.Gateway))
		s.exits(1, "cluster apply", "a kubeconfig for "+lab.Gateway+" does not work")
		backend.balance(s.hosts["h3"].Address)
		s.apply()
		s.planrun("cluster kubeconfig", "server: https://"+lab.Gateway+":6443", "current-context: lab")
	})
	s.step("a tunnel reaches an API server that only SSH reaches", func() {
		s.on("h3", "iptables --append INPUT --source "+lab.Gateway+" --protocol tcp --dport 6443 --jump REJECT")
		s.declare(newK3s, online+last+"tunnel = true,")
		s.apply()
		s.planrun("cluster kubeconfig -- kubectl get nodes", "lab-web-6")
	})
	s.step("destroy uninstalls", func() {
		s.planrun("cluster destroy --yes")
		for host := range s.hosts {
			s.on(host, "test ! -e /usr/local/bin/k3s && test ! -e /etc/rancher/node && ! pgrep k3s && ! iptables-save | grep PLANRUN")
		}
	})
}
