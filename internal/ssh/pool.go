package ssh

import (
	"context"
	"fmt"
	"sync"

	"github.com/planrun/planrun/internal/secret"
)

// Options are the SSH settings that apply to every host.
type Options struct {
	// ConfigFile is read in place of the user's and the system's, as with `ssh -F`.
	ConfigFile string
	// AcceptNew trusts, and records, the key of a host that has none on record.
	AcceptNew bool
	// Mask, if set, is given the output of secret commands, to mask it.
	Mask *secret.Mask
}

// A Pool keeps one connection to each host. It is safe for concurrent use.
type Pool struct {
	options Options

	mu    sync.Mutex
	hosts map[Target]*Host
	names map[string]Target

	recording sync.Mutex // of host keys
}

// NewPool returns a pool with no connections yet.
func NewPool(options Options) *Pool {
	return &Pool{options: options, hosts: map[Target]*Host{}, names: map[string]Target{}}
}

// Name lets [Pool.Lookup] find a target by a name of the caller's.
func (p *Pool) Name(name string, target Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.names[name] = target
}

// Lookup returns the host of that name, or else of that destination.
func (p *Pool) Lookup(name string) (*Host, error) {
	p.mu.Lock()
	target, named := p.names[name]
	p.mu.Unlock()
	if named {
		return p.Host(target), nil
	}
	target, err := ParseTarget(name)
	if err != nil {
		return nil, err
	}
	return p.Host(target), nil
}

// Host returns the target's host, which connects when it is first used.
func (p *Pool) Host(target Target) *Host {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hosts[target] == nil {
		p.hosts[target] = newHost(p, target)
	}
	return p.hosts[target]
}

// Close ends every connection.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, host := range p.hosts {
		if connection := host.connection.Load(); connection != nil {
			_ = connection.Close()
		}
	}
}

// HostName returns the name or address that ssh_config gives the target.
func (p *Pool) HostName(ctx context.Context, target Target) (string, error) {
	s, err := p.options.resolve(ctx, target)
	if err != nil {
		return "", fmt.Errorf("%s: %w", target.Address, err)
	}
	return s.host, nil
}

// String names the pool as the target of a plan.
func (*Pool) String() string { return "hosts" }

// Hosts returns the pool, so that it can be the whole target of a plan.
func (p *Pool) Hosts() *Pool { return p }
