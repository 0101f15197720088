package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
	locks "github.com/planrun/planrun/internal/state"
)

// releaseTimeout bounds the release of the Lease, which otherwise expires by itself.
const releaseTimeout = 5 * time.Second

// A lease excludes runs from other checkouts, once the API server is reachable. Only
// another holder stops a run. A run that cannot write the Lease continues with a
// warning, since it may be the one that repairs the cluster.
type lease struct {
	operation string
	stop      context.CancelCauseFunc
	requested bool
	lock      *locks.Lock
}

// lock takes the checkout's lock, and prepares for the Lease. The context ends if that is lost.
func (c *Cluster) lock(ctx context.Context, operation string) (_ context.Context, unlock func(), err error) {
	unlockStore, err := c.store.lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	run, stop := context.WithCancelCause(ctx)
	c.lease = lease{operation: "cluster " + operation, stop: stop}
	return run, func() {
		defer unlockStore()
		stop(nil)
		c.releaseLease(ctx)
	}, nil
}

func (c *Cluster) releaseLease(ctx context.Context) {
	if c.lease.lock != nil {
		// After a destroy there is no API server to wait for.
		ctx, cancel := context.WithTimeout(kube.WithRequestOptions(context.WithoutCancel(ctx), func(options *kube.RequestOptions) { options.NoRetry = true }), releaseTimeout)
		defer cancel()
		c.lease.lock.Release(ctx)
	}
	c.lease.lock, c.lease.requested = nil, false
}

// leaseStore's name has a dot, so no instance of a taskserv can have it.
func (c *Cluster) leaseStore(client *kube.Client) *locks.Store {
	return &locks.Store{Client: client, Namespace: metav1.NamespaceSystem, Name: "cluster." + c.Name}
}

// lockTimeout is long enough for the Lease of a killed run to expire.
func (c *Cluster) lockTimeout() time.Duration {
	return 3 * cmp.Or(c.options.Lease, locks.DefaultLeaseDuration)
}

// needsLease reports whether the Lease should be acquired now. The cluster must then
// be observed again, since another run may have been changing it.
func (c *Cluster) needsLease() bool { return c.server != "" && !c.lease.requested }

// observeLocked observes the cluster under the Lease, if an API server answers.
func (c *Cluster) observeLocked(ctx context.Context, observe func(context.Context) (topology.Observed, error)) (topology.Observed, error) {
	observed, err := observe(ctx)
	for c.needsLease() {
		if _, err := c.acquireLease(ctx, c.server); err != nil {
			return observed, err
		}
		observed, err = observe(ctx)
	}
	return observed, err
}

// acquireLease returns the other run that it waited for, if any.
func (c *Cluster) acquireLease(ctx context.Context, server string) (otherRun string, err error) {
	c.lease.requested = true
	bounded, cancel := context.WithTimeout(ctx, c.lockTimeout()+apiTimeout)
	defer cancel()
	conn, err := c.apiConnection(bounded, server)
	if err == nil {
		c.lease.lock, err = c.leaseStore(conn.client).Lock(bounded, locks.LockRequest{
			Operation: c.lease.operation, Timeout: c.lockTimeout(), LeaseDuration: c.options.Lease,
			OnWait: func(holder string) {
				otherRun = holder
				c.emit(engine.Event{Type: engine.EventNote, Name: c.Name, Message: "waiting for the lock, held by " + holder})
			},
		})
	}
	if err == nil {
		go stopWhenLost(ctx, c.lease.lock, c.lease.stop)
		return otherRun, nil
	}
	holder, apiErr := c.leaseHolder(ctx, server)
	otherRun = cmp.Or(holder, otherRun)
	switch {
	case ctx.Err() != nil:
	case otherRun != "":
		return otherRun, refuse(Busy, "another planrun is changing this cluster: %s; watch it with `planrun cluster status`", otherRun)
	case apiErr != nil: // another run may have stopped the API server, so retry once it is back
		c.lease.requested = false
	default:
		c.warn("going on with nothing to keep out a run from another checkout: %v", err)
	}
	return otherRun, context.Cause(ctx)
}

func stopWhenLost(ctx context.Context, lock *locks.Lock, stop context.CancelCauseFunc) {
	select {
	case <-lock.Lost():
		stop(locks.ErrLockLost)
	case <-ctx.Done():
	}
}

// renewLeaseVia moves the Lease's renewal to a server that the next steps leave
// running, and checks that no other run has taken the Lease.
func (c *Cluster) renewLeaseVia(ctx context.Context, server string) error {
	if c.lease.lock == nil || server == "" {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, c.lockTimeout())
	defer cancel()
	conn, err := c.apiConnection(bounded, server)
	if err == nil {
		c.lease.lock.SetClient(conn.client)
		err = c.lease.lock.Check(bounded)
	}
	if errors.Is(err, locks.ErrLockLost) {
		return err
	}
	if err != nil && ctx.Err() == nil {
		c.warn("going on, though the lock cannot be renewed through %s: %v", server, err)
	}
	return context.Cause(ctx)
}

// leaseHolder names the live run that holds the Lease. Its error means that the API server is down.
func (c *Cluster) leaseHolder(ctx context.Context, server string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	conn, err := c.apiConnection(ctx, server)
	if err != nil {
		return "", err
	}
	if err := pingAPI(ctx, conn.client, server); err != nil {
		return "", err
	}
	holder, _ := c.leaseStore(conn.client).Holder(ctx) // an unreadable Lease blocks no run
	return holder, nil
}
