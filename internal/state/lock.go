package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"os/user"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/kube"
)

// DefaultLeaseDuration is how long a lock must go unrenewed before another run takes it.
const DefaultLeaseDuration = 10 * time.Second

// pollInterval is how often a waiting run reads the lease. Expiry is no event,
// so a watch could not replace this.
const pollInterval = 250 * time.Millisecond

// A LockRequest holds the options of [Store.Lock].
type LockRequest struct {
	Operation string
	// Timeout is how long to wait for another run, and OnWait is told who holds the lock.
	Timeout time.Duration
	OnWait  func(holder string)
	// LeaseDuration overrides [DefaultLeaseDuration].
	LeaseDuration time.Duration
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

// Holder names the run that appears to have the lock, or is empty if none does.
// It goes by timestamps, so it is for reports only: see [Store.Lock].
func (s *Store) Holder(ctx context.Context) (string, error) {
	lease, err := s.Client.Get(ctx, s.leaseRef())
	if err != nil || lease == nil || s.looksExpired(lease) {
		return "", err
	}
	return holderOf(lease), nil
}

// Lock takes the instance's lock, and keeps it until [Lock.Release].
//
// It takes over another run's lease only after watching it go unrenewed for its
// whole duration, as Kubernetes' leader election does. The holder stops writing
// sooner than that after its last renewal, so neither compares its clock with another.
func (s *Store) Lock(ctx context.Context, request LockRequest) (*Lock, error) {
	lock := &Lock{
		store: s, duration: cmp.Or(request.LeaseDuration, DefaultLeaseDuration),
		identity: fmt.Sprintf("%s (%s, pid %d) #%s", Whoami(), request.Operation, os.Getpid(), rand.Text()[:8]),
	}
	lock.client.Store(s.Client)
	var observed observation
	deadline, reported := time.Now().Add(request.Timeout), ""
	for {
		if lease := observed.lease; lease == nil || observed.expired(lock.duration) || lock.owns(lease) {
			err := lock.write(ctx, lease)
			if err == nil {
				lock.startRenewing(ctx)
				return lock, nil
			}
			if !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) && (lease == nil || !apierrors.IsNotFound(err)) {
				return nil, fmt.Errorf("taking the lock: %w", err)
			}
		} else {
			holder := holderOf(lease)
			// A short timeout must not let the lease of a long-dead run block every later one.
			abandoned := !observed.renewed && s.looksExpired(lease)
			if !abandoned && !time.Now().Before(deadline) {
				return nil, fmt.Errorf("%s/%s is locked by %s; gave up after %s (--lock-timeout)", s.Namespace, s.Name, holder, request.Timeout)
			}
			if holder != reported {
				reported = holder
				request.OnWait(holder)
			}
			if err := clock.Sleep(ctx, pollInterval); err != nil {
				return nil, err
			}
		}
		latest, err := s.Client.Get(ctx, s.leaseRef())
		if err != nil {
			return nil, fmt.Errorf("taking the lock: %w", err)
		}
		observed.update(latest, time.Now())
	}
}

// BreakLock removes the lock, whoever has it. A run that still does then stops.
func (s *Store) BreakLock(ctx context.Context) error {
	return s.Client.Delete(ctx, s.leaseRef(), metav1.DeleteOptions{})
}

func holderOf(lease *kube.Object) string {
	holder, _, _ := strings.Cut(kube.Field[string](lease, "spec", "holderIdentity"), " #")
	return holder
}

// write creates the lease, or takes over the one given.
func (l *Lock) write(ctx context.Context, current *kube.Object) (err error) {
	ref, began := l.store.leaseRef(), time.Now()
	lease := l.store.labelled(ref)
	lease.Object["spec"] = map[string]any{
		"holderIdentity":       l.identity,
		"leaseDurationSeconds": int64(math.Ceil(l.duration.Seconds())),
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
		l.recordRenewal(lease, began)
	}
	return err
}
