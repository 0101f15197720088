//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/test/lab"
)

const releasedCommit = "326840ceece35125ccd40915e2f81fc640589a57"

// useReleased gives the site the release's copy of a distribution, and returns a function that goes back to the built-in one.
func (s *site) useReleased(distribution string) (upgrade func()) {
	s.t.Helper()
	extract := exec.Command("sh", "-c", `git -C ../.. archive --prefix=released/$1/ $0:taskservs/$1 | tar -x -C "$2"`, releasedCommit, distribution, s.dir)
	if out, err := extract.CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s", err, out)
	}
	current := s.class
	s.class = strings.Replace(current, fmt.Sprintf("%q", distribution), `"./released/`+distribution+`"`, 1)
	return func() { s.class = current }
}

func (s *site) awaitNotReady(node string) {
	s.t.Helper()
	s.kubectl("", "wait", "--for=condition=Ready=Unknown", "--timeout=3m", "node/"+node)
}

func TestAClusterOfTheReleasedKubeadmIsMendedInPlace(t *testing.T) {
	slow(t)
	s := newSite(t, 3, kubeadm+"pools.web.replicas = 1,\n")
	upgrade := s.useReleased("kubeadm")
	s.declare(lab.NewVersion, "")
	s.apply("has no `network-check` operation")
	nodes := s.get("nodes", "{.items[*].metadata.uid}")
	wantSameNodes := func() {
		s.t.Helper()
		if now := s.get("nodes", "{.items[*].metadata.uid}"); now != nodes {
			s.t.Fatalf("the Nodes went from %s to %s", nodes, now)
		}
	}

	s.step("a worker is lost at a reboot, and the release gives up on it", func() {
		s.reboot("h2")
		s.awaitNotReady("lab-web-2")
		// Today's apply would mend it even with those files, so this records what the release's did.
		const file, running = ".planrun/lab/state.json", `"phase": "Running"`
		state, err := os.ReadFile(filepath.Join(s.dir, file))
		s.must(err)
		worker := strings.LastIndex(string(state), running)
		s.write(file, string(state[:worker])+`"phase": "Failed"`+string(state[worker+len(running):]))
		s.exits(3, "cluster status", "Failed")
	})
	s.step("it is repaired and updated, and then outlasts a reboot", func() {
		upgrade()
		s.declare(lab.NewVersion, "")
		s.apply("repair  lab-web-2", "the distribution's values or files changed")
		wantSameNodes()
		s.reboot("h1", "h2")
		s.awaitHeartbeats()
	})
	s.step("a worker that has lost its kubelet gets it back", func() {
		s.on("h2", "rm /usr/local/bin/kubelet /etc/systemd/system/kubelet.service; systemctl stop kubelet")
		s.awaitNotReady("lab-web-2")
		s.apply("restart did not help, so update is tried")
		wantSameNodes()
	})
	s.step("destroy leaves bare hosts", s.destroyKubeadm)
}

func TestAClusterOfTheReleasedK3sGivesUpTheServersToken(t *testing.T) {
	slow(t)
	s := newSite(t, 2, `class.distribution = "k3s", pools.web.replicas = 1,`+"\n")
	s.useSecondInterface()
	backend := startK3sBackend(s)
	values := fmt.Sprintf(`values = { install_url = %q, server_config.cluster-cidr = ["10.50.0.0/16"] },`, backend.url+"/files/install.sh")
	upgrade := s.useReleased("k3s")
	s.declare(newK3s, values)
	s.apply()
	s.on("h2", "grep -F ::server: /etc/rancher/k3s/token")

	upgrade()
	s.declare(newK3s, values)
	s.apply()
	s.wantNodes("!kubernetes.io/hostname", "lab-control-plane-1 lab-web-2")
	s.on("h2", "! grep -rF ::server: /etc/rancher")
	s.wantFlannelOn("h2", "lab-web-2", "h1")
}
