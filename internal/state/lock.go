package state

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/user"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/kube"
)

// DefaultLeaseDuration is how long a lock outlives its holder's last sign of life.
const DefaultLeaseDuration = 10 * time.Second

// lockRetry is how often a waiting run looks at the lock. Expiry is no event,
// so a watch could not replace this.
const lockRetry = 250 * time.Millisecond

// A LockRequest is the terms on which to take the lock.
type LockRequest struct {
	Operation string
	// Timeout is how long to wait for another run, and OnWait is told who holds the lock.
	Timeout time.Duration
	OnWait  func(holder string)
	// LeaseDuration overrides [DefaultLeaseDuration].
	LeaseDuration time.Duration
	// Wary takes an expired lease only after watching it go unrenewed for its whole
	// length. That is for holders that cannot renew while they restart the API server.
	Wary bool
}

func (s *Store) leaseRef() kube.Ref { return kube.Leases.Ref(s.Namespace, "planrun."+s.Name) }

// Whoami names this process for the history and for runs that wait on it.
func Whoami() string {
	name := "unknown"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	host, _ := os.Hostname() // an empty name will do
	return name + "@" + host
}

// Holder names the live run that has the lock, or is empty if none has.
func (s *Store) Holder(ctx context.Context) (string, error) {
	lease, err := s.Client.Get(ctx, s.leaseRef())
	if err != nil || lease == nil || s.expired(lease) {
		return "", err
	}
	return holderOf(lease), nil
}

// Lock takes the instance's lock, and keeps it until [Lock.Release].
func (s *Store) Lock(ctx context.Context, request LockRequest) (*Lock, error) {
	lock := &Lock{
		store: s, lease: request.LeaseDuration,
		identity: fmt.Sprintf("%s (%s, pid %d) #%s", Whoami(), request.Operation, os.Getpid(), rand.Text()[:8]),
	}
	if lock.lease == 0 {
		lock.lease = DefaultLeaseDuration
	}
	lock.client.Store(s.Client)
	var rival *kube.Object // the lease, as last seen
	// It is counted in looks, so that time without an API server does not count.
	var unrenewed time.Duration
	deadline, told := time.Now().Add(request.Timeout), ""
	for {
		if rival == nil || s.expired(rival) && (!request.Wary || unrenewed >= lock.lease) || lock.owns(rival) {
			err := lock.write(ctx, rival)
			if err == nil {
				lock.keep(ctx)
				return lock, nil
			}
			if !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) && (rival == nil || !apierrors.IsNotFound(err)) {
				return nil, fmt.Errorf("taking the lock: %w", err)
			}
		} else {
			holder := holderOf(rival)
			if !time.Now().Before(deadline) {
				return nil, fmt.Errorf("%s/%s is locked by %s; gave up after %s (--lock-timeout)", s.Namespace, s.Name, holder, request.Timeout)
			}
			if holder != told {
				told = holder
				request.OnWait(holder)
			}
			if err := clock.Sleep(ctx, lockRetry); err != nil {
				return nil, err
			}
		}
		latest, err := s.Client.Get(ctx, s.leaseRef())
		if err != nil {
			return nil, fmt.Errorf("taking the lock: %w", err)
		}
		if unrenewed += lockRetry; rival == nil || latest == nil || latest.GetResourceVersion() != rival.GetResourceVersion() {
			unrenewed = 0
		}
		rival = latest
	}
}

func holderOf(lease *kube.Object) string {
	holder, _, _ := strings.Cut(kube.Field[string](lease, "spec", "holderIdentity"), " #")
	return holder
}

// expired compares the server's stamp on the last renewal with the server's
// clock, so that no client's clock matters. The stamp is cut to the second.
func (s *Store) expired(lease *kube.Object) bool {
	renewed := lease.GetCreationTimestamp().Time
	for _, entry := range lease.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(renewed) {
			renewed = entry.Time.Time
		}
	}
	duration := time.Duration(kube.Field[int64](lease, "spec", "leaseDurationSeconds")) * time.Second
	return s.Client.Now().After(renewed.Add(duration + time.Second))
}

// write creates the lease, or takes over the one given.
func (l *Lock) write(ctx context.Context, current *kube.Object) (err error) {
	ref, began := l.store.leaseRef(), time.Now()
	lease := l.store.labelled(ref)
	lease.Object["spec"] = map[string]any{
		"holderIdentity":       l.identity,
		"leaseDurationSeconds": int64(l.lease.Seconds()),
		"renewTime":            began.UTC().Format(metav1.RFC3339Micro),
	}
	if current == nil {
		lease, err = l.client.Load().Create(ctx, ref, lease, kube.Write{})
	} else {
		// With the UID, an update cannot bring back a lease that was released.
		lease.SetUID(current.GetUID())
		lease.SetResourceVersion(current.GetResourceVersion())
		lease, err = l.client.Load().Update(ctx, ref, lease)
	}
	if err == nil {
		l.renewed(lease, began)
	}
	return err
}
