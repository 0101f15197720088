package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// watchdogScript waits for the end of its input, which comes when planrun dies,
// however it dies. It then removes the files and kills its process group. The
// second try is for a server that wrote a file during the first.
const watchdogScript = `read -r _; rm -rf "$1" || rm -rf "$1"; kill -s KILL 0`

// A group is the servers' process group, led by a watchdog that cleans up if planrun
// dies. A separate group also keeps a terminal's Ctrl-C from reaching them.
type group struct {
	dir           string
	watchdog      *exec.Cmd
	watchdogStdin io.Closer // closes when planrun exits
	servers       []*server
}

func newGroup(dir string) (*group, error) {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript, "planrun-sandbox-watchdog", dir)
	watchdog.Env = []string{} // so that the shell finds rm by its default PATH
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	watchdogStdin, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, err
	}
	return &group{dir: dir, watchdog: watchdog, watchdogStdin: watchdogStdin}, nil
}

// start runs a server in the group's folder, with its output in a file there.
func (g *group) start(program string, args ...string) (*server, error) {
	s := &server{name: filepath.Base(program), exited: make(chan struct{})}
	s.logPath = filepath.Join(g.dir, s.name+".log")
	log, err := os.Create(s.logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = g.dir, log, log
	// The caller's KUBECONFIG, ETCD_* and proxy settings must not reach the
	// servers. Collecting less often trades a little memory for a faster start.
	cmd.Env = []string{"HOME=" + g.dir, "TMPDIR=" + g.dir, "GOGC=200"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.watchdog.Process.Pid}
	dieWithParent(cmd.SysProcAttr)

	started := make(chan error)
	go func() {
		// To Linux the parent is this thread, so it must outlive the server.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(s.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			s.exitErr = cmd.Wait()
		}
		runtime.KeepAlive(g.watchdogStdin) // or the collector could close it early
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	g.servers = append(g.servers, s)
	return s, nil
}

// kill ends every process at once: there is no data worth a graceful shutdown.
func (g *group) kill() {
	// The watchdog is reaped only below, so the group's id is still ours.
	_ = syscall.Kill(-g.watchdog.Process.Pid, syscall.SIGKILL)
	for _, s := range g.servers {
		<-s.exited
	}
	g.watchdogStdin.Close()
	_ = g.watchdog.Wait() // reports the kill
}

// A server is one process of the control plane.
type server struct {
	name    string
	logPath string
	exited  chan struct{}
	exitErr error // set before exited closes
}

// await polls until ready succeeds, the server exits or the context ends.
func (s *server) await(ctx context.Context, ready func(context.Context) error) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
		err := ready(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return fmt.Errorf("%s ended (%v); its log ends:\n%s", s.name, s.exitErr, s.logTail()) //nolint:errorlint // exitErr may be nil
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready (%w): %w", s.name, err, ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (s *server) logTail() string {
	log, err := os.ReadFile(s.logPath)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-10):], "\n")
}
