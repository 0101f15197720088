//go:build linux

package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// A disk is the folder of a host's file systems. They are memory, so they go when the
// run does, and their free space, by which a kubelet evicts pods, does not depend on
// the machine's. They are mounted outside the host, so that they outlast a reboot.
type disk string

var partitions = []struct{ name, size string }{{"system", "2G"}, {"var", "8G"}}

func (d disk) create() error {
	for _, partition := range partitions {
		dir := filepath.Join(string(d), partition.name)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := syscall.Mount(partition.name, dir, "tmpfs", 0, "mode=755,size="+partition.size); err != nil {
			return fmt.Errorf("mount %s: %w", dir, err)
		}
	}
	return nil
}

func (d disk) remove() (err error) {
	for _, partition := range partitions {
		err = errors.Join(err, syscall.Unmount(filepath.Join(string(d), partition.name), syscall.MNT_DETACH))
	}
	return err
}
