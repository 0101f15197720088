//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Main runs the tests inside the lab's namespaces, and returns their exit
// status. They and every program they start reach the hosts directly, have a
// loopback of their own, and reach nothing else.
func Main(m *testing.M) int {
	var status int
	var err error
	if _, inside := currentRun(); !inside {
		status, err = supervise()
	} else if err = settle(); err == nil {
		status = m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		return 1
	}
	return status
}

// supervise starts this program again in new namespaces, and cleans up after it.
func supervise() (status int, err error) {
	if os.Geteuid() != 0 {
		return 0, errors.New("the end-to-end tests need root")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	r, lock, err := beginRun()
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	defer func() { err = errors.Join(err, r.remove()) }()
	if err := r.createCgroups(); err != nil {
		return 0, err
	}

	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, self, os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(slices.DeleteFunc(os.Environ(), namesProxy), runVariable+"="+r.dir, "TMPDIR="+r.dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET,
		Unshareflags: syscall.CLONE_NEWNS, // unlike Cloneflags, this also makes every mount private
		Pdeathsig:    syscall.SIGKILL,
	}
	// Pdeathsig follows the thread that started the child, not its process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// namesProxy spots variables that would send the tests' requests to a proxy that is out of reach.
func namesProxy(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.HasSuffix(strings.ToLower(name), "_proxy")
}

// settle makes the new namespaces fit to live in.
func settle() error {
	if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	return ip(context.Background(), "link set lo up")
}
