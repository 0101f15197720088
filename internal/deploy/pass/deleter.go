package pass

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/kube"
)

// A Deleter deletes a task's objects. Every deletion passes through it, and so through the guards.
type Deleter struct{ pass *Pass }

// Delete starts to delete an object. One that is not the instance's is kept.
func (d *Deleter) Delete(ctx context.Context, ref kube.Ref, live *kube.Object, cause guard.Cause) (engine.Change, error) {
	p := d.pass
	return p.retryStale(ctx, ref, live, func(live *kube.Object) (engine.Change, error) {
		if live == nil {
			p.Journal.Forget(ref.ID)
			return engine.Change{Verb: engine.Absent}, nil
		}
		if err := p.Guard.Check(ctx, live, cause); err != nil {
			return engine.Change{Verb: engine.Deleted}, err
		}
		if why := p.Guard.NotOwned(live); why != "" && cause != guard.ByRollout {
			p.Warn(ctx, "%s was not deleted: %s", ref.ID, why)
			p.Journal.Forget(ref.ID)
			return engine.Change{Verb: engine.Kept, Note: why}, nil
		}
		if ref.ID == p.Task.NamespaceRef().ID {
			return engine.Change{Verb: engine.Deleted}, d.removeOwnNamespace(ctx, live)
		}
		return engine.Change{Verb: engine.Deleted}, d.remove(ctx, ref, live, cause)
	})
}

// ByStep is the [Work] of a step that deletes its objects.
func (d *Deleter) ByStep(ctx context.Context, object *apply.Object, live *kube.Object) (engine.Change, error) {
	return d.Delete(ctx, object.Ref, live, guard.ByStep)
}

func (d *Deleter) remove(ctx context.Context, ref kube.Ref, live *kube.Object, cause guard.Cause) error {
	if live.GetDeletionTimestamp() != nil {
		return d.pass.Journal.Intend(ctx)
	}
	uid, version, propagation := live.GetUID(), live.GetResourceVersion(), metav1.DeletePropagationBackground
	if cause == guard.ByOrphaning {
		propagation = metav1.DeletePropagationOrphan
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: &propagation}
	if ref.Is(kube.Claims) {
		options.Preconditions.ResourceVersion = &version // it may be protected in the meantime
	}
	return d.pass.Writer.Delete(ctx, ref, options)
}

// removeOwnNamespace deals with the leftovers first, as the record goes with the namespace.
func (d *Deleter) removeOwnNamespace(ctx context.Context, namespace *kube.Object) error {
	p := d.pass
	if err := p.Guard.CheckOwnNamespace(nil); err != nil {
		return err
	}
	if p.Task.Complete() {
		leftovers, err := d.Leftovers(ctx)
		err = errors.Join(err, p.Writer.Afterwards(func() error {
			for _, change := range leftovers {
				if change.Verb == engine.Deleted {
					engine.CallFrom(ctx).Changed(change)
				}
			}
			return nil
		}))
		if err == nil && !p.Prune {
			err = p.Guard.CheckOwnNamespace(p.Journal.Inventory.IDs(d.isUndeclared))
		}
		if err != nil {
			return err
		}
	}
	if err := d.remove(ctx, p.Task.NamespaceRef(), namespace, guard.ByStep); err != nil {
		return err
	}
	p.Journal.Detach()
	return nil
}

// All does the work for the objects in the reverse of the order of creation. It
// waits for those that one wave deleted to be gone before it starts the next.
func (d *Deleter) All(ctx context.Context, objects []*apply.Object, work Work) (changes []engine.Change, err error) {
	for _, wave := range slices.Backward(apply.Waves(objects)) {
		var mu sync.Mutex
		deleted := map[kube.Ref]*kube.Object{}
		done, err := d.pass.Each(ctx, wave, func(ctx context.Context, object *apply.Object, live *kube.Object) (engine.Change, error) {
			change, err := work(ctx, object, live)
			if err == nil && change.Verb == engine.Deleted {
				mu.Lock()
				defer mu.Unlock()
				deleted[object.Ref] = live
			}
			return change, err
		})
		changes = append(changes, done...)
		if err == nil && len(deleted) > 0 {
			err = d.pass.Writer.Afterwards(func() error { return d.awaitGone(ctx, deleted) })
		}
		if err != nil {
			return changes, err
		}
	}
	return inOrderOf(objects, changes), nil
}

func (d *Deleter) awaitGone(ctx context.Context, deleted map[kube.Ref]*kube.Object) error {
	defer d.pass.Live.Invalidate()
	return d.pass.Client.WaitUntil(ctx, slices.Collect(maps.Keys(deleted)), func(ref kube.Ref, live *kube.Object) (bool, string) {
		if live == nil || live.GetUID() != deleted[ref].GetUID() {
			d.pass.Journal.Forget(ref.ID)
			return true, ""
		}
		return false, kube.AwaitedDeletion(live)
	})
}

// inOrderOf sorts changes as their objects are, whichever wave each was in.
func inOrderOf(objects []*apply.Object, changes []engine.Change) []engine.Change {
	index := make(map[string]int, len(objects))
	for i, object := range objects {
		index[object.String()] = i
	}
	slices.SortStableFunc(changes, func(a, b engine.Change) int { return index[a.Object] - index[b.Object] })
	return changes
}
