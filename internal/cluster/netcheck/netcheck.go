// Package netcheck checks that a cluster's pod network works: that a pod starts on every
// node, that it reaches the pods on other nodes, and that DNS answers it.
//
// The pods run the sandbox's own image, so nothing is pulled. They are probed from their hosts, over SSH.
package netcheck

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/ssh"
)

//go:embed probe.sh
var probeScript string

const (
	// maxPeers is how many other nodes each one tries. A small cluster tries every pair, and a large one stays linear.
	maxPeers      = 8
	maxConcurrent = 16
	retryInterval = 500 * time.Millisecond
	// requestTimeout bounds work that needs no waiting. Without it, requests to an API server that has gone are retried for ever.
	requestTimeout = time.Minute
)

// A Node is one to check.
type Node struct {
	Name string
	// Address is the one that other nodes send to.
	Address string
	// Image is one that the node has, and that runs until it is stopped.
	Image string
	Host  *ssh.Host
}

// A Check is one run over a cluster's nodes.
type Check struct {
	// Cluster labels the pods.
	Cluster string
	Client  *kube.Client
	Nodes   []Node
	// DNS means that the cluster has a DNS server.
	DNS bool
	// Ports is what the pod network needs between nodes, such as "UDP 8472", if that is known.
	Ports string
	// StartTimeout bounds the pods' start, and Patience the time that the network then has to settle.
	StartTimeout, Patience time.Duration
	// Warn is told of what could not be checked.
	Warn func(format string, args ...any)
}

// A probe is a node's running pod, and what it has yet to see.
type probe struct {
	Node
	uid, ip    string
	unreached  []*probe
	unresolved bool
}

func (p *probe) pending() bool { return len(p.unreached) > 0 || p.unresolved }

// Run returns what does not work, and deletes its pods however it ends.
func (c Check) Run(ctx context.Context) (err error) {
	defer func() { err = errors.Join(err, DeletePods(context.WithoutCancel(ctx), c.Client, c.Cluster)) }()
	probes, err := c.startPods(ctx)
	if err != nil {
		return err
	}
	for i, p := range probes {
		p.unresolved = c.DNS
		for step := range min(len(probes)-1, maxPeers) {
			p.unreached = append(p.unreached, probes[(i+1+step)%len(probes)])
		}
	}
	// Routes, Services and the DNS server all come a little after a Node is Ready.
	for deadline := time.Now().Add(c.Patience); ; {
		last := time.Now().After(deadline)
		if err := fanout.All(len(probes), maxConcurrent, func(i int) error { return c.look(ctx, probes[i]) }); err != nil {
			return err
		}
		if !slices.ContainsFunc(probes, (*probe).pending) {
			return nil
		}
		if last {
			return errors.New(describe(probes, c.Ports, c.dnsServerFault(ctx)))
		}
		if err := clock.Sleep(ctx, retryInterval); err != nil {
			return err
		}
	}
}

// look tries once what the probe has yet to see.
func (c Check) look(ctx context.Context, p *probe) error {
	if !p.pending() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var peers []string
	for _, peer := range p.unreached {
		peers = append(peers, peer.ip)
	}
	env := map[string]string{"POD": p.uid, "PEERS": strings.Join(peers, " "), "DNS": strconv.FormatBool(p.unresolved)}
	findings, err := p.Host.Run(ctx, ssh.Command{Script: probeScript, Env: env})
	if err != nil {
		return fmt.Errorf("%s: %w", p.Name, err)
	}
	for line := range strings.Lines(findings) {
		switch finding, detail, _ := strings.Cut(strings.TrimSpace(line), " "); finding {
		case "reached":
			p.unreached = slices.DeleteFunc(p.unreached, func(peer *probe) bool { return peer.ip == detail })
		case "resolved":
			p.unresolved = false
		case "blind":
			c.Warn("the pod network is not checked from %s: %s", p.Name, detail)
			p.unreached, p.unresolved = nil, false
		}
	}
	return nil
}
