//go:build linux

package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// runVariable tells the tests which run they belong to.
const runVariable = "PLANRUN_LAB_RUN"

// A run is one execution of a test binary. Its folder is the tests' TMPDIR,
// lists the run's cgroups, and is locked for as long as the run is alive.
type run struct{ dir string }

// currentRun reports whether this process is the one that supervise started.
func currentRun() (r run, inside bool) {
	r.dir = os.Getenv(runVariable)
	return r, r.dir != "" && os.Getpid() == 1
}

// beginRun removes what killed runs left, and returns a new run with its lock.
func beginRun() (run, *os.File, error) {
	runs, err := cached("runs")
	if err != nil {
		return run{}, nil, err
	}
	if err := os.MkdirAll(runs, 0o700); err != nil {
		return run{}, nil, err
	}
	// Without this, a run could be swept between making its folder and locking it.
	all, err := lock(runs, syscall.LOCK_EX)
	if err != nil {
		return run{}, nil, err
	}
	defer all.Close()

	if err := sweep(runs); err != nil {
		return run{}, nil, fmt.Errorf("clean up after an earlier run: %w", err)
	}
	dir, err := os.MkdirTemp(runs, "")
	if err != nil {
		return run{}, nil, err
	}
	own, err := lock(dir, syscall.LOCK_EX)
	return run{dir}, own, err
}

func sweep(runs string) error {
	entries, err := os.ReadDir(runs)
	for _, entry := range entries {
		r := run{filepath.Join(runs, entry.Name())}
		if abandoned, busy := lock(r.dir, syscall.LOCK_EX|syscall.LOCK_NB); busy == nil {
			err = errors.Join(err, r.remove(), abandoned.Close())
		}
	}
	return err
}

func lock(dir string, how int) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), how); err != nil {
		f.Close()
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return f, nil
}

func (r run) cgroupList() string { return filepath.Join(r.dir, "cgroups") }

// createCgroups lists the cgroups before it makes them, so that none is ever lost.
func (r run) createCgroups() error {
	own, err := ownCgroups()
	if err != nil {
		return err
	}
	groups := own.child("planrun-lab-" + filepath.Base(r.dir))
	if err := os.WriteFile(r.cgroupList(), []byte(strings.Join(groups, "\n")), 0o600); err != nil {
		return err
	}
	return groups.create()
}

func (r run) cgroups() (cgroups, error) {
	list, err := os.ReadFile(r.cgroupList())
	return strings.FieldsFunc(string(list), func(c rune) bool { return c == '\n' }), err
}

func (r run) remove() error {
	groups, err := r.cgroups()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := groups.remove(); err != nil {
		return err
	}
	return os.RemoveAll(r.dir)
}
