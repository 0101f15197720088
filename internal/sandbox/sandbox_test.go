package sandbox_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

const holderVariable = "SANDBOX_TEST_HOLDER"

func TestMain(m *testing.M) {
	if os.Getenv(holderVariable) != "" {
		// A process that holds a sandbox and never stops it.
		_, err := sandbox.Start(context.Background(), sandbox.Options{})
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	os.Exit(sandboxtest.Main(m))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ownTempDir gives the test's sandboxes a folder of their own.
func ownTempDir(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	return dir
}

// traces returns the files in dir, and the live processes whose arguments or
// environment name a sandbox in it.
func traces(t *testing.T, dir string) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	flags := "axeww"
	if runtime.GOOS == "darwin" {
		flags = "-axEww"
	}
	out, err := exec.Command("ps", flags, "-o", "command").Output()
	must(t, err)
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, filepath.Join(dir, "planrun-sandbox-")) {
			found = append(found, strings.Fields(line)[0])
		}
	}
	return found
}

func TestASandboxOutlivesItsStartAndLeavesNothingAfterStop(t *testing.T) {
	dir := ownTempDir(t)
	ctx, cancel := context.WithCancel(t.Context())
	s, err := sandbox.Start(ctx, sandbox.Options{})
	cancel()
	must(t, err)
	defer s.Stop() //nolint:errcheck // checked below

	if info, err := os.Stat(s.Kubeconfig); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("kubeconfig: %v, %v", info, err)
	}
	out, err := exec.Command("kubectl", "--kubeconfig", s.Kubeconfig, "--cache-dir", t.TempDir(), "get", "nodes").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "sandbox   Ready") {
		t.Errorf("kubectl get nodes: %v\n%s", err, out)
	}
	if found := traces(t, dir); len(found) != 5 {
		t.Errorf("want a folder, three servers and a watchdog, found %v", found)
	}
	must(t, s.Stop())
	if found := traces(t, dir); len(found) > 0 {
		t.Errorf("left behind: %v", found)
	}
}

func TestKillingTheOwnerLeavesNothing(t *testing.T) {
	dir := ownTempDir(t)
	holder := exec.CommandContext(t.Context(), os.Args[0])
	holder.Env = append(os.Environ(), holderVariable+"=1")
	_, err := holder.StdinPipe()
	must(t, err)
	out, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
		t.Errorf("the holder's start gave %q", line)
	}
	must(t, holder.Process.Kill())
	_ = holder.Wait() // reports the kill

	for deadline := time.Now().Add(30 * time.Second); len(traces(t, dir)) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("left behind: %v", traces(t, dir))
		}
	}
}

func TestACancelledStartLeavesNothing(t *testing.T) {
	dir := ownTempDir(t)
	ctx, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
	defer cancel()
	if _, err := sandbox.Start(ctx, sandbox.Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v", err)
	}
	if found := traces(t, dir); len(found) > 0 {
		t.Errorf("left behind: %v", found)
	}
}

func TestAServerThatDiesIsReportedWithItsLog(t *testing.T) {
	dir := ownTempDir(t)
	_, err := sandbox.Start(t.Context(), sandbox.Options{APIServerFlags: []string{"--no-such-flag"}})
	if err == nil || !strings.Contains(err.Error(), "kube-apiserver ended") || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Errorf("error = %v", err)
	}
	if found := traces(t, dir); len(found) > 0 {
		t.Errorf("left behind: %v", found)
	}
}

func TestATakenPortIsReplaced(t *testing.T) {
	apiServer, err := exec.LookPath("kube-apiserver")
	must(t, err)
	// The first start loses the race for its port, in the real server's words.
	cache := fakeCache(t, "kube-apiserver", `
		[ -e lost ] && exec '`+apiServer+`' "$@"
		: >lost
		for flag; do case $flag in --secure-port=*) port=${flag#*=} ;; esac; done
		echo "failed to create listener: failed to listen on 127.0.0.1:$port: listen tcp 127.0.0.1:$port: bind: address already in use"
		exit 1`)
	t.Setenv("PLANRUN_CACHE", cache)
	s := sandboxtest.New(t, sandbox.Options{})
	if _, err := os.Stat(filepath.Join(filepath.Dir(s.Kubeconfig), "lost")); err != nil {
		t.Errorf("the race was never lost: %v", err)
	}
}

func TestAMissingOrOldServerSaysHowToInstallIt(t *testing.T) {
	t.Setenv("PLANRUN_CACHE", fakeCache(t, "etcd", "echo 'etcd Version: 3.4.23'"))
	_, err := sandbox.Start(t.Context(), sandbox.Options{})
	if err == nil || !strings.Contains(err.Error(), "is etcd 3.4, which is too old for the sandbox: run `make tools`") {
		t.Errorf("with an old etcd: %v", err)
	}
	t.Setenv("PATH", t.TempDir())
	_, err = sandbox.Start(t.Context(), sandbox.Options{})
	if err == nil || !strings.Contains(err.Error(), "needs kube-apiserver, which is not installed: run `make tools`") {
		t.Errorf("with no API server: %v", err)
	}
}

// fakeCache returns a tool cache whose only program is a shell script.
func fakeCache(t *testing.T, program, script string) string {
	cache := t.TempDir()
	must(t, os.Mkdir(filepath.Join(cache, "bin"), 0o700))
	must(t, os.WriteFile(filepath.Join(cache, "bin", program), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	return cache
}

func BenchmarkStartAndStop(b *testing.B) {
	for b.Loop() {
		s, err := sandbox.Start(b.Context(), sandbox.Options{})
		if err != nil {
			b.Fatal(err)
		}
		if err := s.Stop(); err != nil {
			b.Fatal(err)
		}
	}
}
