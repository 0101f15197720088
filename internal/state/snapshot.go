package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/kube"
)

const snapshotType = "planrun/snapshot"

// A Snapshot is all that is needed to put a revision back.
type Snapshot struct {
	Files []SnapshotFile `json:"files"`
	// OtherObjects are declared objects that are not kept in step with a manifest:
	// Jobs, those under skip_if_exists, and those of other operations.
	OtherObjects []kube.ID `json:"others,omitempty"`
	// Replaceable are the custom resources that a 'recreate step names.
	Replaceable []kube.ID `json:"replaceable,omitempty"`
	// UserValues lists the values that the user set, and Secrets those to mask.
	UserValues []string `json:"given,omitempty"`
	Secrets    []string `json:"secrets,omitempty"`
	// ReplaceStalePods repeats the plan's consent, for a rollback's wait.
	ReplaceStalePods bool `json:"replaceStalePods,omitempty"`
	// Values are the instance's values as JSON, without their secrets.
	Values string `json:"values,omitempty"`
	// Delete is the delete operation, as the JSON of a [bundle.Saved]. NoDelete says why there is none.
	Delete   string `json:"delete,omitempty"`
	NoDelete string `json:"noDelete,omitempty"`
}

// A SnapshotFile is the objects of one step.
type SnapshotFile struct {
	Name    string           `json:"name"`
	Objects []map[string]any `json:"objects"`
}

// A SnapshotRef says where a snapshot is. Its Secrets are named after its
// content, so writing it twice is harmless and revisions can share it.
type SnapshotRef struct {
	Digest string `json:"digest"`
	Parts  int    `json:"parts"`
	// Base and BaseParts say where its base is, if it is stored as its changes to one.
	Base      string `json:"base,omitempty"`
	BaseParts int    `json:"baseParts,omitempty"`
}

func (r SnapshotRef) hasBase() bool { return r.Base != "" }

// whole refers to the snapshot's base, or to itself if it has none.
func (r SnapshotRef) whole() SnapshotRef {
	if r.hasBase() {
		return SnapshotRef{Digest: r.Base, Parts: r.BaseParts}
	}
	return r
}

func (s *Store) part(ref *SnapshotRef, i int) kube.Ref {
	return kube.Secrets.Ref(s.Namespace, fmt.Sprintf("planrun.%s.%s.%d", s.Name, ref.Digest, i+1))
}

// SaveSnapshot stores a snapshot, split to fit. current, if set, must be intact. The
// snapshot is not stored again if it is that one, and a large one is stored as its changes.
func (s *Store) SaveSnapshot(ctx context.Context, snapshot *Snapshot, current *SnapshotRef) (*SnapshotRef, error) {
	ref, payload, err := s.encode(ctx, snapshot, current)
	if err != nil || current != nil && *current == *ref {
		return ref, err
	}
	parts := slices.Collect(slices.Chunk(payload, maxPayload))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2) // each request holds several copies of its megabyte
	for i, payload := range parts {
		group.Go(func() error {
			part := s.part(ref, i)
			secret := s.secret(part, snapshotType, payload, ref.hasBase())
			_, err := s.Client.Create(ctx, part, secret, kube.Write{})
			if apierrors.IsAlreadyExists(err) || kube.IsOverQuota(err) {
				// The one that is there may be damaged. A full quota hides that there is one.
				if _, updateErr := s.Client.Update(ctx, part, secret); !apierrors.IsNotFound(updateErr) {
					return updateErr
				}
			}
			return err
		})
	}
	return ref, group.Wait()
}

func (s *Store) encode(ctx context.Context, snapshot *Snapshot, current *SnapshotRef) (ref *SnapshotRef, payload []byte, err error) {
	ref, err = &SnapshotRef{}, errTooDifferent
	if current != nil {
		base := current.whole()
		if index, _ := s.index(ctx, base); index != nil && index.size >= minBase {
			ref.Base, ref.BaseParts = base.Digest, base.Parts
			payload, ref.Digest, err = encodeSnapshot(snapshot, index, base.Digest)
		}
	}
	if errors.Is(err, errTooDifferent) {
		ref = &SnapshotRef{}
		payload, ref.Digest, err = encodeSnapshot(snapshot, nil, "")
	}
	ref.Parts = (len(payload) + maxPayload - 1) / maxPayload
	return ref, payload, err
}

