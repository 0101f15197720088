package journal

import (
	"context"
	"sync"
	"time"

	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/state"
)

// The quota controller takes a moment to notice a deletion, and cannot be watched for that.
const quotaLag, quotaRetry = 5 * time.Second, 100 * time.Millisecond

// SharesQuota reports whether an object counts against the same quota as the snapshots.
func (j *Journal) SharesQuota(id kube.ID) bool {
	return id.Is(kube.Secrets) && id.Namespace == j.task.Namespace
}

// WithRoom creates a Secret. While the namespace's quota refuses it, the oldest
// snapshots give way, down to the number to keep.
func (j *Journal) WithRoom(ctx context.Context, keep int, create func() error) error {
	var freed time.Time
	for {
		err := create()
		switch stored := Read(j, (*state.Record).Snapshots); {
		case !kube.IsOverQuota(err):
			return err
		case time.Since(freed) < quotaLag:
			if clock.Sleep(ctx, quotaRetry) != nil {
				return err
			}
		case len(stored) <= keep:
			return err
		default:
			j.Edit(func(record *state.Record) { record.DropSnapshot(stored[len(stored)-1]) })
			if err := j.Save(ctx); err != nil {
				return err
			}
			if err := j.PruneSnapshots(ctx); err != nil {
				return err
			}
			freed = time.Now()
		}
	}
}

// History reads the snapshots of an instance's revisions, each at most once and
// only when it is needed. It is safe for concurrent use.
type History struct {
	store *state.Store
	mask  *secret.Mask
	refs  []state.SnapshotRef // newest first

	indexing sync.Once
	index    []map[kube.ID]*kube.Object
}

// NewHistory returns the history of a record. The mask learns the secrets of each snapshot that is read.
func NewHistory(store *state.Store, record *state.Record, mask *secret.Mask) *History {
	return &History{store: store, mask: mask, refs: record.Snapshots()}
}

// Load returns a snapshot. Callers share it.
func (h *History) Load(ctx context.Context, ref state.SnapshotRef) (*state.Snapshot, error) {
	snapshot, err := h.store.LoadSnapshot(ctx, ref)
	if err == nil {
		h.mask.Add(snapshot.Secrets...)
	}
	return snapshot, err
}

// Current returns the latest snapshot, which is empty if there is none.
func (h *History) Current(ctx context.Context) (*state.Snapshot, error) {
	if len(h.refs) == 0 {
		return &state.Snapshot{}, nil
	}
	return h.Load(ctx, h.refs[0])
}

// Manifests returns an object's manifest in each revision, newest first. It is
// nil for a revision that did not have the object, or that cannot be read.
func (h *History) Manifests(ctx context.Context, id kube.ID) (manifests []*kube.Object) {
	h.indexing.Do(func() {
		h.index = make([]map[kube.ID]*kube.Object, len(h.refs))
		// An update must not depend on reading an old snapshot.
		_ = fanout.All(len(h.refs), len(h.refs), func(i int) error {
			snapshot, err := h.Load(ctx, h.refs[i])
			if err == nil {
				h.index[i] = snapshot.ByID()
			}
			return err
		})
	})
	for _, revision := range h.index {
		manifests = append(manifests, revision[id])
	}
	return manifests
}
