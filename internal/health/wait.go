package health

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

const (
	// DefaultFailAfter outlasts the kubelet's first back-off of 10 seconds, so
	// that a pod that crashes once is seen to recover.
	DefaultFailAfter = 15 * time.Second
	// beat is how often the clocks of troubles are read; that sends no request.
	beat = 300 * time.Millisecond
	// A quick rollout is over before its pods are worth three more watches.
	watchPodsAfter = time.Second
)

// A Waiter is the terms on which to wait for objects.
type Waiter struct {
	Client *kube.Client
	// Condition, if set, is what the objects must reach: see [StatusOf].
	Condition string
	// FailAfter is how long a hopeless state may last.
	FailAfter time.Duration
	// ReplaceStale, if set, is given a StatefulSet's pod that blocks its rollout.
	ReplaceStale func(pod kube.Ref) error
}

// A subject is one object that is waited for.
type subject struct {
	ref     kube.Ref
	mirror  *kube.Cache
	object  *kube.Object
	verdict Status

	pods, replicaSets, events   *kube.Cache // nil until a diagnosis is needed
	trouble                     trouble
	watchedSince, troubledSince time.Time
	replaced                    string // the UID of the last stale pod that was deleted
	beats                       int    // for which a claim has been Pending
}

// Wait watches the objects until each has been ready. It gives up early on one
// that cannot get there, and its error then holds the evidence.
func (w Waiter) Wait(ctx context.Context, refs []kube.Ref) error {
	watcher := w.Client.Watch(ctx)
	defer watcher.Close()
	mirrors := watcher.CacheEach(refs)
	pending := make([]*subject, len(refs))
	for i, ref := range refs {
		pending[i] = &subject{ref: ref, mirror: mirrors[ref.ID], verdict: waiting("the server has not answered")}
	}

	began, ticker := time.Now(), time.NewTicker(beat)
	defer ticker.Stop()
	events := map[string]*kube.Cache{}
	for said := ""; len(pending) > 0; {
		onBeat := false
		select {
		case <-watcher.Changed():
		case <-ticker.C:
			onBeat = true
		case <-ctx.Done():
			return w.report(ctx, gravest(pending), "is not ready")
		}

		var still []*subject
		for _, s := range pending {
			if onBeat && time.Since(began) >= watchPodsAfter {
				s.gatherEvidence(watcher, events)
			}
			if err := w.assess(ctx, s, onBeat); err != nil {
				return err
			}
			if !s.verdict.Ready {
				still = append(still, s)
			}
		}
		if pending = still; len(pending) > 0 && onBeat {
			if now := progress(pending); now != said {
				said = now
				kube.Notify(ctx, engine.EventWaiting, now)
			}
		}
	}
	return nil
}

// assess updates the subject's verdict, and on a beat its diagnosis too.
func (w Waiter) assess(ctx context.Context, s *subject, onBeat bool) error {
	object, synced, err := s.mirror.Get(s.ref.Name)
	if err != nil {
		return fmt.Errorf("%s: %w", s.ref.ID, err)
	}
	if !synced {
		return nil
	}
	if object == nil && s.ref.Is(kube.Jobs) {
		object = s.mirror.Deleted(s.ref.Name) // its time to live may be zero
	}
	if object != s.object || object == nil {
		s.object, s.verdict = object, StatusOf(s.ref, object, w.Condition)
	}
	if s.verdict.Failed {
		return w.report(ctx, s, "failed")
	}
	if s.verdict.Ready || object == nil || !onBeat {
		return nil
	}
	if s.ref.Is(kube.Claims) && w.Condition == "" && s.awaitsConsumer(ctx, w.Client) {
		s.verdict.Ready = true
		return nil
	}
	if s.pods != nil {
		s.trouble = diagnose(object, s.evidence())
	}
	return w.judgeTrouble(ctx, s)
}

func (w Waiter) judgeTrouble(ctx context.Context, s *subject) error {
	if pod := s.trouble.pod; s.trouble.stale && w.ReplaceStale != nil {
		if s.replaced == string(pod.UID) {
			return nil
		}
		s.replaced = string(pod.UID)
		return w.ReplaceStale(kube.Pods.Ref(pod.Namespace, pod.Name))
	}
	hopeless := s.verdict.Stalled || s.trouble.hopeless
	switch {
	case !hopeless && !s.trouble.suspect:
		s.troubledSince = time.Time{}
	case s.troubledSince.IsZero():
		s.troubledSince = time.Now()
	case hopeless && time.Since(s.troubledSince) >= w.patience(s):
		if !w.hasArrived(ctx, s) {
			return w.report(ctx, s, "cannot become ready")
		}
		s.troubledSince = time.Now()
	}
	return nil
}

var missingPattern = regexp.MustCompile(`\b(secret|configmap) "([^"]+)" not found`)

// hasArrived reports whether a Secret or ConfigMap that a pod is said to lack
// exists by now. The kubelet looks again only after a pause, and its event stays.
func (w Waiter) hasArrived(ctx context.Context, s *subject) bool {
	missing := missingPattern.FindStringSubmatch(s.trouble.reason)
	if missing == nil {
		return false
	}
	resource := map[string]kube.Resource{"secret": kube.Secrets, "configmap": kube.ConfigMaps}[missing[1]]
	object, _ := w.Client.Get(ctx, resource.Ref(s.ref.Namespace, missing[2])) // unseen, it is as the pod says
	return object != nil
}

func (s *subject) gatherEvidence(watcher *kube.Watcher, events map[string]*kube.Cache) {
	if s.pods != nil || s.object == nil || !s.ref.RunsPods() {
		return
	}
	if events[s.ref.Namespace] == nil {
		events[s.ref.Namespace] = watcher.Cache(kube.Events, s.ref.Namespace, metav1.ListOptions{FieldSelector: "type=Warning"})
	}
	s.events, s.watchedSince = events[s.ref.Namespace], time.Now()
	s.pods = watcher.Cache(kube.Pods, s.ref.Namespace, kube.PodSelector(s.object))
	s.replicaSets = &kube.Cache{}
	if s.ref.Is(kube.Deployments) {
		s.replicaSets = watcher.Cache(kube.ReplicaSets, s.ref.Namespace, kube.PodSelector(s.object))
	}
}

func (s *subject) evidence() evidence {
	return evidence{pods: s.pods.All(), replicaSets: s.replicaSets.All(), events: s.events.All()}
}

// patience is how long the subject's trouble may last. A controller that is
// refused backs off, for up to as long again as it has been trying.
func (w Waiter) patience(s *subject) time.Duration {
	patience := cmp.Or(w.FailAfter, DefaultFailAfter)
	if s.trouble.refused {
		patience += s.troubledSince.Sub(s.watchedSince)
	}
	return patience
}

func (s *subject) reason() string { return cmp.Or(s.trouble.reason, s.verdict.Reason) }

func gravest(pending []*subject) *subject {
	worst := pending[0]
	for _, s := range pending {
		if s.trouble.gravity() > worst.trouble.gravity() {
			worst = s
		}
	}
	return worst
}

func progress(pending []*subject) string {
	worst := gravest(pending)
	if len(pending) == 1 {
		return fmt.Sprintf("%s: %s", worst.ref.ID, worst.reason())
	}
	return fmt.Sprintf("%s: %s (and %d more)", worst.ref.ID, worst.reason(), len(pending)-1)
}