// once does the work for a snapshot only the first time.
func once[T any](results *sync.Map, ref SnapshotRef, work func() (T, error)) (T, error) {
	result, _ := results.LoadOrStore(ref, sync.OnceValues(work))
	return result.(func() (T, error))()
}

// CheckSnapshot returns what keeps a snapshot from being read, without holding its objects.
func (s *Store) CheckSnapshot(ctx context.Context, ref SnapshotRef) error {
	_, err := s.index(ctx, ref)
	if err == nil {
		_, err = s.index(ctx, ref.whole())
	}
	return err
}

func (s *Store) index(ctx context.Context, ref SnapshotRef) (*baseIndex, error) {
	return once(&s.indexes, ref, func() (*baseIndex, error) {
		payload, err := s.payload(ctx, ref)
		if err != nil {
			return nil, err
		}
		index, err := indexSnapshot(payload)
		return index, s.damaged(ref, err)
	})
}

// LoadSnapshot reads a snapshot back. Callers share it.
func (s *Store) LoadSnapshot(ctx context.Context, ref SnapshotRef) (*Snapshot, error) {
	return once(&s.snapshots, ref, func() (snapshot *Snapshot, err error) {
		var base *Snapshot
		if ref.hasBase() {
			if base, err = s.LoadSnapshot(ctx, ref.whole()); err != nil {
				return nil, err
			}
		}
		payload, err := s.payload(ctx, ref)
		if err != nil {
			return nil, err
		}
		snapshot, err = decodeSnapshot(payload, base)
		return snapshot, s.damaged(ref, err)
	})
}

func (s *Store) damaged(ref SnapshotRef, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s is damaged: %w", s.part(&ref, 0).ID, err)
}

func (s *Store) payload(ctx context.Context, ref SnapshotRef) ([]byte, error) {
	return once(&s.payloads, ref, func() ([]byte, error) { return s.readParts(ctx, &ref) })
}

func (s *Store) readParts(ctx context.Context, ref *SnapshotRef) ([]byte, error) {
	parts := make([][]byte, ref.Parts)
	group, ctx := errgroup.WithContext(ctx)
	for i := range parts {
		group.Go(func() error {
			secret, err := s.Client.Get(ctx, s.part(ref, i))
			switch {
			case err != nil:
				return err
			case secret == nil:
				return fmt.Errorf("%s is missing", s.part(ref, i).ID)
			}
			parts[i], err = payloadOf(secret)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(parts...), err
}

// PruneSnapshots deletes the snapshots that the record does not refer to.
func (s *Store) PruneSnapshots(ctx context.Context, record *Record) error {
	wanted := map[string]bool{}
	for _, kept := range record.Snapshots() {
		for _, ref := range []SnapshotRef{kept, kept.whole()} {
			for i := range ref.Parts {
				wanted[s.part(&ref, i).Name] = true
			}
		}
	}
	names, err := s.Client.Metadata(ctx, kube.Secrets, s.Namespace,
		metav1.ListOptions{LabelSelector: InstanceLabel + "=" + s.Name, FieldSelector: "type=" + snapshotType})
	for _, item := range names {
		if err == nil && !wanted[item.Name] {
			err = s.Client.Delete(ctx, kube.Secrets.Ref(s.Namespace, item.Name), metav1.DeleteOptions{})
		}
	}
	return err
}

// Manifests returns the file's objects.
func (f SnapshotFile) Manifests() []*kube.Object {
	manifests := make([]*kube.Object, len(f.Objects))
	for i, content := range f.Objects {
		manifests[i] = &kube.Object{Object: content}
	}
	return manifests
}

// ByID returns the manifests of all files.
func (s *Snapshot) ByID() map[kube.ID]*kube.Object {
	manifests := map[kube.ID]*kube.Object{}
	for _, file := range s.Files {
		for _, manifest := range file.Manifests() {
			manifests[kube.IDOf(manifest)] = manifest
		}
	}
	return manifests
}
