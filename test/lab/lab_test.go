//go:build e2e

package lab

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// victimVariable makes the test binary a run that boots a host and waits to be killed.
const victimVariable = "PLANRUN_LAB_VICTIM"

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func boot(t *testing.T, l *Lab, name string) *Host {
	t.Helper()
	h, err := l.Boot(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestAHostIsABareMachineThatCannotChangeTheKernel(t *testing.T) {
	l := New(t)
	h, neighbour := boot(t, l, "one"), boot(t, l, "two")
	for _, c := range []struct{ script, want string }{
		{"hostname", "one"},
		{"cat /proc/1/comm", "systemd"},
		{"systemctl is-active containerd", "active"},
		{"ctr --namespace k8s.io images list --quiet; command -v kubelet || echo bare", "bare"},
		{"busybox ping -c 1 " + neighbour.Address + " >/dev/null && echo reached", "reached"},
		{"busybox ping -c 1 -I eth1 " + neighbour.PrivateAddress + " >/dev/null && echo reached", "reached"},
		{Files + "/" + OldVersion + "/bin/kubeadm version -o short", OldVersion},
		{Files + "/" + NewVersion + "/bin/kubeadm version -o short", NewVersion},
		{"test -w " + Files + " || echo read-only", "read-only"},
		{"test -w /proc/sys/vm/swappiness || echo read-only", "read-only"},
		{"sysctl --write net.ipv4.ip_forward=1", "net.ipv4.ip_forward = 1"},
		{"systemctl is-enabled systemd-modules-load || true", "masked"},
	} {
		if got, err := h.Run(t.Context(), c.script); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.script, got, err, c.want)
		}
	}
	want := []string{"lo", bridge, privateBridge, h.link(), h.privateLink(), neighbour.link(), neighbour.privateLink()}
	if got := links(t); !slices.Equal(got, want) {
		t.Errorf("the lab's network has the links %q; want only %q", got, want)
	}
}

func TestARebootKeepsTheDiskButForTheHostsFile(t *testing.T) {
	h := boot(t, New(t), "one")
	_, err := h.Run(t.Context(), `for file in /etc/note /var/note /run/note /etc/hosts; do echo '# noted' >>$file; done
		echo net.ipv4.ip_default_ttl=77 >/etc/sysctl.d/note.conf`)
	must(t, err)
	must(t, h.Reboot(t.Context()))
	got, err := h.Run(t.Context(), "grep -ls noted /etc/note /var/note /run/note /etc/hosts; sysctl -n net.ipv4.ip_default_ttl")
	if want := "/etc/note\n/var/note\n77"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestTheUserLogsInWithTheLabsFilesOrAnAuthorizedKey(t *testing.T) {
	l := New(t)
	h := boot(t, l, "one")
	known, err := knownhosts.New(l.KnownHostsFile)
	must(t, err)
	private, err := os.ReadFile(l.KeyFile)
	must(t, err)
	labs, err := ssh.ParsePrivateKey(private)
	must(t, err)
	added, err := newKey()
	must(t, err)
	must(t, h.Authorize(t.Context(), string(ssh.MarshalAuthorizedKey(added.PublicKey()))))

	for _, signer := range []ssh.Signer{labs, added} {
		config := &ssh.ClientConfig{User: User, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: known}
		client, err := ssh.Dial("tcp", h.Address+":22", config)
		must(t, err)
		session, err := client.NewSession()
		must(t, err)
		got, err := session.CombinedOutput("whoami; sudo -n whoami")
		if want := User + "\nroot\n"; err != nil || string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
		client.Close()
	}
}

func TestADestroyedHostLeavesNothingAndFreesItsName(t *testing.T) {
	l := New(t)
	mounts, err := os.ReadFile("/proc/self/mounts")
	must(t, err)
	h := boot(t, l, "one")
	if _, err := l.Boot(t.Context(), "one"); err == nil {
		t.Error("two hosts have one name")
	}
	must(t, h.ImportImages(t.Context(), BusyboxImage))
	// A paused container is the hardest thing to kill.
	_, err = h.Run(t.Context(), "ctr -n k8s.io run --detach "+BusyboxImage+" c sleep 1000 && ctr -n k8s.io task pause c")
	must(t, err)

	must(t, h.Destroy())
	assertGone(t, h.cgroups...)
	if left, _ := filepath.Glob("/proc/[0-9]*"); !slices.Equal(left, []string{"/proc/1"}) {
		t.Errorf("processes are left: %q", left)
	}
	if after, _ := os.ReadFile("/proc/self/mounts"); string(after) != string(mounts) {
		t.Errorf("the mounts changed to:\n%s", after)
	}
	if got := links(t); slices.Contains(got, h.link()) {
		t.Errorf("the host's link is left: %q", got)
	}
	if again := boot(t, l, "one"); again.Address == h.Address {
		t.Errorf("%s was given out twice", h.Address)
	}
}

func TestTheNextRunCleansUpAfterAKilledOne(t *testing.T) {
	if os.Getenv(victimVariable) != "" {
		boot(t, New(t), "victim")
		fmt.Println(os.Getenv(runVariable))
		time.Sleep(time.Minute)
		return
	}
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	victim.Env = append(os.Environ(), victimVariable+"=1")
	stdout, err := victim.StdoutPipe()
	must(t, err)
	must(t, victim.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	killed := run{strings.TrimSpace(line)}
	groups, err := killed.cgroups()
	must(t, err)

	must(t, victim.Process.Kill())
	if err := victim.Wait(); err == nil {
		t.Fatal("the run ended before it was killed")
	}
	if out, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^$").CombinedOutput(); err != nil {
		t.Fatalf("the next run: %v\n%s", err, out)
	}
	// A cgroup can be removed only once it has no processes.
	assertGone(t, append(groups, killed.dir)...)
	if _, err := os.Stat(os.Getenv(runVariable)); err != nil {
		t.Errorf("a run that is alive was swept too: %v", err)
	}
	// The killed run's tests were orphaned, which made them this process's child.
	_, err = syscall.Wait4(-1, nil, 0, nil)
	must(t, err)
}

func links(t *testing.T) (names []string) {
	t.Helper()
	interfaces, err := net.Interfaces()
	must(t, err)
	for _, i := range interfaces {
		names = append(names, i.Name)
	}
	return names
}

func assertGone(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is left", path)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
