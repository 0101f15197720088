package deploy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/state"
)

// Contents are a run of the history, with what it deployed. Secrets are masked.
type Contents struct {
	Revision
	// Values and Manifests are kept only for a revision that is Restorable.
	Values    map[string]any   `json:"values,omitempty"`
	Manifests []map[string]any `json:"-"`
}

// A Difference is how one object, or the values, changed from one revision to another.
type Difference struct {
	// Object is "values", or names an object.
	Object string      `json:"object"`
	Change engine.Verb `json:"change"`
	Diff   string      `json:"diff"`
}

// Contents returns one run of an instance's history.
func (d Deployer) Contents(ctx context.Context, instance bundle.Instance, number int) (*Contents, error) {
	revisions, snapshots, err := d.readRevisions(ctx, instance, number)
	if err != nil {
		return nil, err
	}
	contents := &Contents{Revision: revisions[0]}
	if values := valuesOf(snapshots[0]); values != nil {
		contents.Values = secret.WithoutChecksums(d.Mask.Object(values.Object))
	}
	for _, file := range snapshots[0].Files {
		for _, object := range file.Objects {
			contents.Manifests = append(contents.Manifests, secret.WithoutChecksums(d.Mask.Object(object)))
		}
	}
	return contents, nil
}

// Compare returns the differences between two revisions: of their values, and then of each object.
func (d Deployer) Compare(ctx context.Context, instance bundle.Instance, from, to int) (differences []Difference, err error) {
	revisions, snapshots, err := d.readRevisions(ctx, instance, from, to)
	if err != nil {
		return nil, err
	}
	for _, revision := range revisions {
		if !revision.Restorable {
			return nil, fmt.Errorf("the manifests of revision %d are not kept; only revisions that can be rolled back to can be compared", revision.Number)
		}
	}
	compare := func(name string, before, after *kube.Object) {
		change := engine.Updated
		if before == nil {
			change = engine.Created
		} else if after == nil {
			change = engine.Deleted
		}
		if diff := apply.DiffBetween(d.Mask, fmt.Sprint("revision ", from), fmt.Sprint("revision ", to), before, after); diff != "" {
			differences = append(differences, Difference{Object: d.Mask.Name(name), Change: change, Diff: diff})
		}
	}
	if before, after := valuesOf(snapshots[0]), valuesOf(snapshots[1]); before != nil && after != nil {
		compare("values", &kube.Object{Object: map[string]any{"values": before.Object}}, &kube.Object{Object: map[string]any{"values": after.Object}})
	}
	before, after := snapshots[0].ByID(), snapshots[1].ByID()
	either := maps.Clone(before)
	maps.Copy(either, after)
	for _, id := range slices.SortedFunc(maps.Keys(either), kube.ID.Compare) {
		compare(id.String(), before[id], after[id])
	}
	return differences, nil
}

// valuesOf is nil for a revision that an older planrun stored.
func valuesOf(snapshot *state.Snapshot) *kube.Object {
	decoded, _ := kube.DecodeJSON([]byte(snapshot.Values))
	if values, stored := decoded.(map[string]any); stored {
		return &kube.Object{Object: values}
	}
	return nil
}

// readRevisions returns runs with their snapshots, which are empty where none is kept.
func (d Deployer) readRevisions(ctx context.Context, instance bundle.Instance, numbers ...int) (revisions []Revision, snapshots []*state.Snapshot, err error) {
	err = d.bounded(ctx, func(ctx context.Context) error {
		s, err := pass.ReadState(ctx, d.Client, d.Mask, instance)
		if err != nil {
			return err
		}
		for _, number := range numbers {
			run, snapshot := s.Record.Find(func(r *state.Revision) bool { return r.Number == number }), &state.Snapshot{}
			if run == nil {
				return fmt.Errorf("the history of %s on %s has no revision %d", instance, d.Client.Target, number)
			}
			if run.Snapshot != nil {
				if snapshot, err = s.History.Load(ctx, *run.Snapshot); err != nil {
					return fmt.Errorf("revision %d: %w", number, err)
				}
			}
			revisions, snapshots = append(revisions, revisionOf(*run, s.Holder)), append(snapshots, snapshot)
		}
		return learnSecrets(ctx, s, snapshots...)
	})
	return revisions, snapshots, d.Mask.Error(err)
}

// learnSecrets tells the mask of the snapshots' Secrets, and of the instance's live ones.
func learnSecrets(ctx context.Context, s *pass.State, snapshots ...*state.Snapshot) error {
	for _, snapshot := range snapshots {
		for _, manifest := range snapshot.ByID() {
			s.Mask.AddObject(manifest.Object)
		}
	}
	var secrets []kube.Ref
	for _, name := range s.Record.Secrets {
		secrets = append(secrets, kube.Secrets.Ref(s.Namespace, name))
	}
	for _, entry := range s.Record.Inventory {
		if entry.Is(kube.Secrets) {
			secrets = append(secrets, kube.Secrets.Ref(entry.Namespace, entry.Name))
		}
	}
	// The inventory leaves out a chart's hooks.
	listed, err := s.Client.Metadata(ctx, kube.Secrets, s.Namespace, metav1.ListOptions{})
	if live.IgnoreForbidden(err) != nil {
		return err
	}
	for _, item := range listed {
		if item.Annotations[bundle.OwnerAnnotation] == s.String() {
			secrets = append(secrets, kube.Secrets.Ref(s.Namespace, item.Name))
		}
	}
	_, err = s.Live.GetAll(ctx, secrets)
	return live.IgnoreForbidden(err)
}
