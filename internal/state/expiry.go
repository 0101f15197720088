package state

import (
	"time"

	"github.com/planrun/planrun/internal/kube"
)

// maxPollGap is the most that the time between two reads of a lease counts for.
// While the API server is down, a live holder cannot renew either.
const maxPollGap = time.Second

// An observation is what a waiting run has seen of another run's lease.
type observation struct {
	lease     *kube.Object // nil if there is none
	readAt    time.Time
	unchanged time.Duration // since the first read of this resource version
	renewed   bool          // the lease has been seen to change, so some run is alive
}

// update records a read of the lease, whose reply arrived at now.
func (o *observation) update(lease *kube.Object, now time.Time) {
	switch {
	case lease == nil || o.lease == nil:
		o.unchanged = 0
	case lease.GetResourceVersion() != o.lease.GetResourceVersion():
		o.unchanged, o.renewed = 0, true
	default:
		o.unchanged += min(now.Sub(o.readAt), maxPollGap)
	}
	o.lease, o.readAt = lease, now
}

// expired reports whether the lease has gone unrenewed for its own duration,
// and for at least the given one.
func (o *observation) expired(atLeast time.Duration) bool {
	return o.unchanged >= max(durationOf(o.lease), atLeast)
}

// looksExpired guesses from the server's timestamp on the last renewal, which
// is cut to the second. The local clock and the Date header must both agree,
// since either may be ahead.
func (s *Store) looksExpired(lease *kube.Object) bool {
	renewed := lease.GetCreationTimestamp().Time
	for _, entry := range lease.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(renewed) {
			renewed = entry.Time.Time
		}
	}
	expiry := renewed.Add(durationOf(lease) + time.Second)
	return s.Client.Now().After(expiry) && time.Now().After(expiry)
}

func durationOf(lease *kube.Object) time.Duration {
	return time.Duration(kube.Field[int64](lease, "spec", "leaseDurationSeconds")) * time.Second
}
