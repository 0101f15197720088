//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/test/lab"
)

// A site is a user's folder, and the hosts that they have.
type site struct {
	*lab.Lab
	t   *testing.T
	dir string
	// hosts are by their names in cluster.ncl.
	hosts map[string]*lab.Host
	// class is the lines of cluster.ncl that stay the same.
	class string
}

func newSite(t *testing.T, hosts int, class string) *site {
	s := &site{Lab: lab.New(t), t: t, dir: t.TempDir(), hosts: map[string]*lab.Host{}, class: class}
	s.write("ssh_config", fmt.Sprintf("IdentityFile %s\nIdentityAgent none\nUserKnownHostsFile %s\nGlobalKnownHostsFile /dev/null\nConnectTimeout 10\n",
		s.KeyFile, s.KnownHostsFile))
	for i := range hosts {
		name := fmt.Sprintf("h%d", i+1)
		host, err := s.Boot(t.Context(), name)
		s.must(err)
		s.hosts[name] = host
		// Node names must not depend on hostnames, which cloned images share.
		s.on(name, "hostname debian && echo 127.0.1.1 debian >>/etc/hosts")
		s.class += fmt.Sprintf("hosts.%s.address = %q,\n", name, host.Address)
	}
	return s
}

// useSecondInterface has the nodes talk over the network that does not hold the default route.
func (s *site) useSecondInterface() {
	for name, host := range s.hosts {
		s.class += fmt.Sprintf("hosts.%s.node_ip = %q,\n", name, host.PrivateAddress)
	}
}

// step runs one part of a story, and ends the story if it fails.
func (s *site) step(name string, run func()) {
	story := s.t
	passed := story.Run(name, func(t *testing.T) {
		s.t = t
		run()
	})
	if s.t = story; !passed {
		story.FailNow()
	}
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) write(name, content string) {
	s.t.Helper()
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
}

func (s *site) declare(version, fields string) {
	s.write("cluster.ncl", fmt.Sprintf("{\nname = \"lab\",\nversion = %q,\nssh.user = %q,\n%s\n%s\n}", version, lab.User, s.class, fields))
}

func (s *site) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if program == "planrun" {
		args = append([]string{"--ssh-config", "ssh_config"}, args...)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "HOME="+s.dir, "SSH_AUTH_SOCK=", "KUBECONFIG="+s.kubeconfig())
	return cmd
}

func (s *site) kubeconfig() string { return filepath.Join(s.dir, ".planrun/lab/kubeconfig") }

// exits runs planrun, and wants that exit status and each of the texts in its output.
func (s *site) exits(status int, line string, texts ...string) string {
	s.t.Helper()
	cmd := s.command(s.t.Context(), "planrun", strings.Fields(line)...)
	raw, _ := cmd.CombinedOutput()
	out := string(raw)
	if testing.Verbose() && os.Getenv("E2E_OUTPUT") != "" {
		s.t.Logf("planrun %s\n%s", line, out)
	}
	if got := cmd.ProcessState.ExitCode(); got != status {
		s.t.Fatalf("planrun %s exited with %d, want %d:\n%s", line, got, status, out)
	}
	for _, text := range texts {
		if !strings.Contains(out, text) {
			s.t.Fatalf("planrun %s did not say %q:\n%s", line, text, out)
		}
	}
	return out
}

func (s *site) planrun(line string, texts ...string) string {
	s.t.Helper()
	return s.exits(0, line, texts...)
}

// apply also makes sure that nothing is left for a second apply.
func (s *site) apply(texts ...string) string {
	s.t.Helper()
	out := s.planrun("cluster apply", texts...)
	s.planrun("cluster plan", "Nothing to change.")
	return out
}

// freezeApply starts an apply, and stops it dead once the host has the file. It returns a function that kills it.
func (s *site) freezeApply(host, file string) (kill func()) {
	s.t.Helper()
	cmd := s.command(s.t.Context(), "planrun", "cluster", "apply")
	out := &lockedBuffer{}
	cmd.Stdout, cmd.Stderr = out, out
	s.must(cmd.Start())
	_, err := s.hosts[host].Run(s.t.Context(), "timeout 240 sh -c 'until [ -e "+file+" ]; do sleep 0.05; done'")
	if err != nil {
		s.t.Fatalf("%v\napply said:\n%s", err, out)
	}
	s.must(cmd.Process.Signal(syscall.SIGSTOP))
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(4 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("timed out waiting for " + what)
		}
	}
}

func (s *site) kubectl(stdin string, args ...string) string {
	s.t.Helper()
	cmd := s.command(s.t.Context(), "kubectl", args...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("kubectl %s: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// get returns what a JSONPath selects.
func (s *site) get(line, path string) string {
	s.t.Helper()
	return s.kubectl("", append(strings.Fields("get "+line), "--output", "jsonpath="+path)...)
}

func (s *site) wantNodes(selector, want string) {
	s.t.Helper()
	if got := s.get("nodes --selector="+selector, "{.items[*].metadata.name}"); got != want {
		s.t.Fatalf("the Nodes %s are %q, want %q", selector, got, want)
	}
}

func (s *site) on(host, script string) string {
	s.t.Helper()
	out, err := s.hosts[host].Run(s.t.Context(), script)
	s.must(err)
	return out
}

func (s *site) status() (status cluster.Status) {
	s.t.Helper()
	out, _ := s.command(s.t.Context(), "planrun", "cluster", "status", "-o", "json").Output()
	s.must(json.Unmarshal(out, &status))
	return status
}

func (s *site) machine(name string) cluster.MachineStatus {
	s.t.Helper()
	for _, machine := range s.status().Machines {
		if machine.Name == name {
			return machine
		}
	}
	s.t.Fatalf("there is no machine %s in %+v", name, s.status())
	return cluster.MachineStatus{}
}
