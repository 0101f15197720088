package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/test/proxy"
)

// A testWorkspace is a folder of webapps, and a proxy to the sandbox.
type testWorkspace struct {
	*testing.T
	*proxy.Proxy
	dir string
}

// newWorkspace takes each service as its name and then those that it requires.
func newWorkspace(t *testing.T, services ...string) testWorkspace {
	t.Parallel()
	through, err := proxy.Start(sandboxtest.Shared(t).Config, proxy.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = through.Stop() })
	namespace := sandboxtest.CreateNamespace(t)
	// Without a name, it would report the other tests' instances as its orphans.
	source := fmt.Sprintf("{\nname = %q,\n", namespace)
	for _, service := range services {
		names := strings.Fields(service)
		requires, _ := json.Marshal(names[1:])
		source += fmt.Sprintf("services.%s = { taskserv = \"webapp\", requires = %s, values = { name = %[1]q, namespace = %[3]q } },\n", names[0], requires, namespace)
	}
	w := testWorkspace{t, through, t.TempDir()}
	if err := os.WriteFile(filepath.Join(w.dir, "planrun.ncl"), []byte(source+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	return w
}

func (w testWorkspace) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(w.Context(), "planrun", append(args, "--kubeconfig", w.Kubeconfig)...)
	command.Dir = w.dir
	return command
}

// events runs a command that must succeed.
func (w testWorkspace) events(args ...string) (events []engine.Event) {
	w.Helper()
	out, err := w.command(append(args, "-o", "json")...).Output()
	if err != nil {
		w.Fatalf("planrun %s: %v\n%s", args, err, out)
	}
	for line := range bytes.Lines(out) {
		var event engine.Event
		if err := json.Unmarshal(line, &event); err != nil {
			w.Fatal(err)
		}
		events = append(events, event)
	}
	return events
}

// holdDeployments keeps back every write of a Deployment until release is called.
func (w testWorkspace) holdDeployments() (held <-chan string, release func()) {
	names, gate := make(chan string, 100), make(chan struct{})
	w.SetHook(func(request proxy.Request) proxy.Verdict {
		if !request.Write || !strings.Contains(request.Path, "/deployments") {
			return proxy.Pass()
		}
		names <- request.Path
		return proxy.Hold(gate)
	})
	return names, sync.OnceFunc(func() { close(gate) })
}

func TestUpWithNoChangeOnlyReads(t *testing.T) {
	w := newWorkspace(t, "db", "shop db")
	w.events("up")
	w.Forget()
	w.events("up")
	for _, request := range w.Requests() {
		if request.Method != http.MethodGet || request.Watch {
			t.Errorf("up sent %s", request)
		}
	}
}

func TestUpRunsAsManyAtOnceAsItMay(t *testing.T) {
	w := newWorkspace(t, "a", "b", "c", "d", "last a b c d")
	held, release := w.holdDeployments()
	go func() {
		// Neither can finish until both are under way.
		<-held
		<-held
		release()
	}()
	running, most, finished := 0, 0, 0
	for _, event := range w.events("up", "--parallel", "2", "--timeout", "1m") {
		switch event.Type {
		case engine.EventRunStarted:
			running++
			most = max(most, running)
			if event.Service == "last" && finished != 4 {
				t.Errorf("last began when %d of the 4 that it requires had finished", finished)
			}
		case engine.EventRunFinished:
			running, finished = running-1, finished+1
		}
	}
	if most != 2 || finished != 5 {
		t.Errorf("%d services ran, %d at once; want 5, and 2 at once", finished, most)
	}
}

func TestTwoUpsAtOnceInstallOnce(t *testing.T) {
	w := newWorkspace(t, "shop")
	held, release := w.holdDeployments()
	first := w.command("up")
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	<-held
	second := watch(t, w.command("up"))
	second.await(`waiting for the lock`)
	release()
	second.await(`shop: up to date`)
	if err := first.Wait(); err != nil {
		t.Error(err)
	}
}

func TestAnInterruptedUpStartsNoMoreAndCarriesOnLater(t *testing.T) {
	w := newWorkspace(t, "db", "shop db")
	held, release := w.holdDeployments()
	up := w.command("up")
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	<-held
	_ = up.Process.Signal(os.Interrupt)
	if _ = up.Wait(); up.ProcessState.ExitCode() != exitInterrupted {
		t.Errorf("up ended with %s", up.ProcessState)
	}
	for _, request := range w.Requests() {
		if strings.HasSuffix(request.Path, "shop") {
			t.Errorf("up sent %s", request)
		}
	}
	release()
	w.events("up")
	w.events("up", "--dry-run")
}

func TestAClusterThatRefusesTheUserIsOneFault(t *testing.T) {
	w := newWorkspace(t, "a", "b", "c")
	w.SetHook(func(proxy.Request) proxy.Verdict { return proxy.Answer(http.StatusUnauthorized, 0) })
	for _, name := range []string{"up", "down", "status"} {
		command := w.command(name)
		if out, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != exitFailed || bytes.Count(out, []byte("\n")) != 1 {
			t.Errorf("%s ended with %s:\n%s", name, command.ProcessState, out)
		}
	}
}

func TestATerminalShowsALineAService(t *testing.T) {
	w := newWorkspace(t, "blog", "db", "shop db")
	_, release := w.holdDeployments()
	up := watch(t, w.command("up"))
	up.await(`\A(on .*\n)(. (blog|db): \d apply deployment +[\d.]+s *\n){2}  shop: waiting for db\n\z`)
	release()
	up.await(`\A(on .*\n)(\w+: init \S+ done in .*\n){3}3 services in .*: 3 installed\n\z`)
}

// A screen is what a terminal shows of a running command.
type screen struct {
	*testing.T
	mu      sync.Mutex
	written []byte
}

func watch(t *testing.T, command *exec.Cmd) *screen {
	command.Env = append(os.Environ(), "TERM=xterm", "NO_COLOR=1")
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: 120})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Wait() // the test's context has ended it
		_ = terminal.Close()
	})
	s := &screen{T: t}
	go io.Copy(s, terminal) //nolint:errcheck // it ends with the command
	return s
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = append(s.written, p...)
	return len(p), nil
}

// text plays back the one control sequence in use: up some lines, and erase below.
func (s *screen) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(string(s.written), "\r", "")) {
		var up int
		if _, err := fmt.Sscanf(line, "\x1b[%dA\x1b[J", &up); err == nil {
			lines = lines[:len(lines)-up]
			_, line, _ = strings.Cut(line, "\x1b[J")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "")
}

func (s *screen) await(pattern string) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !regexp.MustCompile(pattern).MatchString(s.text()); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("the terminal does not match %s:\n%s", pattern, s.text())
		}
	}
}
