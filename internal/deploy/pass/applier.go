package pass

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/patch"
	"github.com/planrun/planrun/internal/state"
)

// An Applier applies a task's objects, once it has checked whose they are and
// that no claim would go.
type Applier struct {
	pass     *Pass
	server   apply.Applier
	replicas apply.Replicas
	// keepScaled lets every count from a 'scale step stand, as when looking for drift.
	keepScaled bool

	applied   sync.Map // the IDs of the objects that this pass has applied
	redefined sync.Map // when this pass changed a kind's CRD, by schema.GroupKind
}

// All does the work for a step's objects, in an order in which the cluster accepts them.
func (a *Applier) All(ctx context.Context, step *bundle.Step, work Work) ([]engine.Change, error) {
	return a.pass.mode.applyAll(ctx, step, work)
}

// Apply makes an object match its manifest. It sends nothing if it provably does.
func (a *Applier) Apply(ctx context.Context, step *bundle.Step, object *apply.Object, live *kube.Object) (engine.Change, error) {
	a.applied.Store(object.ID, true)
	change, err := a.pass.mode.apply(ctx, step, object, live)
	if err == nil && a.pass.State.NamespaceCreated && object.ID == a.pass.Task.NamespaceRef().ID {
		change = engine.Change{Verb: engine.Created}
	}
	return change, err
}

// write applies an object whose kind and namespace exist.
func (a *Applier) write(ctx context.Context, step *bundle.Step, object *apply.Object, live *kube.Object) (engine.Change, error) {
	p := a.pass
	if object.UnknownKind != nil {
		return engine.Change{}, object.UnknownKind
	}
	return p.retryStale(ctx, object.Ref, live, func(live *kube.Object) (change engine.Change, err error) {
		if live != nil && step.SkipIfExists {
			return a.skip(ctx, object.ID, live), nil
		}
		request, err := a.request(ctx, step, object, live)
		var unknown bool
		request.Manifest, unknown = apply.Unknowns{Mask: p.State.Mask, Placeholders: p.Task.Placeholders, All: p.State.RecordInferred}.Keep(request.Manifest, live)
		if unknown {
			defer func() { change = withUnknown(change) }()
		}
		if err != nil || !a.server.Prepare(ctx, &request) {
			return engine.Change{Verb: engine.Unchanged, Note: request.Note}, err
		}
		if err := p.Guard.CheckScale(ctx, request.Manifest, live); err != nil {
			return change, err
		}
		if object.RunsPods() {
			if err := p.Writer.Afterwards(func() error { return p.Volumes.LinkSecrets(ctx) }); err != nil {
				return change, err
			}
		}
		change, result, err := a.server.Apply(ctx, request)
		switch {
		case change.Verb != engine.Updated:
		case object.Is(kube.CRDs):
			a.redefined.Store(kube.DefinedBy(result), time.Now())
		case object.HasRollout() && !reflect.DeepEqual(kube.Field[any](live, "spec", "template"), kube.Field[any](result, "spec", "template")):
			p.Journal.SetRolledOut(object.ID, true)
		}
		return change, err
	})
}

// skip keeps an object in the inventory only if it is the instance's: skipping is not adopting.
func (a *Applier) skip(ctx context.Context, id kube.ID, live *kube.Object) engine.Change {
	inventory := a.pass.Journal.Inventory
	if inventory.Owns(live) {
		inventory.Put(state.Entry{ID: id, UID: string(live.GetUID()), Digest: inventory.Get(id).Digest})
	} else {
		a.pass.Journal.Forget(id)
	}
	if id.Is(kube.Claims) && inventory.RefuseOthers(live) != nil {
		a.pass.Warn(ctx, "%s holds the data of the taskserv instance %s, whose keys and credentials are not this one's", id, inventory.OwnerOf(live))
	}
	return engine.Change{Verb: engine.Kept, Note: "it exists"}
}

// MayWrite refuses an object that is not the instance's, unless it may be adopted.
func (a *Applier) MayWrite(live *kube.Object) (adopt bool, err error) {
	switch inventory := a.pass.Journal.Inventory; {
	case live == nil:
		return false, nil
	case inventory.Owns(live):
		// A backup tool holds all fields of what it restores. A claim's include its binding.
		return a.pass.Adopt && apply.IsRestored(live) && !kube.IDOf(live).Is(kube.Claims, kube.Volumes), nil
	case inventory.OwnerOf(live) != "":
		return false, inventory.RefuseOthers(live)
	case a.pass.Adopt, guard.IsStrayHook(live):
		return true, nil
	}
	return false, fmt.Errorf("%s exists, and %s; use --adopt to take it over, or skip_if_exists to leave it alone", kube.IDOf(live), apply.Creator(live))
}

// request leaves out of a manifest what must not be undone: another's replica
// count, and the protection of a volume.
func (a *Applier) request(ctx context.Context, step *bundle.Step, object *apply.Object, live *kube.Object) (r apply.Request, err error) {
	r = apply.Request{Ref: object.Ref, Manifest: patch.YieldIgnored(object.Manifest, live), Live: live}
	if r.Adopt, err = a.MayWrite(live); err != nil {
		return r, err
	}
	if object.Is(kube.Volumes) {
		r.Manifest, err = a.pass.Volumes.KeepRetained(ctx, r.Manifest, live)
		return r, err
	}
	a.replicas.Fit(ctx, &r, a.scalesLater(step, object.ID))
	if a.pass.Task.Restores == 0 {
		return r, nil
	}
	claims, err := a.pass.Guard.ClaimsScaledAway(ctx, r.Manifest, live)
	if len(claims) > 0 {
		a.pass.Warn(ctx, "%s keeps its pods, as %s would go with one, and a rollback deletes no claim", object.ID, kube.IDOf(claims[0]))
		for _, field := range []string{"replicas", "ordinals"} {
			r.Manifest = kube.With(r.Manifest, kube.Field[any](live, "spec", field), "spec", field)
		}
	}
	return r, err
}

func (a *Applier) scalesLater(step *bundle.Step, id kube.ID) bool {
	return a.keepScaled || slices.ContainsFunc(a.pass.Task.StepsFor(id), func(other *bundle.Step) bool { return other.Scales && other.Index > step.Index })
}

// Replace deletes an object and applies it anew, once the server has accepted the new one.
func (a *Applier) Replace(ctx context.Context, step *bundle.Step, object *apply.Object, live *kube.Object, cause guard.Cause) error {
	p := a.pass
	invalid := apply.ValidateReplacement(ctx, p.Client, object, live)
	if p.mode.excuse(step, object, invalid) != "" {
		invalid = nil
	}
	if err := errors.Join(p.Guard.Check(ctx, live, cause), invalid); err != nil {
		return err
	}
	request, err := a.request(ctx, step, object, live)
	if err != nil {
		return err
	}
	if err := a.replicas.Carry(ctx, object.Manifest, request, a.scalesLater(step, object.ID)); err != nil {
		return err
	}
	if _, err := p.Deleter.Delete(ctx, object.Ref, live, cause); err != nil {
		return err
	}
	return p.Writer.Afterwards(func() error {
		if err := p.Deleter.awaitGone(ctx, map[kube.Ref]*kube.Object{object.Ref: live}); err != nil {
			return err
		}
		_, err := a.Apply(ctx, step, object, nil)
		return err
	})
}

// DiffOfReplacing shows what a replacement changes, if this pass shows diffs.
func (a *Applier) DiffOfReplacing(live, manifest *kube.Object) string {
	if a.server.Mask == nil {
		return ""
	}
	return apply.DiffOfReplacing(a.server.Mask, live, manifest)
}
