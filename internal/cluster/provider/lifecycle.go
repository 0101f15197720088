package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/planrun/planrun/internal/clock"
)

// A cloud's list lags behind its writes. These are numbers of looks, a pause apart.
const (
	// looksAfterFailure is the wait for what a failed call may have done all the same.
	looksAfterFailure = 5
	// looksAfterSuccess is the wait for a VM that the cloud says it has made.
	looksAfterSuccess = 60
)

// Create returns once the cloud runs the VM, which may still be booting. One that has
// failed stays, and keeps its name, until Release.
func (c Cloud) Create(ctx context.Context, request Request) (Instance, error) {
	vms, err := c.named(ctx, request.Machine)
	if err != nil {
		return Instance{}, err
	}
	var refusal error
	if len(vms) == 0 {
		refusal = c.Driver.Create(ctx, request)
	}
	if vms, err = c.awaitCreation(ctx, request.Machine, refusal); err != nil {
		return Instance{}, err
	}
	vm := vms[0]
	switch {
	case vm.Status != Running:
		return Instance{}, errors.New(vm.describe())
	case vm.Address == "" && vm.PublicAddress == "":
		return Instance{}, errors.New("its VM has no address")
	}
	vm.Template = cmp.Or(vm.Template, request.Template)
	return c.instance(vm), c.deleteAll(ctx, request.Machine, vms, vm.ID)
}

// awaitCreation returns the VMs of a name, at least one, when the oldest has come up or
// failed. refusal is the error of the request for it, which counts only if none appears.
func (c Cloud) awaitCreation(ctx context.Context, machine string, refusal error) ([]VM, error) {
	for misses := 0; ; {
		vms, err := c.named(ctx, machine)
		patience, reason := looksAfterFailure, cmp.Or(refusal, err)
		switch {
		case len(vms) > 0 && vms[0].Status != Creating:
			return vms, nil
		case len(vms) > 0:
			misses, reason = 0, errors.New("its VM is still being created")
		case reason == nil:
			patience, reason = looksAfterSuccess, errors.New("the provider accepted the request for its VM, but does not list it")
		}
		if misses++; misses >= patience {
			return nil, reason
		}
		if err := c.pause(ctx, reason); err != nil {
			return nil, err
		}
	}
}

// Release goes by name, so it also finds a VM whose creation was never answered.
func (c Cloud) Release(ctx context.Context, machine string, instance Instance) error {
	vms, err := c.named(ctx, machine)
	// A VM that has never been listed may be about to appear.
	for looks := 1; err == nil && len(vms) == 0 && instance.ID == "" && looks < looksAfterFailure; looks++ {
		if err = clock.Sleep(ctx, c.Pause); err == nil {
			vms, err = c.named(ctx, machine)
		}
	}
	if err == nil {
		err = c.deleteAll(ctx, machine, vms, "")
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(c.knownHosts(machine))
}

// DeleteDuplicates deletes the other VMs that have the instance's name.
func (c Cloud) DeleteDuplicates(ctx context.Context, keep Instance) error {
	vms, err := c.named(ctx, keep.Machine)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(vms, func(vm VM) bool { return vm.ID == keep.ID }) {
		return fmt.Errorf("its VM, %s, is no longer listed, so the others of its name are kept", keep.ID)
	}
	return c.deleteAll(ctx, keep.Machine, vms, keep.ID)
}

// deleteAll deletes a machine's VMs, except the one to keep, and returns when the
// cloud lists them no more.
func (c Cloud) deleteAll(ctx context.Context, machine string, vms []VM, keep string) error {
	accepted, refusals := map[string]bool{keep: true}, 0
	for round := 0; slices.ContainsFunc(vms, func(vm VM) bool { return vm.ID != keep }); round++ {
		var refusal error
		for _, vm := range vms {
			if !accepted[vm.ID] {
				err := c.Delete(ctx, vm.ID)
				accepted[vm.ID], refusal = err == nil, errors.Join(refusal, err)
			}
		}
		if refusal != nil {
			if refusals++; refusals == looksAfterFailure || ctx.Err() != nil {
				return refusal
			}
		}
		var err error
		if round > 0 { // some drivers return only when the VM is gone
			err = c.pause(ctx, cmp.Or(refusal, errors.New("its VM is still being deleted")))
		}
		if err == nil {
			vms, err = c.named(ctx, machine)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// named lists the VMs of one machine, oldest first.
func (c Cloud) named(ctx context.Context, machine string) ([]VM, error) {
	vms, err := c.Driver.List(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(vms, func(vm VM) bool { return vm.Name != machine }), nil
}

// pause says what was awaited if time runs out.
func (c Cloud) pause(ctx context.Context, awaited error) error {
	if err := clock.Sleep(ctx, c.Pause); err != nil {
		return fmt.Errorf("%w: %w", err, awaited)
	}
	return nil
}
