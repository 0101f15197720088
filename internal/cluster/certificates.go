package cluster

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
)

// renewBefore is shorter than 90 days, so that k3s, which renews certificates at
// startup within that window, does renew them.
const renewBefore = 60 * 24 * time.Hour

// observeCertificates reads them over SSH, since the API is unusable once they expire.
func (c *Cluster) observeCertificates(ctx context.Context, s *state) error {
	installed := s.where(func(r *record) bool { return r.HasNode && r.usable() })
	return forEachMachine(installed, func(r *record) error {
		text, err := c.query(ctx, r.Name, "certificates", "stdout")
		if err != nil && ctx.Err() == nil {
			c.warn("the certificates of %s cannot be read: %v", r.Name, err)
		}
		c.store.mu.Lock()
		defer c.store.mu.Unlock()
		if r.expires = earliestExpiry([]byte(text)); !r.expires.IsZero() {
			r.Expiring, r.Expired = time.Until(r.expires) < renewBefore, time.Until(r.expires) < 0
		}
		return context.Cause(ctx)
	})
}

// earliestExpiry returns when the first certificate expires. It skips CAs, which a
// renewal does not extend.
func earliestExpiry(text []byte) (end time.Time) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if leaf, err := x509.ParseCertificate(block.Bytes); err == nil && !leaf.IsCA && (end.IsZero() || leaf.NotAfter.Before(end)) {
			end = leaf.NotAfter
		}
	}
	return end
}

// renew stays recorded as in progress until the machine is healthy. Otherwise the next
// run would see new certificates, and miss that the server never came back.
func (j job) renew(ctx context.Context) error {
	before := j.cluster.store.machine(j.Machine).Applied
	begun, done := before, before
	if before.InProgress == "" || before.InProgress == topology.Renewing {
		begun.InProgress, done.InProgress = topology.Renewing, ""
	}
	if err := j.edit(func(r *record) { r.Applied = begun }); err != nil {
		return err
	}
	// While the API is down, the Node's annotation may be newer than the state file.
	apiUp := j.cluster.server != ""
	if apiUp {
		j.recordAs("record-intent", begun)
	}
	if err := j.operations(ctx, j.machineParams(), "renew"); err != nil {
		return err
	}
	j.addFunc("forget-kubeconfig", func(context.Context, *engine.Call) error {
		j.cluster.forgetKubeconfig(j.Machine)
		return nil
	})
	j.waitReady("")
	if apiUp {
		j.record(done)
	}
	if err := j.run(ctx); err != nil {
		return err
	}
	return j.edit(func(r *record) { r.Applied = done })
}
