//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/test/lab"
)

// rebuild leaves a host as a new install of its system would.
const rebuild = `systemctl disable --now kubelet planrun-network planrun-hosts.path
rm /etc/kubernetes/admin.conf; kubeadm reset --force --skip-phases remove-etcd-member
ip link delete planrun.vx
rm -rf /var/lib/planrun /var/lib/etcd /etc/kubernetes /etc/cni/net.d/* /usr/local/bin/kube* /etc/systemd/system/kubelet.service /etc/systemd/system/planrun-*
systemctl daemon-reload`

// killRestore starts a restore, and kills it once the script succeeds on the host.
func (s *site) killRestore(file, host, script string) {
	s.t.Helper()
	cmd := s.command(s.t.Context(), "planrun", "cluster", "restore", file, "--yes")
	out := &lockedBuffer{}
	cmd.Stdout, cmd.Stderr = out, out
	s.must(cmd.Start())
	_, err := s.hosts[host].Run(s.t.Context(), "timeout 150 sh -c 'until "+script+"; do sleep 0.05; done'")
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if err != nil {
		s.t.Fatalf("%v\nrestore said:\n%s", err, out)
	}
}

func TestTheControlPlaneIsRestoredAndAnOldVPNClientConnects(t *testing.T) {
	slow(t)
	s := newSite(t, 4, kubeadm+`class.workers.default.machine.hosts = ["h2"], pools.web.replicas = 1,`+"\n")
	const worker, client = "h2", "h4"
	s.must(s.hosts[worker].ImportImages(t.Context(), lab.BusyboxImage, lab.WireGuardImage))
	key, err := age.GenerateX25519Identity()
	s.must(err)
	s.class += fmt.Sprintf("backup.recipients = [%q],\n", key.Recipient())
	t.Setenv("PLANRUN_AGE_KEY", key.String())

	secret := func(name, key string) string {
		value, err := base64.StdEncoding.DecodeString(s.get("--namespace wireguard secret "+name, "{.data."+key+"}"))
		s.must(err)
		return string(value)
	}
	var peer lab.Peer
	var publicKey string
	// A new pod must take its key from the restored Secret, through the restored scheduler.
	connect := func() {
		s.t.Helper()
		s.planrun("restart wireguard --set image=" + lab.WireGuardImage)
		s.must(s.hosts[client].PingThrough(s.t.Context(), peer, publicKey))
	}

	s.step("a cluster with a VPN and its client is backed up", func() {
		s.declare(lab.NewVersion, "")
		s.apply()
		s.addVolumes("lab-web-2", 1)
		s.planrun("init wireguard --set image=" + lab.WireGuardImage)
		publicKey = secret("wireguard-keypair", "publickey")
		ui := s.get("--namespace wireguard service wireguard-ui", "{.spec.clusterIP}:{.spec.ports[0].port}")
		peer, err = s.hosts[worker].AddPeer(s.t.Context(), ui, "admin", secret("wireguard-credentials", "password"))
		s.must(err)
		s.must(s.hosts[client].PingThrough(s.t.Context(), peer, publicKey))
		s.planrun("cluster backup --to lab.backup", "lab.backup")
		s.on("h1", "test ! -e /var/lib/planrun/backup")
		s.kubectl("", "create", "configmap", "newer")
	})
	s.step("its server is wiped and the state is lost, and a restore that is killed carries on", func() {
		s.on("h1", rebuild)
		s.must(os.RemoveAll(filepath.Join(s.dir, ".planrun")))
		s.exits(1, "cluster restore lab.backup", "Lost: every change", "Lost: lab-control-plane-1 on h1 is gone", "--yes")
		s.on("h1", "test ! -e /var/lib/planrun")
		s.killRestore("lab.backup", "h1", "[ -e /etc/kubernetes/manifests/etcd.yaml ]")
		s.exits(1, "cluster apply", "a restore was begun")
		s.planrun("cluster restore lab.backup --yes", "reconnect  lab-web-2", "every Node of lab is Ready")
		s.planrun("cluster plan", "Nothing to change.")
		s.wantNodes("", "lab-control-plane-1 lab-web-2")
		if names := s.get("configmaps", "{.items[*].metadata.name}"); strings.Contains(names, "newer") {
			s.t.Errorf("the ConfigMaps are %s", names)
		}
		connect()
	})
	s.step("it is restored on another host, at another address", func() {
		s.on("h1", rebuild)
		s.declare(lab.NewVersion, `class.control_plane.machine.hosts = ["h3"],`)
		s.planrun("cluster restore lab.backup --yes")
		s.wantNodes("", "lab-control-plane-3 lab-web-2")
		connect()
	})
}

