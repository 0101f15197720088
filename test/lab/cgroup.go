//go:build linux

package lab

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroups is one control group in each of the machine's hierarchies, as folders.
type cgroups []string

// ownCgroups returns the groups to put hosts under: the caller's, so that its
// limits cover them. Version 2 gives no controllers to the children of a group
// that has processes, so there it is the root.
func ownCgroups() (cgroups, error) {
	table, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(string(table), "0::") {
		return cgroups{cgroupRoot}, nil
	}
	var own cgroups
	for line := range strings.Lines(string(table)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(rest, ":")
		hierarchy := cmp.Or(strings.TrimPrefix(controllers, "name="), "unified")
		own = append(own, filepath.Join(cgroupRoot, hierarchy, path))
	}
	return own, nil
}

func (c cgroups) child(name string) cgroups {
	children := make(cgroups, len(c))
	for i, dir := range c {
		children[i] = filepath.Join(dir, name)
	}
	return children
}

func (c cgroups) create() error {
	for _, dir := range c {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		// A new group starts with no CPUs and no memory nodes in version 1, and no controllers in 2.
		parent := filepath.Dir(dir)
		err := errors.Join(inherit(parent, dir, "cpuset.cpus"), inherit(parent, dir, "cpuset.mems"))
		if parent == cgroupRoot {
			err = errors.Join(err, delegate(dir))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func inherit(parent, child, setting string) error {
	value, err := os.ReadFile(filepath.Join(parent, setting))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(child, setting), value, 0)
}

func delegate(dir string) error {
	controllers, err := os.ReadFile(filepath.Join(dir, "cgroup.controllers"))
	if err != nil {
		return err
	}
	enable := "+" + strings.Join(strings.Fields(string(controllers)), " +")
	return os.WriteFile(filepath.Join(dir, "cgroup.subtree_control"), []byte(enable), 0)
}

func (c cgroups) add(pid int) error {
	for _, dir := range c {
		if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes the groups and all below them, waiting for killed processes to
// leave. It takes no context, since it must run after a cancellation too.
func (c cgroups) remove() error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		var err error
		for _, dir := range c {
			err = cmp.Or(removeCgroup(dir), err)
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func removeCgroup(dir string) error {
	// runc freezes a container to change it, and in version 1 a frozen process cannot die.
	if state, err := os.OpenFile(filepath.Join(dir, "freezer.state"), os.O_WRONLY, 0); err == nil {
		fmt.Fprint(state, "THAWED")
		state.Close()
	}
	// Whatever fails in a child makes its parent's removal fail too.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			_ = removeCgroup(filepath.Join(dir, entry.Name()))
		}
	}
	if err := syscall.Rmdir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove cgroup %s: %w", dir, err)
	}
	return nil
}
