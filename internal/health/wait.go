package health

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

const (
	// DefaultFailAfter outlasts the kubelet's first back-off of 10 seconds, so
	// that a pod that crashes once is seen to recover.
	DefaultFailAfter = 15 * time.Second
	// tickInterval is how often the watched objects are diagnosed.
	tickInterval = 300 * time.Millisecond
	// watchPodsAfter spares a quick rollout the three watches that a diagnosis needs.
	watchPodsAfter = time.Second
)

var warningEvents = metav1.ListOptions{FieldSelector: "type=Warning"}

// A Waiter waits for objects to be ready.
type Waiter struct {
	Client *kube.Client
	// Condition, if set, is what the objects must reach: see [StatusOf].
	Condition string
	// AllowSuspended accepts a Job that is declared suspended. Leave it unset to wait for a Job to run.
	AllowSuspended bool
	// FailAfter is how long an object may stay in a state that waiting will not mend.
	FailAfter time.Duration
	// ReplaceStale, if set, is given a StatefulSet's pod that blocks its rollout.
	ReplaceStale func(pod kube.Ref) error
}

// A target is one object that is waited for.
type target struct {
	ref    kube.Ref
	cache  *kube.Cache
	object *kube.Object
	status Status

	pods, replicaSets, events  *kube.Cache // nil until a diagnosis is needed
	problem                    problem
	watchedSince, failingSince time.Time
	replacedUID                string // of the last stale pod that was deleted
	pendingTicks               uint   // for which a claim has been Pending
}

// Wait watches the objects until each has been ready. It gives up early on one
// that cannot become ready, and its error then has the events and the log.
func (w Waiter) Wait(ctx context.Context, refs []kube.Ref) error {
	watcher := w.Client.Watch(ctx)
	defer watcher.Close()
	caches := watcher.CacheEach(refs)
	pending := make([]*target, len(refs))
	for i, ref := range refs {
		pending[i] = &target{ref: ref, cache: caches[ref.ID], status: waiting("the server has not answered")}
	}

	began, ticker := time.Now(), time.NewTicker(tickInterval)
	defer ticker.Stop()
	events := map[string]*kube.Cache{} // by namespace
	for reported := ""; len(pending) > 0; {
		onTick := false
		select {
		case <-watcher.Changed():
		case <-ticker.C:
			onTick = true
		case <-ctx.Done():
			return w.report(ctx, worstOf(pending), "is not ready")
		}

		for _, t := range pending {
			if onTick && time.Since(began) >= watchPodsAfter {
				t.watchRelated(watcher, events)
			}
			if err := w.update(ctx, t, onTick); err != nil {
				return err
			}
		}
		pending = slices.DeleteFunc(pending, func(t *target) bool { return t.status.Ready })
		if len(pending) > 0 && onTick {
			if message := progress(pending); message != reported {
				reported = message
				kube.Notify(ctx, engine.EventWaiting, message)
			}
		}
	}
	return nil
}

// update refreshes the target's status, and on a tick its problem too.
func (w Waiter) update(ctx context.Context, t *target, onTick bool) error {
	object, synced, err := t.cache.Get(t.ref.Name)
	if err != nil {
		return fmt.Errorf("%s: %w", t.ref.ID, err)
	}
	if !synced {
		return nil
	}
	if object == nil && t.ref.Is(kube.Jobs) {
		object = t.cache.Deleted(t.ref.Name) // its time to live may be zero
	}
	if object != t.object || object == nil {
		t.object, t.status = object, StatusOf(t.ref, object, w.Condition)
		t.status.Ready = t.status.Ready || t.status.Suspended && w.AllowSuspended
	}
	if t.status.Failed {
		return w.report(ctx, t, "failed")
	}
	if t.status.Ready || object == nil || !onTick {
		return nil
	}
	if t.ref.Is(kube.Claims) && w.Condition == "" {
		// The event that tells may come late, so ask again at each power of two.
		t.pendingTicks++
		if bits.OnesCount(t.pendingTicks) == 1 && WaitsForFirstConsumer(ctx, w.Client, object) {
			t.status = ready()
			return nil
		}
	}
	if t.pods != nil {
		t.problem = diagnoseWorkload(object, related{pods: t.pods.All(), replicaSets: t.replicaSets.All(), events: t.events.All()})
	}
	return w.handleProblem(ctx, t)
}

// handleProblem replaces a stale pod, or fails the wait once a fatal problem has lasted.
func (w Waiter) handleProblem(ctx context.Context, t *target) error {
	if pod := t.problem.pod; t.problem.stalePod && w.ReplaceStale != nil {
		if t.replacedUID == string(pod.UID) {
			return nil
		}
		t.replacedUID = string(pod.UID)
		return w.ReplaceStale(kube.Pods.Ref(pod.Namespace, pod.Name))
	}
	level := t.problem.severity
	if t.status.Stalled {
		level = fatal
	}
	switch {
	case level < suspect:
		t.failingSince = time.Time{}
	case t.failingSince.IsZero():
		t.failingSince = time.Now()
	case level == fatal && time.Since(t.failingSince) >= w.gracePeriod(t):
		if !w.missingNowExists(ctx, t.problem) {
			return w.report(ctx, t, "cannot become ready")
		}
		t.failingSince = time.Now()
	}
	return nil
}

// missingNowExists reports whether the object that a pod is said to lack has been
// created since. The kubelet retries only after a back-off, and its event stays.
func (w Waiter) missingNowExists(ctx context.Context, found problem) bool {
	if found.missing == nil {
		return false
	}
	object, _ := w.Client.Get(ctx, *found.missing) // if it cannot be read, believe the pod
	return object != nil
}

// gracePeriod is how long a fatal problem may last. A controller whose pods are
// refused backs off for up to as long as it has been trying, so that is added.
func (w Waiter) gracePeriod(t *target) time.Duration {
	period := cmp.Or(w.FailAfter, DefaultFailAfter)
	if t.problem.createRefused {
		period += t.failingSince.Sub(t.watchedSince)
	}
	return period
}

func (t *target) watchRelated(watcher *kube.Watcher, events map[string]*kube.Cache) {
	if t.pods != nil || t.object == nil || !t.ref.RunsPods() {
		return
	}
	if events[t.ref.Namespace] == nil {
		events[t.ref.Namespace] = watcher.Cache(kube.Events, t.ref.Namespace, warningEvents)
	}
	t.events, t.watchedSince = events[t.ref.Namespace], time.Now()
	t.pods = watcher.Cache(kube.Pods, t.ref.Namespace, kube.PodSelector(t.object))
	t.replicaSets = &kube.Cache{}
	if t.ref.Is(kube.Deployments) {
		t.replicaSets = watcher.Cache(kube.ReplicaSets, t.ref.Namespace, kube.PodSelector(t.object))
	}
}

func (t *target) reason() string { return cmp.Or(t.problem.message, t.status.Reason) }

// worstOf returns the first of the targets with the most severe problem.
func worstOf(pending []*target) *target {
	return slices.MaxFunc(pending, func(a, b *target) int { return cmp.Compare(a.problem.severity, b.problem.severity) })
}

func progress(pending []*target) string {
	worst := worstOf(pending)
	if len(pending) == 1 {
		return fmt.Sprintf("%s: %s", worst.ref.ID, worst.reason())
	}
	return fmt.Sprintf("%s: %s (and %d more)", worst.ref.ID, worst.reason(), len(pending)-1)
}
