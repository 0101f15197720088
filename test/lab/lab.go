//go:build linux

// Package lab boots the hosts of the end-to-end tests: Debian systems with a
// real systemd, sshd and containerd, each in namespaces of its own, on two bridges
// that have no link to the outside. It needs root, and what tools/lab/build makes.
//
// Cleaning up is mostly the kernel's job. [Main] runs the tests as the first
// process of new PID, mount and network namespaces, and hosts live in memory
// below those, so they vanish however the tests end. Only cgroups and a scratch
// folder remain, which Main removes: after a kill, at the next run.
package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// MaxHosts is how many hosts may be up at once.
	MaxHosts = 6
	// User is an account on every host that may use sudo without a password.
	User = "cb-user"
	// Gateway is the tests' own address, and the hosts' default route: a dead end.
	Gateway = subnet + "1"

	subnet, privateSubnet = "10.77.0.", "10.78.0."
	bridge, privateBridge = "lab0", "lab1"
)

// A Lab is a network of hosts. Its methods are safe for concurrent use.
type Lab struct {
	KeyFile        string // a private key that logs in as root and as User
	KnownHostsFile string // gains a line at each Boot
	LocalFiles     string // the folder that hosts see as Files

	dir     string
	rootfs  string
	cgroups cgroups
	key     key

	mu     sync.Mutex
	hosts  map[string]*Host
	booted int
}

// New returns an empty lab, and destroys it when the test ends. There is one
// network, so tests that call New cannot run in parallel.
func New(t testing.TB) *Lab {
	t.Helper()
	l, err := open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatalf("open the lab: %v", err)
	}
	t.Cleanup(func() { l.close(t) })
	return l
}

func open(ctx context.Context, dir string) (*Lab, error) {
	current, inside := currentRun()
	if !inside {
		return nil, errors.New("TestMain must call lab.Main")
	}
	l := &Lab{
		KeyFile:        filepath.Join(dir, "id_ed25519"),
		KnownHostsFile: filepath.Join(dir, "known_hosts"),
		dir:            dir,
		hosts:          map[string]*Host{},
	}
	var err error
	if l.rootfs, err = built("rootfs"); err != nil {
		return nil, err
	}
	if l.LocalFiles, err = built("files"); err != nil {
		return nil, err
	}
	if l.cgroups, err = current.cgroups(); err != nil {
		return nil, err
	}
	if l.key, err = newKey(); err != nil {
		return nil, err
	}
	if err := os.WriteFile(l.KeyFile, l.key.private, 0o600); err != nil {
		return nil, err
	}
	if err := os.WriteFile(l.KnownHostsFile, nil, 0o600); err != nil {
		return nil, err
	}
	// Left to itself, a bridge changes its MAC address as ports come and go.
	return l, ip(ctx,
		"link add "+bridge+" address 02:77:00:00:00:01 up type bridge",
		"address add "+Gateway+"/24 dev "+bridge,
		"link add "+privateBridge+" up type bridge")
}

// Hosts returns the hosts that are up, by name.
func (l *Lab) Hosts() []*Host {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.hosts), func(a, b *Host) int { return strings.Compare(a.Name, b.Name) })
}

func (l *Lab) close(t testing.TB) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for _, h := range l.Hosts() {
		if t.Failed() {
			journal, err := h.Run(ctx, "journalctl --no-pager --lines 20 --unit kubelet --unit containerd")
			if err != nil {
				journal = err.Error()
			}
			t.Logf("the end of %s's journal:\n%s", h.Name, journal)
		}
		if err := h.Destroy(); err != nil {
			t.Error(err)
		}
	}
	if err := ip(context.Background(), "link delete "+bridge, "link delete "+privateBridge); err != nil {
		t.Error(err)
	}
}

// ip runs commands of ip(8) in the tests' network namespace.
func ip(ctx context.Context, commands ...string) error {
	cmd := exec.CommandContext(ctx, "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip %s: %w: %s", strings.Join(commands, "; "), err, out)
	}
	return nil
}
