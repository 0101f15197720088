package state

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/kube"
)

// ErrLockLost means that the lock expired and another run took it.
var ErrLockLost = errors.New("this run lost its lock to another, and stopped writing")

// A Lock is a Lease that this process holds and renews.
type Lock struct {
	store    *Store
	client   atomic.Pointer[kube.Client]
	identity string
	duration time.Duration

	stop    context.CancelFunc
	stopped chan struct{}
	lost    chan struct{}

	mu        sync.Mutex
	object    *kube.Object
	safeUntil time.Time
	renewed   chan struct{} // closed at each renewal
}

// SetClient makes the lock renew through another API server of the same cluster.
func (l *Lock) SetClient(client *kube.Client) { l.client.Store(client) }

// Lost is closed when the lock is known to be lost.
func (l *Lock) Lost() <-chan struct{} { return l.lost }

// Check returns nil only while no other run can have the lock. If the last
// renewal is too old to prove that, as after a pause, it waits for the next.
func (l *Lock) Check(ctx context.Context) error {
	for {
		l.mu.Lock()
		safeUntil, renewed := l.safeUntil, l.renewed
		l.mu.Unlock()
		select {
		case <-l.lost:
			return ErrLockLost
		default:
		}
		// The monotonic clock stops while a machine sleeps; the wall clock does not.
		if now := time.Now(); now.Before(safeUntil) && now.Round(0).Before(safeUntil.Round(0)) {
			return nil
		}
		select {
		case <-renewed:
		case <-l.lost:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Release gives the lock up. If that fails, the lock expires by itself.
func (l *Lock) Release(ctx context.Context) {
	l.stop()
	<-l.stopped
	// A conflict may come from a renewal that was cut short, and had landed.
	for lease := l.object; l.owns(lease); {
		version := lease.GetResourceVersion()
		options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &version}}
		if err := l.client.Load().Delete(skipQueue(ctx), l.store.leaseRef(), options); !apierrors.IsConflict(err) {
			return
		}
		lease, _ = l.client.Load().Get(ctx, l.store.leaseRef())
	}
}

func (l *Lock) owns(lease *kube.Object) bool {
	return kube.Field[string](lease, "spec", "holderIdentity") == l.identity
}

func (l *Lock) recordRenewal(lease *kube.Object, began time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewed != nil {
		close(l.renewed)
	}
	// The margin is for a write that is on its way when the lease runs out.
	l.object, l.safeUntil, l.renewed = lease, began.Add(l.duration*7/10), make(chan struct{})
}

// startRenewing renews the lease in the background. It outlasts ctx, so that a run that
// is interrupted can still record how it ended.
func (l *Lock) startRenewing(ctx context.Context) {
	ctx, l.stop = context.WithCancel(skipQueue(context.WithoutCancel(ctx)))
	l.stopped, l.lost = make(chan struct{}), make(chan struct{})
	go func() {
		defer close(l.stopped)
		for clock.Sleep(ctx, l.duration/5) == nil {
			if !l.renew(ctx) {
				close(l.lost)
				return
			}
		}
	}()
}

// renew reports false only if the lease is gone or another's.
func (l *Lock) renew(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, l.duration/2)
	defer cancel()
	err := l.write(ctx, l.object)
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err) {
		return true
	}
	lease, err := l.client.Load().Get(ctx, l.store.leaseRef())
	if err == nil && l.owns(lease) {
		_ = l.write(ctx, lease) // the reply to an earlier renewal was lost
	}
	return err != nil || l.owns(lease)
}

func skipQueue(ctx context.Context) context.Context {
	return kube.WithRequestOptions(ctx, func(options *kube.RequestOptions) { options.SkipQueue = true })
}
