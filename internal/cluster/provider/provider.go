// Package provider gets machines for a cluster: from a list of hosts, or from a
// cloud. What a provider holds can always be listed again, so a cluster's state
// file is never the only record of a machine.
package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/planrun/planrun/internal/ssh"
)

const maxConcurrentProbes = 32

// A Provider is where machines come from: [Static] hosts, or a [Cloud]. Every method may be repeated.
type Provider interface {
	// List returns the cluster's machines. It is given those on record, oldest
	// first. With an error, it still returns those that it could find.
	List(ctx context.Context, known []Instance) ([]Instance, error)
	// Find is List for the known machines alone, and waits for no other.
	Find(ctx context.Context, known []Instance) ([]Instance, error)
	Create(ctx context.Context, request Request) (Instance, error)
	// Release takes a machine back. The instance's Machine is empty if List did not show it.
	Release(ctx context.Context, machine string, instance Instance) error
	// DeleteDuplicates deletes the other machines that have the instance's name.
	DeleteDuplicates(ctx context.Context, keep Instance) error
	// EnsureInfrastructure gets or creates what the machines share, such as a network.
	EnsureInfrastructure(ctx context.Context) error
	DeleteInfrastructure(ctx context.Context) error
}

// An Instance is a machine as its provider knows it. Its JSON is part of the state file.
type Instance struct {
	// Machine is its name, and Host that of its static host. A free host has no Machine.
	Machine string `json:"-"`
	Host    string `json:"-"`
	// ID is its cloud's name for it.
	ID string `json:"id,omitempty"`
	// Template is the digest of what it was made from.
	Template string     `json:"-"`
	Target   ssh.Target `json:"ssh,omitzero"`
	// Address is its IP address for other machines, and PublicAddress is for users.
	Address       string `json:"address,omitempty"`
	PublicAddress string `json:"public_address,omitempty"`

	// Unfinished means that it is still being made.
	Unfinished bool `json:"-"`
	// Unreachable means that it is presumed to exist, but does not answer.
	Unreachable bool `json:"-"`
	// Duplicated means that a second one has its name.
	Duplicated bool `json:"-"`
	// Failure is why the machine has failed for good, or why a free host is Unreachable.
	Failure string `json:"-"`
}

// A Request asks for one machine. Asking again gets the same one.
type Request struct {
	Machine, Host, Template string
	Shape                   Shape
}

// A Shape is a machine template. Its JSON is digested, so a new field must be omitted
// when empty, or every machine would be replaced.
type Shape struct {
	Hosts    []string `json:"hosts"`
	Spec     string   `json:"spec"`
	Image    string   `json:"image"`
	DiskSize int      `json:"disk_size"`
	// Params are for a program.
	Params map[string]any `json:"params,omitempty"`
}

// withProbeTimeout treats a host that accepts the login and then hangs, as with a dead
// disk, as unreachable.
func withProbeTimeout(ctx context.Context, timeout time.Duration, probe func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := probe(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return &ssh.UnreachableError{Err: fmt.Errorf("it did not run a command within %s", timeout)}
	}
	return err
}
