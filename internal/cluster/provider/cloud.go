package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/ssh"
)

// Cloud is the provider of every [Driver]. It holds the promise that a lost reply
// neither doubles nor leaks a VM.
type Cloud struct {
	Driver
	// Login is the user's way into the machines. What a VM itself says comes first.
	Login ssh.Target
	SSH   *ssh.Pool
	// ProbeTimeout is how long a machine may take to answer a probe.
	ProbeTimeout time.Duration
	// Pause separates two looks at a VM that is changing.
	Pause time.Duration
	// KnownHosts is a folder with a file for each machine, since a cloud reuses addresses.
	KnownHosts string
	Warn       func(format string, args ...any)
}

// List also finds out which VMs answer over SSH.
func (c Cloud) List(ctx context.Context, known []Instance) ([]Instance, error) {
	vms, err := c.Driver.List(ctx)
	if err != nil {
		return nil, err
	}
	return c.inspect(ctx, vms, known)
}

// Find is List for the known machines alone.
func (c Cloud) Find(ctx context.Context, known []Instance) ([]Instance, error) {
	vms, err := c.Driver.List(ctx)
	if err != nil {
		return nil, err
	}
	return c.inspect(ctx, slices.DeleteFunc(vms, func(vm VM) bool { return recordOf(vm.Name, known).Machine == "" }), known)
}

// inspect returns one instance for each name. Of several VMs, that is the one on
// record, or else the oldest.
func (c Cloud) inspect(ctx context.Context, vms []VM, known []Instance) ([]Instance, error) {
	var names []string
	byName := map[string][]VM{}
	for _, vm := range vms {
		if byName[vm.Name] == nil {
			names = append(names, vm.Name)
		}
		byName[vm.Name] = append(byName[vm.Name], vm)
	}
	instances := make([]Instance, len(names))
	err := fanout.All(len(names), maxConcurrentProbes, func(i int) (err error) {
		namesakes, recorded := byName[names[i]], recordOf(names[i], known)
		vm := namesakes[max(slices.IndexFunc(namesakes, func(vm VM) bool { return vm.ID == recorded.ID }), 0)]
		vm.Template = cmp.Or(vm.Template, recorded.Template)
		instances[i] = c.instance(vm)
		instances[i].Duplicated = len(namesakes) > 1
		if vm.Status == Running {
			instances[i].Unreachable, err = c.unreachable(ctx, instances[i])
		}
		return err
	})
	return instances, err
}

func recordOf(machine string, known []Instance) Instance {
	if i := slices.IndexFunc(known, func(k Instance) bool { return k.Machine == machine }); i >= 0 {
		return known[i]
	}
	return Instance{}
}

// unreachable includes a refused login, since a booting VM may not have its key yet.
func (c Cloud) unreachable(ctx context.Context, instance Instance) (bool, error) {
	err := withProbeTimeout(ctx, c.ProbeTimeout, c.SSH.Host(instance.Target).CheckRoot)
	if _, untrusted := errors.AsType[*ssh.HostKeyError](err); untrusted {
		return false, fmt.Errorf("machine %s: %w", instance.Machine, err)
	}
	return err != nil, context.Cause(ctx)
}

func (c Cloud) instance(vm VM) Instance {
	target := c.Login
	target.Address, target.KnownHosts = cmp.Or(vm.PublicAddress, vm.Address), c.knownHosts(vm.Name)
	target.Port, target.User, target.PrivateKey = cmp.Or(vm.SSHPort, target.Port), cmp.Or(vm.User, target.User), vm.PrivateKey
	if c.Login.User != "" && c.Login.User != target.User {
		c.Warn("ssh.user is ignored: the provider's machines have the account %s", target.User)
	}
	instance := Instance{
		Machine: vm.Name, ID: vm.ID, Template: vm.Template, Target: target,
		Address: cmp.Or(vm.Address, target.Address), PublicAddress: target.Address,
		Unfinished: vm.Status == Creating,
		// A VM that got as far as an address may run on, whatever failed.
		Unreachable: vm.Status == Stopped || vm.Status == Failed && target.Address != "",
	}
	if vm.Status == Failed || vm.Status == Deleting {
		instance.Failure = vm.describe()
	}
	return instance
}

func (vm VM) describe() string {
	state := map[Status]string{Failed: "has failed", Deleting: "is being deleted"}[vm.Status]
	return strings.TrimSuffix("its VM "+cmp.Or(state, "is "+string(vm.Status))+": "+vm.Message, ": ")
}

func (c Cloud) knownHosts(machine string) string { return filepath.Join(c.KnownHosts, machine) }
