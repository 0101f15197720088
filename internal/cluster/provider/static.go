package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/ssh"
)

const (
	claimFile   = ssh.StateDir + "/machine.json"
	claimFormat = 1
)

// A Host is a machine that exists already.
type Host struct {
	ssh.Target
	NodeIP string `json:"node_ip"`
}

// Static assigns hosts from a list. A host in use has a claim file that names its machine.
type Static struct {
	Cluster string
	Hosts   map[string]Host
	SSH     *ssh.Pool
	// ProbeTimeout is how long a host may take to answer a probe.
	ProbeTimeout time.Duration
}

type claim struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	Machine string `json:"machine"`
}

// A probe is the result of inspecting one host.
type probe struct {
	Instance
	// server is the address and port at which the connection arrived.
	server string
	err    error
}

// List probes every host, which also checks that each is reachable, trusted, allows
// root, and is distinct. It returns the free hosts too and, with an error, the hosts
// that passed. An unreachable host with no known machine is returned as free and
// Unreachable, though it may hold a machine.
func (s Static) List(ctx context.Context, known []Instance) ([]Instance, error) {
	names, hosts, assigned := slices.Sorted(maps.Keys(s.Hosts)), map[string]Host{}, map[string]Instance{}
	maps.Copy(hosts, s.Hosts)
	for _, instance := range known {
		if instance.Address != "" {
			assigned[instance.Host] = instance // of two records, the newer wins
		}
		if _, listed := hosts[instance.Host]; !listed && instance.Target.Address != "" {
			names, hosts[instance.Host] = append(names, instance.Host), Host{Target: instance.Target, NodeIP: instance.Address}
		}
	}
	probes := make([]probe, len(names))
	_ = fanout.All(len(names), maxConcurrentProbes, func(i int) error {
		probes[i].err = withProbeTimeout(ctx, s.ProbeTimeout, func(ctx context.Context) error {
			probes[i] = s.probe(ctx, names[i], hosts[names[i]])
			return probes[i].err
		})
		return nil // each error is classified below
	})

	var errs []error
	var instances []Instance
	seen := map[string]string{}
	for i, p := range probes {
		last, inUse := assigned[names[i]]
		duplicate := cmp.Or(seen[p.server], seen[p.Machine])
		switch {
		case ssh.IsUnreachable(p.err) && inUse:
			last.Unreachable = true
			instances = append(instances, last)
		case ssh.IsUnreachable(p.err):
			instances = append(instances, Instance{Host: names[i], Unreachable: true, Failure: p.err.Error()})
		case p.err != nil:
			errs = append(errs, fmt.Errorf("host %s: %w", names[i], p.err))
		case duplicate != "" && i < len(s.Hosts):
			errs = append(errs, fmt.Errorf("hosts %s and %s are one machine, or copies of one", duplicate, names[i]))
		case duplicate != "": // the host has been renamed
		case p.Machine != "":
			seen[p.Machine] = names[i]
			fallthrough
		default:
			instances, seen[p.server] = append(instances, p.Instance), names[i]
		}
	}
	return instances, errors.Join(errs...)
}

// Find is List for the hosts of the known machines alone.
func (s Static) Find(ctx context.Context, known []Instance) ([]Instance, error) {
	s.Hosts = maps.Clone(s.Hosts)
	maps.DeleteFunc(s.Hosts, func(name string, _ Host) bool {
		return !slices.ContainsFunc(known, func(k Instance) bool { return k.Host == name })
	})
	return s.List(ctx, known)
}

func (s Static) probe(ctx context.Context, name string, declared Host) (p probe) {
	p.Instance = Instance{Host: name, Target: declared.Target}
	host := s.SSH.Host(declared.Target)
	if p.err = host.CheckRoot(ctx); p.err != nil {
		return p
	}
	if p.PublicAddress, p.err = s.SSH.HostName(ctx, declared.Target); p.err != nil {
		return p
	}
	// sudo would drop the variable, and the claim file is world-readable.
	stdout, err := host.Run(ctx, ssh.Command{AsUser: true, Script: `set -- $SSH_CONNECTION; echo "$3 $4"; [ ! -e ` + claimFile + ` ] || cat ` + claimFile})
	if p.err = err; err != nil {
		return p
	}
	connection, claimJSON, _ := strings.Cut(stdout, "\n")
	var held claim
	damaged := json.Unmarshal([]byte(claimJSON), &held) != nil && strings.HasPrefix(claimJSON, "{")
	arrival, port, _ := strings.Cut(connection, " ")
	p.Address, p.Machine = cmp.Or(declared.NodeIP, arrival), held.Machine
	p.server = p.Address + " " + port
	switch {
	case held.Format > claimFormat:
		p.err = errors.New("a newer planrun has claimed it; upgrade planrun")
	case held.Machine != "" && held.Cluster != s.Cluster:
		p.err = fmt.Errorf("it is machine %s of the cluster %s", held.Machine, held.Cluster)
	case damaged:
		p.err = errors.New("its claim, /var/lib/planrun/machine.json, is damaged")
	}
	return p
}

// Create claims the request's host. `ln` fails if the claim file exists, so only one
// of two concurrent runs gets the host.
func (s Static) Create(ctx context.Context, request Request) (Instance, error) {
	declared := s.Hosts[request.Host]
	record, _ := json.Marshal(claim{Format: claimFormat, Cluster: s.Cluster, Machine: request.Machine}) // it always encodes
	_, err := s.SSH.Host(declared.Target).Run(ctx, ssh.Command{Env: map[string]string{"CLAIM": string(record)}, Script: `
		umask 022
		mkdir -p ` + ssh.StateDir + ` && cd ` + ssh.StateDir + ` && chmod 755 .
		printf '%s\n' "$CLAIM" >claim.$$
		sync claim.$$ 2>/dev/null || true
		ln claim.$$ machine.json 2>/dev/null || true
		rm claim.$$`})
	if err != nil {
		return Instance{}, err
	}
	p := s.probe(ctx, request.Host, declared)
	if p.err == nil && p.Machine != request.Machine {
		p.err = fmt.Errorf("host %s is already machine %s", request.Host, p.Machine)
	}
	return p.Instance, p.err
}

// Release gives a host back.
func (s Static) Release(ctx context.Context, _ string, instance Instance) error {
	if instance.Unreachable || instance.Machine == "" {
		return nil
	}
	_, err := s.SSH.Host(instance.Target).Run(ctx, ssh.Command{Script: "rm -f " + claimFile})
	return err
}

// DeleteDuplicates has nothing to do: List refuses two hosts with one claim.
func (Static) DeleteDuplicates(context.Context, Instance) error { return nil }

// EnsureInfrastructure has nothing to do: hosts share nothing that planrun makes.
func (Static) EnsureInfrastructure(context.Context) error { return nil }

// DeleteInfrastructure has nothing to do.
func (Static) DeleteInfrastructure(context.Context) error { return nil }
