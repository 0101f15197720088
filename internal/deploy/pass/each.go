package pass

import (
	"cmp"
	"context"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/kube"
)

// maxStaleTries bounds the attempts to write an object that others keep changing.
const maxStaleTries = 20

// Work is what a step does to one object, given the live one or nil. A change
// with no verb is not reported.
type Work func(ctx context.Context, object *apply.Object, live *kube.Object) (engine.Change, error)

// Each does the work for the objects concurrently, and returns the changes in order.
// A preview finds every fault, and a run starts no more work after the first.
func (p *Pass) Each(ctx context.Context, objects []*apply.Object, work Work) ([]engine.Change, error) {
	found, err := p.Live.GetAll(ctx, apply.Refs(objects))
	if err != nil && !p.excuses(err) {
		return nil, objectsError(objects, found, err)
	}
	changes := make([]engine.Change, len(objects))
	err = p.mode.fanOut(len(objects), func(i int) error {
		object := objects[i]
		live, read := found[object.ID]
		if !read && object.UnknownKind == nil {
			changes[i] = engine.Unchecked(object.String(), engine.Unknown, mayNotRead)
			return nil
		}
		change, err := work(ctx, object, live)
		if p.excuses(err) {
			change = engine.Unchecked("", cmp.Or(change.Verb, engine.Unknown), needsRights)
		} else if err != nil {
			return &ObjectError{Object: object.ID, Err: err}
		}
		changes[i] = decidedOn(change, object.ID, live)
		return nil
	})
	return slices.DeleteFunc(changes, func(change engine.Change) bool { return change.Verb == "" }), err
}

// objectsError blames a failed read on the first object that it left unread.
func objectsError(objects []*apply.Object, found map[kube.ID]*kube.Object, err error) error {
	for _, ref := range apply.Refs(objects) {
		if _, read := found[ref.ID]; !read {
			return &ObjectError{Object: ref.ID, Err: Summarize(err)}
		}
	}
	return err
}

// decidedOn names the object in a change, and the version of it that was seen.
func decidedOn(change engine.Change, id kube.ID, live *kube.Object) engine.Change {
	change.Object = id.String()
	if live != nil {
		change.UID, change.ResourceVersion = string(live.GetUID()), live.GetResourceVersion()
	}
	return change
}

// retryStale does the work again, on a new read, whenever the object has changed under it.
func (p *Pass) retryStale(ctx context.Context, ref kube.Ref, live *kube.Object, work func(live *kube.Object) (engine.Change, error)) (engine.Change, error) {
	for try := 1; ; try++ {
		change, err := work(live)
		if !apply.IsStale(err) || try == maxStaleTries {
			return change, err
		}
		if live, err = p.Live.Refresh(ctx, ref); err != nil {
			return change, err
		}
	}
}

// Await waits for those of the objects that were not ready a moment ago. A preview does not wait.
func (p *Pass) Await(ctx context.Context, waiter health.Waiter, refs ...kube.Ref) error {
	return p.Writer.Afterwards(func() error {
		refs = slices.DeleteFunc(slices.Clone(refs), func(ref kube.Ref) bool {
			live, _ := p.Live.Cached(ref)
			return health.StatusOf(ref, live, waiter.Condition).Ready
		})
		if len(refs) == 0 {
			return nil
		}
		defer p.Live.Invalidate()
		waiter.Client, waiter.FailAfter = p.Client, cmp.Or(waiter.FailAfter, p.FailAfter)
		return waiter.Wait(ctx, refs)
	})
}

// Installed returns the matching objects of the inventory.
func (p *Pass) Installed(ctx context.Context, matches func(kube.ID) bool) (objects []*apply.Object, err error) {
	for _, id := range p.Journal.Inventory.IDs(matches) {
		object, err := p.Resolver.ByID(ctx, id)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}
