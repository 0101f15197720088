//go:build linux

package lab

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/planrun/planrun/internal/clock"
)

//go:embed boot.bash
var bootScript string

const bootTimeout = 2 * time.Minute

// A Host is a machine in the lab. It starts as Debian's packages leave it:
// containerd runs, and there is no trace of Kubernetes but the Files folder.
type Host struct {
	Name    string // its hostname
	Address string // never given to another host of the lab; sshd is on port 22
	// PrivateAddress is on a second interface, which has no default route and which only hosts reach.
	PrivateAddress string
	HostKey        ssh.PublicKey

	lab     *Lab
	number  int
	key     key
	disk    disk
	cgroups cgroups
	init    *exec.Cmd
	destroy func() error
}

// Boot starts a host, and returns once all its services are up.
func (l *Lab) Boot(ctx context.Context, name string) (*Host, error) {
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	h, err := l.add(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("boot %s: %w", name, err)
	}
	if err := h.awaitBoot(ctx); err != nil {
		return nil, errors.Join(err, h.Destroy())
	}
	return h, nil
}

// Reboot cuts the power and starts the host again. It keeps its disk and its
// addresses, but /etc/hosts is written afresh.
func (h *Host) Reboot(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	if err := h.stop(); err != nil {
		return err
	}
	if err := h.start(ctx); err != nil {
		return fmt.Errorf("boot %s: %w", h.Name, err)
	}
	return h.awaitBoot(ctx)
}

// add holds the lock throughout, so that the lab never lists a half-made host.
func (l *Lab) add(ctx context.Context, name string) (*Host, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.hosts[name] != nil:
		return nil, errors.New("a host of that name is up")
	case len(l.hosts) == MaxHosts:
		return nil, fmt.Errorf("the lab is full, with %d hosts", MaxHosts)
	}
	hostKey, err := newKey()
	if err != nil {
		return nil, err
	}
	l.booted++
	h := &Host{Name: name, HostKey: hostKey.PublicKey(), lab: l, number: 10 + l.booted, key: hostKey}
	h.Address, h.PrivateAddress = subnet+strconv.Itoa(h.number), privateSubnet+strconv.Itoa(h.number)
	h.cgroups, h.disk = l.cgroups.child(h.link()), disk(filepath.Join(l.dir, h.link()))
	h.destroy = sync.OnceValue(func() error { return errors.Join(h.stop(), h.disk.remove()) })
	if err := errors.Join(l.trust(h), h.disk.create(), h.start(ctx)); err != nil {
		return nil, errors.Join(err, h.destroy())
	}
	l.hosts[name] = h
	return h, nil
}

func (l *Lab) trust(h *Host) error {
	f, err := os.OpenFile(l.KnownHostsFile, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, knownhosts.Line([]string{h.Address}, h.HostKey))
	return errors.Join(err, f.Close())
}

// link and privateLink are its ports on the bridges.
func (h *Host) link() string        { return "host" + strconv.Itoa(h.number) }
func (h *Host) privateLink() string { return "private" + strconv.Itoa(h.number) }

func (h *Host) console() string { return filepath.Join(h.lab.dir, h.link()+".log") }

// start launches the host's first process, which waits to be given its cgroups
// and its network links, and then becomes systemd by way of the boot script.
func (h *Host) start(ctx context.Context) error {
	if err := h.cgroups.create(); err != nil {
		return err
	}
	console, err := os.OpenFile(h.console(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer console.Close()

	cmd := exec.Command("sh", "-c", `read -r _ && exec unshare --cgroup bash -c "$0" boot </dev/null`, bootScript)
	cmd.Stdout, cmd.Stderr = console, console
	cmd.Env = []string{
		"PATH=/usr/sbin:/usr/bin:/sbin:/bin",
		"name=" + h.Name, "address=" + h.Address, "private_address=" + h.PrivateAddress, "gateway=" + Gateway, "user=" + User,
		"disk=" + string(h.disk), "console=" + h.console(),
		"rootfs=" + h.lab.rootfs, "local_files=" + h.lab.LocalFiles, "files=" + Files,
		"host_key=" + string(h.key.private),
		"login_key=" + string(ssh.MarshalAuthorizedKey(h.lab.key.PublicKey())),
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:       true,
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS,
	}
	proceed, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	defer proceed.Close()
	if err := cmd.Start(); err != nil {
		return err
	}
	h.init = cmd

	if err := h.cgroups.add(cmd.Process.Pid); err != nil {
		return err
	}
	// The MAC addresses are the same at each boot, as its neighbours remember them.
	const veth = "link add %[1]s master %[2]s up type veth peer name eth%[3]d address 02:77:00:00:%02[3]x:%02[4]x netns %[5]d"
	err = ip(ctx,
		fmt.Sprintf(veth, h.link(), bridge, 0, h.number, cmd.Process.Pid),
		fmt.Sprintf(veth, h.privateLink(), privateBridge, 1, h.number, cmd.Process.Pid))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(proceed)
	return err
}

func (h *Host) awaitBoot(ctx context.Context) error {
	for {
		_, err := h.Run(ctx, "systemctl is-system-running --wait || { systemctl --failed; exit 1; }")
		if err == nil {
			return nil
		}
		if _, answered := errors.AsType[*ssh.ExitError](err); answered || clock.Sleep(ctx, 100*time.Millisecond) != nil {
			console, _ := os.ReadFile(h.console())
			return fmt.Errorf("boot %s: %w\n%s", h.Name, err, console)
		}
	}
}

// SetLink takes the host off the network with "down", and puts it back with "up".
func (h *Host) SetLink(ctx context.Context, state string) error {
	return ip(ctx, "link set "+h.link()+" "+state, "link set "+h.privateLink()+" "+state)
}

// Destroy pulls the plug, and leaves nothing of the host. It may be called again.
func (h *Host) Destroy() error {
	err := h.destroy()
	h.lab.mu.Lock()
	defer h.lab.mu.Unlock()
	if h.lab.hosts[h.Name] == h {
		delete(h.lab.hosts, h.Name)
	}
	return err
}

// stop kills the first process, which takes with it every other process of the
// host, and so its mounts and its namespaces.
func (h *Host) stop() error {
	if h.init == nil {
		return h.cgroups.remove()
	}
	// The kernel would remove the links only some time later. A failed start may not have made them.
	_ = ip(context.Background(), "link delete "+h.link(), "link delete "+h.privateLink())
	if err := errors.Join(h.init.Process.Kill(), h.cgroups.remove()); err != nil {
		return fmt.Errorf("stop %s: %w", h.Name, err)
	}
	_ = h.init.Wait() // it reports the kill
	h.init = nil
	return nil
}
