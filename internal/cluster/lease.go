package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	locks "github.com/planrun/planrun/internal/state"
)

// farewell bounds giving the Lease back, which otherwise expires by itself.
const farewell = 5 * time.Second

// A lease keeps out runs from other checkouts, from when the API server first
// answers. Only a rival stops a run: one that cannot write the Lease goes on with
// a warning, since it may be the run that mends the cluster.
type lease struct {
	operation string
	stop      context.CancelCauseFunc
	asked     bool
	lock      *locks.Lock
}

// lock takes the checkout's lock, and prepares for the Lease. The context ends if that is lost.
func (c *Cluster) lock(ctx context.Context, operation string) (_ context.Context, unlock func(), err error) {
	unlockLedger, err := c.ledger.lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	run, stop := context.WithCancelCause(ctx)
	c.lease = lease{operation: "cluster " + operation, stop: stop}
	return run, func() {
		defer unlockLedger()
		if stop(nil); c.lease.lock != nil {
			// After a destroy there is no API server to wait for.
			ctx, cancel := context.WithTimeout(kube.WithRequestOptions(context.WithoutCancel(ctx), func(hooks *kube.RequestOptions) { hooks.NoRetry = true }), farewell)
			defer cancel()
			c.lease.lock.Release(ctx)
		}
	}, nil
}

// leaseStore's name has a dot, so no instance of a taskserv can have it.
func (c *Cluster) leaseStore(client *kube.Client) *locks.Store {
	return &locks.Store{Client: client, Namespace: metav1.NamespaceSystem, Name: "cluster." + c.Name}
}

// patience outlasts the Lease of a run that was killed.
func (c *Cluster) patience() time.Duration {
	return 3 * cmp.Or(c.options.Lease, locks.DefaultLeaseDuration)
}

// needsLease reports whether the Lease can be asked for now. What was observed
// before it is held may be a rival's unfinished work, and must be observed again.
func (c *Cluster) needsLease() bool { return c.server != "" && !c.lease.asked }

// takeLease returns the rival that it waited for, if any.
func (c *Cluster) takeLease(ctx context.Context, server string) (rival string, err error) {
	c.lease.asked = true
	bounded, cancel := context.WithTimeout(ctx, c.patience()+surveyTimeout)
	defer cancel()
	d, err := c.door(bounded, server)
	if err == nil {
		c.lease.lock, err = c.leaseStore(d.client).Lock(bounded, locks.LockRequest{
			Operation: c.lease.operation, Timeout: c.patience(), LeaseDuration: c.options.Lease,
			OnWait: func(holder string) {
				rival = holder
				c.emit(engine.Event{Type: engine.EventNote, Name: c.Name, Message: "waiting for the lock, held by " + holder})
			},
		})
	}
	if err == nil {
		go c.lease.watch(ctx)
		return rival, nil
	}
	holder, silence := c.leaseHolder(ctx, server)
	switch rival = cmp.Or(holder, rival); {
	case ctx.Err() != nil:
	case rival != "":
		return rival, fmt.Errorf("another planrun is changing this cluster: %s; watch it with `planrun cluster status`", rival)
	case silence != nil: // a rival may have stopped the API server, so ask again once it is back
		c.lease.asked = false
	default:
		c.warn("going on with nothing to keep out a run from another checkout: %v", err)
	}
	return rival, context.Cause(ctx)
}

func (l *lease) watch(ctx context.Context) {
	select {
	case <-l.lock.Lost():
		l.stop(locks.ErrLockLost)
	case <-ctx.Done():
	}
}

// keepLease moves the Lease's renewal to a server that the next steps leave
// running, and makes sure that no rival has taken it meanwhile.
func (c *Cluster) keepLease(ctx context.Context, server string) error {
	if c.lease.lock == nil || server == "" {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, c.patience())
	defer cancel()
	d, err := c.door(bounded, server)
	if err == nil {
		c.lease.lock.SetClient(d.client)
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
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	d, err := c.door(ctx, server)
	if err != nil {
		return "", err
	}
	if err := answers(ctx, d.client, server); err != nil {
		return "", err
	}
	holder, _ := c.leaseStore(d.client).Holder(ctx) // a Lease that cannot be read keeps nobody out
	return holder, nil
}
