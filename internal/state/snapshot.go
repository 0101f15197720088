package state

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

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
}

func (s *Store) part(ref *SnapshotRef, i int) kube.Ref {
	return kube.Secrets.Ref(s.Namespace, fmt.Sprintf("planrun.%s.%s.%d", s.Name, ref.Digest, i+1))
}

// SaveSnapshot stores a snapshot, split to fit, unless it is the same as current,
// which must be known to be intact.
func (s *Store) SaveSnapshot(ctx context.Context, snapshot *Snapshot, current *SnapshotRef) (*SnapshotRef, error) {
	plain, err := json.Marshal(snapshot)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(plain)
	digest := hex.EncodeToString(sum[:8])
	if current != nil && current.Digest == digest {
		return current, nil
	}
	parts := slices.Collect(slices.Chunk(pack(plain), maxPayload))
	ref := &SnapshotRef{Digest: digest, Parts: len(parts)}
	group, ctx := errgroup.WithContext(ctx)
	for i, payload := range parts {
		group.Go(func() error {
			part := s.part(ref, i)
			secret := s.secret(part, snapshotType, payload)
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

// LoadSnapshot reads a snapshot back.
func (s *Store) LoadSnapshot(ctx context.Context, ref *SnapshotRef) (*Snapshot, error) {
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
	if err := group.Wait(); err != nil {
		return nil, err
	}
	snapshot := &Snapshot{}
	plain, err := unpack(slices.Concat(parts...))
	if err == nil {
		err = kjson.Unmarshal(plain, snapshot) // keeps integers as integers
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", s.part(ref, 0).ID, err)
	}
	return snapshot, nil
}

// PruneSnapshots deletes the snapshots that the record does not refer to.
func (s *Store) PruneSnapshots(ctx context.Context, record *Record) error {
	wanted := map[string]bool{}
	for _, revision := range record.History {
		for i := 0; revision.Snapshot != nil && i < revision.Snapshot.Parts; i++ {
			wanted[s.part(revision.Snapshot, i).Name] = true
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
