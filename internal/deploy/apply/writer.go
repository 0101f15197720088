package apply

import (
	"context"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// A Writer changes objects. A run has a [Server], and a preview a [DryRun] or a [Predictor].
type Writer interface {
	// Apply returns the resulting object, and the fields that it took from others.
	Apply(ctx context.Context, request Request) (*kube.Object, []Conflict, error)
	Create(ctx context.Context, ref kube.Ref, object *kube.Object) error
	// Merge sends a JSON merge patch as the given manager.
	Merge(ctx context.Context, ref kube.Ref, patch map[string]any, manager string) (*kube.Object, error)
	Delete(ctx context.Context, ref kube.Ref, options metav1.DeleteOptions) error
	// Afterwards does what depends on the writes so far having happened, such as a wait.
	Afterwards(work func() error) error
}

// A Server writes to the cluster, each time after its journal has stored the intent.
type Server struct {
	Client  *kube.Client
	Live    *live.Reader
	Journal *journal.Journal
}

// Apply first takes the fields that the apply has to remove.
func (w Server) Apply(ctx context.Context, r Request) (result *kube.Object, conflicts []Conflict, err error) {
	if err := w.Journal.Intend(ctx, r.ID); err != nil {
		return nil, nil, err
	}
	if patch := r.preparation(); patch != nil {
		if r.Live, err = w.Merge(ctx, r.Ref, patch, kube.Manager); err != nil {
			return nil, nil, err
		}
	}
	err = w.withRoom(ctx, r.Ref, func() (err error) {
		result, conflicts, err = r.send(ctx, w.Client, kube.Write{})
		return err
	})
	if _, restored := replicaManagers(result)[r.Scaler]; err == nil && r.Scaler != "" && !restored {
		scaler := newManager(result, r.Scaler, metav1.ManagedFieldsOperationUpdate, replicasPath)
		scaler.Subresource = "scale"
		result, err = w.Merge(ctx, r.Ref, managersPatch(result, append(managersOf(result, anyManager), scaler)), kube.Manager)
	}
	if err != nil {
		return nil, nil, err
	}
	w.Live.Shrink(r.ID, result)
	w.Live.Put(r.ID, result)
	w.Journal.Inventory.Put(state.Entry{ID: r.ID, UID: string(result.GetUID()), Digest: Digest(r.Manifest, result)})
	w.Journal.Edit(func(record *state.Record) { delete(record.ReplicaCounts, r.String()) })
	return result, conflicts, nil
}

// preparation returns the merge patch that has to precede the apply, or nil.
func (r Request) preparation() map[string]any {
	handsOver := r.dropsReplicas()
	if r.Live == nil || len(r.Live.GetManagedFields()) == 0 || r.fields.Empty() && !handsOver && !r.patchFirst {
		return nil
	}
	applier := newManager(r.Live, kube.Manager, metav1.ManagedFieldsOperationApply)
	if found := managersOf(r.Live, manager.isApplier); found != nil {
		applier = found[0]
	}
	applier.fields = applier.fields.Union(r.fields)
	managers := append(r.otherManagers(r.Live), applier)
	if handsOver {
		managers = append(managers, newManager(r.Live, handOverManager, metav1.ManagedFieldsOperationUpdate, replicasPath))
	}
	if !r.patchFirst {
		return managersPatch(r.Live, managers)
	}
	for i := range managers {
		managers[i].APIVersion = r.Live.GetAPIVersion()
	}
	pruned := &kube.Object{Object: mergePatch(r.Live, r.pruned())}
	metadata := map[string]any{}
	maps.Copy(metadata, kube.Field[map[string]any](pruned, "metadata"))
	maps.Copy(metadata, kube.Field[map[string]any](&kube.Object{Object: managersPatch(r.Live, managers)}, "metadata"))
	return kube.With(pruned, metadata, "metadata").Object
}

// otherManagers returns all but planrun's applies, as they are after the takeover.
func (r Request) otherManagers(object *kube.Object) []manager {
	others := managersOf(object, func(m manager) bool { return !m.isApplier() })
	for i := range others {
		if others[i].Subresource == "" && !isOwn(others[i].Manager) {
			others[i].fields = others[i].fields.Difference(r.fields)
		}
	}
	return others
}

// Create makes an object that is not kept in the inventory.
func (w Server) Create(ctx context.Context, ref kube.Ref, object *kube.Object) error {
	if err := w.Journal.Intend(ctx); err != nil {
		return err
	}
	return w.withRoom(ctx, ref, func() error {
		created, err := w.Client.Create(ctx, ref, object, kube.Write{})
		if err == nil {
			w.Live.Put(ref.ID, created)
		}
		return err
	})
}

// withRoom keeps old revisions from using up the quota that a service's own Secrets need.
func (w Server) withRoom(ctx context.Context, ref kube.Ref, write func() error) error {
	if !w.Journal.SharesQuota(ref.ID) {
		return write()
	}
	return w.Journal.WithRoom(ctx, 1, write)
}

// Merge patches an object.
func (w Server) Merge(ctx context.Context, ref kube.Ref, patch map[string]any, manager string) (*kube.Object, error) {
	if err := w.Journal.Intend(ctx); err != nil {
		return nil, err
	}
	patched, err := w.Client.Merge(ctx, ref, patch, kube.Write{Manager: manager})
	if err == nil {
		w.Live.Put(ref.ID, patched)
	}
	return patched, err
}

// Delete starts to delete an object.
func (w Server) Delete(ctx context.Context, ref kube.Ref, options metav1.DeleteOptions) error {
	if err := w.Journal.Intend(ctx); err != nil {
		return err
	}
	return w.Client.Delete(ctx, ref, options)
}

// Afterwards does the work.
func (Server) Afterwards(work func() error) error { return work() }
