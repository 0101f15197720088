package apply

import (
	"context"
	"encoding/json"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// A DryRun has the server try each write without effect. Its journal collects
// what the run will write.
type DryRun struct {
	Client  *kube.Client
	Journal *journal.Journal
	// NamespaceMissing means that the server would refuse any Create, whatever the run will find.
	NamespaceMissing bool
}

// Apply returns the object as the run would leave it.
func (w DryRun) Apply(ctx context.Context, r Request) (*kube.Object, []Conflict, error) {
	w.Journal.Inventory.Add(r.ID)
	result, conflicts, err := w.try(ctx, r)
	if w.willHaveRoom(r.ID, err) {
		return r.Manifest, nil, nil
	}
	if err == nil && sameContent(r.Live, result) {
		// With this entry the run need not send the apply at all.
		w.Journal.Inventory.Put(state.Entry{ID: r.ID, UID: string(r.Live.GetUID()), Digest: Digest(r.Manifest, r.Live)})
	}
	return result, conflicts, err
}

// try cannot take fields before it applies, so it works out what taking them
// would remove, and has the server check that outcome as a patch.
func (w DryRun) try(ctx context.Context, r Request) (outcome *kube.Object, conflicts []Conflict, err error) {
	r.Manifest = r.keepingReplicas()
	if !r.patchFirst {
		outcome, conflicts, err = r.send(ctx, w.Client, kube.Write{DryRun: true})
	}
	// With the old fields still in it, a probe may have two handlers, or two ports one name.
	mayBeTheOldFields := !r.fields.Empty() && (apierrors.IsInvalid(err) || kube.IsDeniedByAdmission(err))
	switch {
	case r.patchFirst || mayBeTheOldFields:
		outcome = r.predicted()
	case err != nil || r.fields.Empty():
		return outcome, conflicts, err
	default:
		outcome = without(outcome, r.fields, r.Manifest, fieldsOf(r.otherManagers(outcome)))
	}
	outcome, err = w.Merge(ctx, r.Ref, mergePatch(r.Live, outcome), kube.Manager)
	if err != nil && r.Adopt {
		err = fmt.Errorf("adopting removes the fields that the template lacks: %w", err)
	}
	return outcome, conflicts, err
}

// mergePatch returns the JSON merge patch from one object to another.
func mergePatch(from, to *kube.Object) (patch map[string]any) {
	// All of these are records that came from JSON, so none of it can fail.
	before, _ := json.Marshal(content(from))
	after, _ := json.Marshal(content(to))
	difference, _ := jsonpatch.CreateMergePatch(before, after)
	_ = kjson.Unmarshal(difference, &patch)
	return patch
}

// willHaveRoom reports whether the run can get past err by dropping an old revision.
func (w DryRun) willHaveRoom(id kube.ID, err error) bool {
	return kube.IsOverQuota(err) && w.Journal.SharesQuota(id) && len(journal.Read(w.Journal, (*state.Record).Snapshots)) > 1
}

// Create tries to make an object.
func (w DryRun) Create(ctx context.Context, ref kube.Ref, object *kube.Object) error {
	if w.NamespaceMissing {
		return nil
	}
	if _, err := w.Client.Create(ctx, ref, object, kube.Write{DryRun: true}); !w.willHaveRoom(ref.ID, err) {
		return err
	}
	return nil
}

// Merge tries a patch.
func (w DryRun) Merge(ctx context.Context, ref kube.Ref, patch map[string]any, manager string) (*kube.Object, error) {
	return w.Client.Merge(ctx, ref, patch, kube.Write{Manager: manager, DryRun: true})
}

// Delete tries a deletion.
func (w DryRun) Delete(ctx context.Context, ref kube.Ref, options metav1.DeleteOptions) error {
	options.DryRun = []string{metav1.DryRunAll}
	return w.Client.Delete(ctx, ref, options)
}

// Afterwards does nothing, as no write has happened.
func (DryRun) Afterwards(func() error) error { return nil }
