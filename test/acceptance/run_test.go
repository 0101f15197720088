package acceptance

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/test/proxy"
)

// patience bounds every wait of a test. It is there to end a hang, not to time anything.
const patience = 4 * time.Minute

// A run is one planrun process.
type run struct {
	project        *project
	cmd            *exec.Cmd
	stdout, output transcript // the second has both streams
	drain          func()     // if set, reads the output to its end
	ended          chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// prepare makes a run of a command line, in the project's namespace unless it or a workspace names one.
func (p *project) prepare(command string) *run {
	args := strings.Fields(p.expand(command))
	if !slices.Contains(args, "-n") && !p.isWorkspace {
		args = append(args, "-n", p.namespace)
	}
	r := &run{project: p, cmd: exec.Command(p.program, args...), ended: make(chan struct{})}
	r.cmd.Dir = p.dir
	r.cmd.Env = slices.Concat(os.Environ(), []string{"KUBECONFIG=" + p.kubeconfig, "GORACE=atexit_sleep_ms=0 halt_on_error=1"}, p.env)
	r.cmd.Stdout, r.cmd.Stderr = io.MultiWriter(&r.stdout, &r.output), &r.output
	return r
}

func (r *run) launch() *run {
	r.project.t.Helper()
	r.project.check(r.cmd.Start())
	go func() {
		defer close(r.ended)
		if r.drain != nil {
			r.drain()
		}
		_ = r.cmd.Wait() // exits reads the status
	}()
	r.project.t.Cleanup(r.kill)
	return r
}

// start runs a command in the background.
func (p *project) start(command string) *run {
	p.t.Helper()
	return p.prepare(command).launch()
}

// must runs a command that has to succeed.
func (p *project) must(command string) *run {
	p.t.Helper()
	return p.start(command).exits(0)
}

// fails runs a command that has to fail, or be refused.
func (p *project) fails(command string) *run {
	p.t.Helper()
	return p.start(command).exits(1)
}

// killBefore runs a command, and kills it as it sends its nth write, by this
// field manager, to a path with this ending.
func (p *project) killBefore(nth int32, manager, ending, command string) {
	p.t.Helper()
	defer func(before string) { p.kubeconfig = before }(p.kubeconfig)
	reached := make(chan struct{})
	var writes atomic.Int32
	p.intercept(func(request proxy.Request) proxy.Verdict {
		if request.Write && strings.HasSuffix(request.Path, ending) && request.Query.Get("fieldManager") == manager && writes.Add(1) == nth {
			close(reached)
			return proxy.Hold(nil)
		}
		return proxy.Pass()
	})
	r := p.start(command)
	select {
	case <-reached:
		r.kill()
	case <-r.ended:
		r.fail("it never wrote to %s", ending)
	}
}

func (r *run) kill() {
	_ = r.cmd.Process.Kill() // it may have ended
	<-r.ended
}

func (r *run) signal(signal os.Signal) {
	r.project.t.Helper()
	r.project.check(r.cmd.Process.Signal(signal))
}

func (r *run) fail(format string, args ...any) {
	r.project.t.Helper()
	r.project.t.Fatalf("planrun %s: %s. Its output:\n%s", strings.Join(r.cmd.Args[1:], " "), fmt.Sprintf(format, args...), r.output.String())
}

// await returns the exit status.
func (r *run) await() int {
	r.project.t.Helper()
	select {
	case <-r.ended:
	case <-time.After(patience):
		r.fail("it did not end")
	}
	return r.cmd.ProcessState.ExitCode()
}

func (r *run) exits(status int) *run {
	r.project.t.Helper()
	if got := r.await(); got != status {
		r.fail("the exit status is %d, not %d", got, status)
	}
	return r
}

func (r *run) running() bool {
	select {
	case <-r.ended:
		return false
	default:
		return true
	}
}

// says waits until the run has printed each of the texts.
func (r *run) says(texts ...string) *run {
	r.project.t.Helper()
	for _, text := range texts {
		for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
			mayYet := r.running() && time.Now().Before(deadline)
			if strings.Contains(r.output.String(), r.project.expand(text)) {
				break
			}
			if !mayYet {
				r.fail("it did not say %q", text)
			}
		}
	}
	return r
}

func (r *run) omits(texts ...string) *run {
	r.project.t.Helper()
	// Workspaces with no name mention the other tests' instances, whose names may hold any word.
	own := slices.DeleteFunc(slices.Collect(strings.Lines(r.output.String())), func(line string) bool {
		return strings.Contains(line, "if it is another workspace's") && !strings.Contains(line, r.project.namespace)
	})
	for _, text := range texts {
		if strings.Contains(strings.Join(own, ""), r.project.expand(text)) {
			r.fail("it said %q", text)
		}
	}
	return r
}

// events decodes the output of a run with -o json.
func (r *run) events() []engine.Event {
	r.project.t.Helper()
	var events []engine.Event
	for line := range strings.Lines(r.stdout.String()) {
		var event engine.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			r.fail("%q is no event: %v", line, err)
		}
		events = append(events, event)
	}
	return events
}

// results decodes the lines of one type from a run with -o json.
func results[T any](r *run, kind string) (found []T) {
	r.project.t.Helper()
	for line := range strings.Lines(r.stdout.String()) {
		var result T
		if strings.HasPrefix(line, `{"type":"`+kind+`"`) {
			r.project.check(json.Unmarshal([]byte(line), &result))
			found = append(found, result)
		}
	}
	return found
}
