package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/tumblebug"
)

// templateLabel holds the digest of a VM's template, so that a lost state can be rebuilt.
const templateLabel = "planrun-template"

// Access is how a cloud's machines are reached.
type Access struct {
	Login ssh.Target
	SSH   *ssh.Pool
	// ProbeTimeout is how long a machine may take to answer a probe.
	ProbeTimeout time.Duration
	// KnownHosts is a folder with a file for each machine, since a cloud reuses addresses.
	KnownHosts string
	Mask       *secret.Mask
}

// Tumblebug makes VMs through CB-Tumblebug, and logs in with the key that it holds.
type Tumblebug struct {
	client *tumblebug.Client
	site   tumblebug.Site // named after the cluster
	access Access
}

// NewTumblebug takes its credentials from the environment. It contacts nothing.
func NewTumblebug(cluster string, cloud Cloud, access Access) (*Tumblebug, error) {
	config := tumblebug.Config{
		URL: cloud.URL, Namespace: cloud.Namespace, Username: os.Getenv("PLANRUN_TUMBLEBUG_USERNAME"),
		Password: os.Getenv("PLANRUN_TUMBLEBUG_PASSWORD"), Token: os.Getenv("PLANRUN_TUMBLEBUG_TOKEN"),
	}
	access.Mask.Add(config.Password)
	access.Mask.Add(config.Token)
	site := tumblebug.Site{Name: cluster, Connection: cloud.Connection, CIDR: cloud.CIDR, Rules: cloud.Rules()}
	client, err := tumblebug.New(config)
	return &Tumblebug{client: client, site: site, access: access}, errors.Join(err, site.Check())
}

// List also finds out which VMs answer over SSH.
func (t *Tumblebug) List(ctx context.Context, known []Instance) ([]Instance, error) {
	return t.list(ctx, known, func(tumblebug.VM) bool { return false })
}

// Find is List for the known machines alone.
func (t *Tumblebug) Find(ctx context.Context, known []Instance) ([]Instance, error) {
	return t.list(ctx, known, func(vm tumblebug.VM) bool {
		return !slices.ContainsFunc(known, func(k Instance) bool { return k.Machine == vm.Name })
	})
}

func (t *Tumblebug) list(ctx context.Context, known []Instance, skip func(tumblebug.VM) bool) ([]Instance, error) {
	vms, err := t.client.VMs(ctx, t.site.Name)
	vms = slices.DeleteFunc(vms, skip)
	if err != nil || len(vms) == 0 {
		return nil, err
	}
	key, err := t.key(ctx)
	if err != nil {
		return nil, err
	}
	instances := make([]Instance, len(vms))
	err = fanout.All(len(vms), maxConcurrentProbes, func(i int) (err error) {
		instances[i] = t.instance(vms[i], key)
		// The server labels a VM only once the cloud has made it.
		if at := slices.IndexFunc(known, func(k Instance) bool { return k.Machine == vms[i].Name }); at >= 0 {
			instances[i].Template = cmp.Or(instances[i].Template, known[at].Template)
		}
		if vms[i].Status == tumblebug.Running {
			instances[i].Unreachable, err = t.unreachable(ctx, instances[i])
		}
		return err
	})
	return instances, err
}

// unreachable includes a refused login, since a booting VM may not have its key yet.
func (t *Tumblebug) unreachable(ctx context.Context, instance Instance) (bool, error) {
	err := withProbeTimeout(ctx, t.access.ProbeTimeout, t.access.SSH.Host(instance.Target).CheckRoot)
	if _, untrusted := errors.AsType[*ssh.HostKeyError](err); untrusted {
		return false, fmt.Errorf("machine %s: %w", instance.Machine, err)
	}
	return err != nil, context.Cause(ctx)
}

func (t *Tumblebug) key(ctx context.Context) (string, error) {
	key, err := t.client.Key(ctx, t.site.Name)
	t.access.Mask.Add(key)
	return key, err
}

func (t *Tumblebug) instance(vm tumblebug.VM, key string) Instance {
	public := cmp.Or(vm.PublicIP, vm.PrivateIP)
	instance := Instance{
		Machine: vm.Name, Template: vm.Labels[templateLabel], Address: cmp.Or(vm.PrivateIP, public), PublicAddress: public, Duplicated: vm.Duplicated,
		Target: ssh.Target{
			Address: public, Port: vm.SSHPort, User: cmp.Or(vm.User, t.user()), Jump: t.access.Login.Jump,
			PrivateKey: key, KnownHosts: t.knownHosts(vm.Name),
		},
	}
	switch vm.Status {
	case tumblebug.Running:
	case tumblebug.Creating:
		instance.Unfinished = true
	case tumblebug.Failed, tumblebug.Terminating, tumblebug.Terminated:
		instance.Failure = strings.TrimSuffix("its VM is "+vm.Status+": "+vm.Message, ": ")
		// A VM that got as far as an address may run on, whatever failed.
		instance.Unreachable = vm.Status == tumblebug.Failed && public != ""
	default: // suspended, rebooting, or the cloud did not say
		instance.Unreachable = true
	}
	return instance
}

func (t *Tumblebug) user() string { return cmp.Or(t.access.Login.User, "cb-user") }

func (t *Tumblebug) knownHosts(machine string) string {
	return filepath.Join(t.access.KnownHosts, machine)
}

// Create returns once the cloud runs the VM, which may still be booting.
func (t *Tumblebug) Create(ctx context.Context, request Request) (Instance, error) {
	key, err := t.key(ctx)
	if err != nil {
		return Instance{}, err
	}
	vm, err := t.client.EnsureVM(ctx, t.site.Name, tumblebug.VMRequest{
		Name: request.Machine, Site: t.site, Image: request.Shape.Image, Spec: request.Shape.Spec, DiskGB: request.Shape.DiskSize,
		User: t.user(), Labels: map[string]string{templateLabel: request.Template},
	})
	return t.instance(vm, key), err
}

// Release goes by name, so it also finds a VM whose creation was never answered.
func (t *Tumblebug) Release(ctx context.Context, machine string, _ Instance) error {
	if err := t.client.DeleteVM(ctx, t.site.Name, machine); err != nil {
		return err
	}
	return os.RemoveAll(t.knownHosts(machine))
}

// DeleteDuplicates deletes all but the oldest VM of that name.
func (t *Tumblebug) DeleteDuplicates(ctx context.Context, machine string) error {
	return t.client.DeleteDuplicates(ctx, t.site.Name, machine)
}

// EnsureInfrastructure gets or creates the network, the security group and the key.
func (t *Tumblebug) EnsureInfrastructure(ctx context.Context) error {
	return t.client.EnsureSite(ctx, t.site)
}

// DeleteInfrastructure deletes them.
func (t *Tumblebug) DeleteInfrastructure(ctx context.Context) error {
	if err := t.client.DeleteCluster(ctx, t.site.Name); err != nil {
		return err
	}
	return t.client.DeleteSite(ctx, t.site.Name)
}
