package node

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A podTracker is the node's in-memory state of its pods. The informer cache is not
// enough: it lags behind the node's writes, and its timestamps are in whole seconds.
type podTracker struct {
	mu     sync.Mutex
	pods   map[types.UID]*entry
	lastIP uint16
}

type entry struct {
	name    string
	started time.Time
	ip      string
	holds   []string // host ports and volumes
	events  []string
}

func (t *podTracker) entry(pod *corev1.Pod) *entry {
	if t.pods == nil {
		t.pods = map[types.UID]*entry{}
	}
	if t.pods[pod.UID] == nil {
		t.pods[pod.UID] = &entry{name: pod.Name}
	}
	return t.pods[pod.UID]
}

// start returns when the pod was first started, and the address it was given.
func (t *podTracker) start(pod *corev1.Pod) (time.Time, string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entry(pod)
	if e.started.IsZero() {
		// 198.18.0.0/15 is reserved for tests. Endpoints may not be on loopback.
		t.lastIP++
		e.started, e.ip = time.Now(), netip.AddrFrom4([4]byte{198, 18, byte(t.lastIP >> 8), byte(t.lastIP)}).String()
	}
	return e.started, e.ip
}

func (t *podTracker) hasStarted(pod *corev1.Pod) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.entry(pod).started.IsZero()
}

// share records that the pod uses the resources, whoever else does.
func (t *podTracker) share(pod *corev1.Pod, resources ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entry(pod).hold(resources)
}

// reserve gives the pod all the resources, or else names a pod that has one.
func (t *podTracker) reserve(pod *corev1.Pod, resources ...string) (holder string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.entry(pod)
	for _, resource := range resources {
		if slices.Contains(own.holds, resource) {
			continue
		}
		for _, other := range t.pods {
			if slices.Contains(other.holds, resource) && (holder == "" || other.name < holder) {
				holder = other.name
			}
		}
	}
	if holder == "" {
		own.hold(resources)
	}
	return holder
}

func (e *entry) hold(resources []string) {
	for _, resource := range resources {
		if !slices.Contains(e.holds, resource) {
			e.holds = append(e.holds, resource)
		}
	}
}

// firstOccurrence reports whether this is the first time that the pod has the event.
func (t *podTracker) firstOccurrence(pod *corev1.Pod, event string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entry(pod)
	if slices.Contains(e.events, event) {
		return false
	}
	e.events = append(e.events, event)
	return true
}

func (t *podTracker) forget(uid types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.pods, uid)
}