func TestTheControlPlaneOfThreeIsRestoredAfterLosingItsQuorum(t *testing.T) {
	slow(t)
	s := newSite(t, 3, kubeadm)
	s.declare(lab.NewVersion, "control_plane.replicas = 3,")
	s.apply()
	s.kubectl("", "create", "secret", "generic", "older")
	s.planrun("cluster backup --to lab.backup")
	s.kubectl("", "delete", "secret", "older")
	s.on("h1", rebuild)
	s.on("h3", "systemctl stop kubelet; "+killPods)

	s.planrun("cluster restore lab.backup --yes")
	s.planrun("cluster plan", "Nothing to change.")
	s.wantMembers("h3", "lab-control-plane-1", "lab-control-plane-2", "lab-control-plane-3")
	s.kubectl("", "get", "secret", "older")
}

func TestTheControlPlaneIsRestoredToBeforeAnUpgrade(t *testing.T) {
	slow(t)
	s := newSite(t, 2, kubeadm+`pools.web.replicas = 1,`+"\n")
	s.declare(lab.OldVersion, "")
	s.apply()
	s.kubectl("", "create", "secret", "generic", "older")

	var file string
	s.step("an upgrade takes a backup first", func() {
		s.declare(lab.NewVersion, "")
		s.apply("a server is about to be upgraded")
		files, err := filepath.Glob(filepath.Join(s.dir, ".planrun/lab.backups/*"))
		if err != nil || len(files) != 1 {
			s.t.Fatalf("the backups are %q: %v", files, err)
		}
		file = files[0]
		s.kubectl("", "delete", "secret", "older")
	})
	s.step("the running cluster goes back to it", func() {
		s.exits(2, "cluster restore "+file, "is a backup of version "+lab.OldVersion)
		s.declare(lab.OldVersion, `values.service_cidr = "10.97.0.0/16",`)
		s.exits(1, "cluster restore --yes "+file, "fixed when a cluster is founded")
		s.wantMembers("h1", "lab-control-plane-1")

		seen := s.kubectl("", "create", "secret", "generic", "newer", "--output", "jsonpath={.metadata.resourceVersion}")
		s.declare(lab.OldVersion, "")
		s.planrun("cluster restore --yes "+file, "so that the restore can be undone")
		s.planrun("cluster plan", "Nothing to change.")
		s.kubectl("", "get", "secret", "older")
		if kubelets := s.get("nodes", "{.items[*].status.nodeInfo.kubeletVersion}"); kubelets+" " != strings.Repeat(lab.OldVersion+" ", 2) {
			s.t.Errorf("the kubelets run %q", kubelets)
		}
		if answer := s.kubectl("", "get", "--raw", "/api/v1/secrets?watch=1&timeoutSeconds=5&resourceVersion="+seen); !strings.Contains(answer, `"code":410`) {
			s.t.Errorf("a watcher from before the restore is not told to list again: %s", answer)
		}
		s.on("h1", "ls /var/lib/planrun/replaced/etcd-*.db")
	})
}

// The k3s here is the stand-in of testdata/k3s, so this checks the scripts and their order, and not k3s.
func TestTheControlPlaneOfK3sIsRestoredAgainstAStandIn(t *testing.T) {
	slow(t)
	s := newSite(t, 4, `class.distribution = "k3s", class.workers.default.machine.hosts = ["h4"], pools.web.replicas = 1, network_check = false,`+"\n")
	backend := startK3sBackend(s)
	fields := fmt.Sprintf("control_plane.replicas = 3, values.install_url = %q,", backend.url+"/files/install.sh")
	s.declare(newK3s, fields)
	s.apply()
	s.planrun("cluster backup --to lab.backup")
	const data = "/var/lib/rancher/k3s"
	token := s.on("h1", "cat "+data+"/server/token")
	s.on("h1", "k3s-uninstall.sh; rm -rf /var/lib/planrun /etc/rancher")
	s.on("h2", "mkdir -p "+data+"/storage && touch "+data+"/storage/volume")

	s.declare(newK3s, fields+`values.server_config.cluster-cidr = "10.9.0.0/16", backup.automatic = false,`)
	s.must(backend.client.Delete(t.Context(), kube.Nodes.Ref("", "lab-control-plane-1"), metav1.DeleteOptions{}))
	s.exits(1, "cluster restore lab.backup --yes", "server_config changes cluster-cidr")
	s.declare(newK3s, fields)
	if out := s.planrun("cluster restore lab.backup --yes"); strings.Contains(out, token) || s.on("h1", "cat "+data+"/server/token") != token {
		t.Error("the token was shown, or the rebuilt server has another")
	}
	s.planrun("cluster plan", "Nothing to change.")
	backend.wantMembers("lab-control-plane-1", "lab-control-plane-2", "lab-control-plane-3")
	s.on("h2", "test -e "+data+"/storage/volume && systemctl is-enabled k3s")
}
