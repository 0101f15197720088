package cluster_test

import (
	"os"
	"strings"
	"testing"
)

func TestBadDeclarationsAreRefusedOffline(t *testing.T) {
	const k3s = `name = "c", class.distribution = "k3s", version = "v1.34.1+k3s1", hosts.a.address = "a.invalid", hosts.b.address = "b.invalid", `
	const kubeadm = `name = "c", class.distribution = "kubeadm", version = "v1.34.1", hosts.a.address = "a.invalid", `
	const cloud = `name = "c", class.distribution = "kubeadm", version = "v1.34.1", class.infrastructure.provider = 'tumblebug, `
	const placed = cloud + `class.control_plane.machine = { spec = "s", image = "i" }, class.infrastructure = { url = "http://a.invalid", namespace = "n" }, `
	const program = `name = "c", class.distribution = "kubeadm", version = "v1.34.1", class.infrastructure.provider = 'program, `
	for fields, want := range map[string]string{
		program: "needs a command",
		program + `class.infrastructure.command = ["no-such-provider"]`:                        `one beside this file is "./no-such-provider"`,
		program + `class.infrastructure.command = ["./cluster.ncl"]`:                           "run chmod +x",
		program + `class.infrastructure = { command = ["true"], admin_cidr = "192.0.2.0/24" }`: "the firewall is yours",
		k3s + `class.infrastructure.command = ["true"]`:                                        "command and params are only for",
		k3s + `class.control_plane.machine.params.zone = "a"`:                                  "machine.params is only for",
		placed + `class.infrastructure.connection = "aws"`:                                     "PROVIDER-REGION",
		placed + `class.infrastructure = { connection = "aws-x", cidr = "10.0.0.0/32" }`:       "/28 or larger",

		k3s + `control_plane.replicas = 2`:                                            "odd number",
		k3s + `pools.web.replica = 1`:                                                 "extra field `replica`",
		k3s + `pools.web.replicas = 2`:                                                "want 3 machines, and `hosts` has 2",
		k3s + `pools.control-plane.replicas = 1`:                                      "cannot be named",
		k3s + `pools.Web.replicas = 1`:                                                "lower-case letters",
		k3s + `pools.web = { replicas = 1, max_surge = "1.5" }`:                       "a percentage",
		k3s + `pools.web = { replicas = 1, taints = ["gpu"] }`:                        "KEY[=VALUE]:EFFECT",
		k3s + `pools.web = { replicas = 1, labels.a = "b c" }`:                        `label "a"`,
		k3s + `pools.web = { replicas = 1, template = "big" }`:                        `no worker template "big"`,
		k3s + `class.control_plane.machine.hosts = ["z"]`:                             `no host "z"`,
		k3s + `hosts.c.address = "a.invalid"`:                                         "hosts a and c have one address",
		k3s + `hosts.c.address = "-oProxyCommand=x"`:                                  "DNS name or an IP address",
		k3s + `endpoint = "api.invalid:6443"`:                                         "with no port",
		k3s + `control_plane.taints = ["a=1:NoSchedule", "a=2:NoSchedule"]`:           "the same key and effect",
		k3s + `hosts.a.host_key = "AAAA"`:                                             "host a: its host_key is not a public key",
		k3s + `ssh.jump = "a,b c"`:                                                    `ssh: jump: "b c" is not a host`,
		k3s + `hosts.b.jump = "a:port"`:                                               "host b: jump",
		kubeadm + `hosts.a.node_ip = "2001:db8::1"`:                                   "IPv4 only",
		kubeadm + `endpoint = "2001:db8::1"`:                                          "no IPv6 `endpoint`",
		k3s + `values.tls_sans = []`:                                                  `cluster.ncl: values: k3s has no value "tls_sans"`,
		k3s + `values = { domain = "x.invalid", dashboard.users = [] }`:               "at least one login",
		k3s + `values.dashboard.users = ["admin:$2y$05$x"]`:                           "needs a `domain`",
		k3s + `values.air_gap = { binary = "k", images = "i", install_script = "s" }`: "no such file",
		strings.Replace(k3s, "+k3s1", "", 1):                                          "expected a k3s release",
		strings.Replace(k3s, `"k3s"`, `"k3"`, 1):                                      `no taskserv "k3"`,
		strings.Replace(k3s, `"k3s"`, `"kubeadm"`, 1):                                 "a release of Kubernetes itself",
		cloud + `class.infrastructure.cidr = "10.0.0.256/20"`:                         "an IPv4 network",
		cloud + `class.infrastructure.public_ports = ["443"]`:                         "a port such as",
		cloud: "needs machine.spec and machine.image",
		cloud + `class.control_plane.machine = { spec = "s", image = "i" }`: "needs url, namespace and connection",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := &fixture{t: t, dir: t.TempDir()}
			f.declare(fields)
			_, err := f.tryOpen()
			f.wantError(err, want)
			if entries, _ := os.ReadDir(f.dir); len(entries) != 1 {
				t.Errorf("the folder now has %v", entries)
			}
		})
	}
}

func TestAClassInAFileOfItsOwnSavedOnWindows(t *testing.T) {
	f := newFixture(t, 4)
	windows := func(text string) []byte { return []byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")) }
	f.must(os.WriteFile(f.dir+"/class.ncl", windows("{\nworkers.big.machine.hosts = [\"h1\", \"h2\"],\n}\n"), 0o600))
	f.must(os.WriteFile(f.file(), windows("let c = import \"schemas/lib/cluster.ncl\" in\n{\n"+f.common+
		"class = import \"class.ncl\",\npools.db = { template = \"big\", replicas = 1, max_surge = \"25%\" },\n} | c.Cluster"), 0o600))
	plan, err := f.open().Plan(t.Context())
	f.must(err)
	if text := plan.String(); !strings.Contains(text, "control-plane-1 on h3") || !strings.Contains(text, "db-2 on h1") {
		t.Errorf("got the plan\n%s", text)
	}
}
