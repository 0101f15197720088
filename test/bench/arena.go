package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/test/proxy"
)

// settle lets the controllers finish with one job before the next is timed.
const settle = 300 * time.Millisecond

// results holds a contest's standings, by phase and then by entrant.
type results [][]standing

type standing struct {
	timed []sample
	// audited is the run whose requests and memory were watched, which slows it.
	audited sample
}

// hold runs an audit round and then the timed ones. The entrants take turns to go first.
func (c contest) hold(ctx context.Context, dir string) (_ results, err error) {
	all := make(results, len(c.phases))
	for i := range all {
		all[i] = make([]standing, len(c.entrants))
	}
	a := &arena{dir: dir}
	defer func() { err = errors.Join(err, a.close()) }()
	for round := range 1 + c.rounds {
		for turn := range c.entrants {
			e := (round + turn) % len(c.entrants)
			if c.entrants[e].load.instances > 0 && (a.sandbox == nil || c.apart) {
				if err := errors.Join(a.close(), a.open(ctx, c)); err != nil {
					return nil, err
				}
			}
			samples, err := a.trial(ctx, c.entrants[e], c.phases, round == 0)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.entrants[e].name, err)
			}
			for p, s := range samples {
				if round == 0 {
					all[p][e].audited = s
				} else {
					all[p][e].timed = append(all[p][e].timed, s)
				}
			}
		}
	}
	return all, nil
}

// An arena is where trials run. Until it is opened, it has no cluster.
type arena struct {
	dir     string
	sandbox *sandbox.Sandbox
	proxy   *proxy.Proxy
	client  *kube.Client
	remote  bool
	trials  int
}

// open starts a sandbox, and warms its caches and those of the tools with a small job.
func (a *arena) open(ctx context.Context, c contest) (err error) {
	if a.sandbox, err = sandbox.Start(ctx, sandbox.Options{}); err != nil {
		return err
	}
	if a.proxy, err = proxy.Start(a.sandbox.Config, proxy.Options{Latency: c.latency}); err != nil {
		return err
	}
	if a.client, err = kube.New(a.sandbox.Config); err != nil {
		return err
	}
	a.remote = c.latency > 0
	for _, e := range c.entrants {
		e.load.instances, e.load.count = 1, min(e.load.count, 10)
		if e.load.kind != "" { // its CRDs would be in the way of the trial's
			e.load = load{chart: "service", kind: "chart", instances: 1}
		}
		for _, audit := range []bool{true, false} {
			if _, err := a.trial(ctx, e, c.phases[:1], audit); err != nil {
				return fmt.Errorf("%s, warming up: %w", e.name, err)
			}
		}
	}
	return nil
}

func (a *arena) close() (err error) {
	if a.proxy != nil {
		err = a.proxy.Stop()
	}
	if a.sandbox != nil {
		err = errors.Join(err, a.sandbox.Stop())
	}
	a.proxy, a.sandbox = nil, nil
	return err
}

// trial takes an entrant through the phases.
func (a *arena) trial(ctx context.Context, e entrant, phases []phase, audit bool) ([]sample, error) {
	a.trials++
	j := job{load: e.load, dir: a.dir, prefix: fmt.Sprintf("t%d", a.trials)}
	samples := make([]sample, len(phases))
	for i, p := range phases {
		var err error
		j.phase = p
		if samples[i], err = a.perform(ctx, e.tool, j, audit); err != nil {
			return nil, fmt.Errorf("%s: %w", p.title, err)
		}
	}
	if !audit || j.install || e.name == "status" {
		return samples, nil
	}
	// An update that changes nothing has done its work only if it would have found drift.
	err := j.damage(ctx, a.client)
	if err == nil {
		_, err = a.perform(ctx, e.tool, j, false)
	}
	if err != nil {
		return nil, fmt.Errorf("restoring a deleted object: %w", err)
	}
	return samples, nil
}

func (a *arena) perform(ctx context.Context, tool tool, j job, audit bool) (s sample, err error) {
	commands, err := tool(j)
	err = errors.Join(err, j.generate())
	if err != nil {
		return s, err
	}
	if a.sandbox == nil {
		return measure(ctx, a.dir, os.DevNull, commands, audit)
	}
	kubeconfig := a.sandbox.Kubeconfig
	if audit || a.remote {
		kubeconfig = a.proxy.Kubeconfig
	}
	time.Sleep(settle)
	a.proxy.Forget()
	if s, err = measure(ctx, a.dir, kubeconfig, commands, audit); err != nil {
		return s, err
	}
	s.requests = len(a.proxy.Requests())
	s.storedKiB, err = j.storedKiB(ctx, a.client)
	return s, errors.Join(err, j.verify(ctx, a.client))
}
