package pass

import (
	"context"
	"errors"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// isUndeclared spares what this pass has applied, as an action may not have declared it.
func (d *Deleter) isUndeclared(id kube.ID) bool {
	_, applied := d.pass.Applier.applied.Load(id)
	return !applied && !d.pass.Task.Declares(id)
}

// Leftovers finds the instance's objects that no template renders any more, and
// prunes them if the user asked. Those that stay are returned as Kept.
func (d *Deleter) Leftovers(ctx context.Context) ([]engine.Change, error) {
	p := d.pass
	objects, err := p.Installed(ctx, func(id kube.ID) bool { return d.isUndeclared(id) && !p.Task.Deletes(id) })
	if err != nil {
		return nil, err
	}
	changes, err := d.All(ctx, objects, func(ctx context.Context, object *apply.Object, live *kube.Object) (engine.Change, error) {
		if live == nil || !p.Journal.Inventory.Owns(live) {
			p.Journal.Forget(object.ID)
			return engine.Change{}, nil
		}
		switch why, err := d.WhyNotPrunable(ctx, live); {
		case why != "":
			return engine.Change{Verb: engine.Kept, Note: "not pruned: " + why}, nil
		case !p.Prune:
			return engine.Change{Verb: engine.Kept, Note: "--prune removes it"}, nil
		case p.Spares != nil && p.Spares(object.ID):
			return engine.Change{Verb: engine.Kept, Note: "not pruned: that is not in the plan"}, nil
		case err != nil:
			return engine.Change{}, err
		}
		change, err := d.Delete(ctx, object.Ref, live, guard.ByPrune)
		change.Note = "pruned"
		return change, err
	})
	left := p.Journal.Inventory.IDs(d.isUndeclared)
	p.Journal.Edit(func(record *state.Record) { record.Leftovers = left })
	return changes, errors.Join(err, p.Writer.Afterwards(func() error { return d.forgetOccasional(ctx) }))
}

// WhyNotPrunable returns the reason for which a guard keeps a leftover, if one does.
func (d *Deleter) WhyNotPrunable(ctx context.Context, live *kube.Object) (string, error) {
	err := d.pass.Guard.Check(ctx, live, guard.ByPrune)
	if d.pass.excuses(err) {
		return "", nil
	}
	if refusal, refused := errors.AsType[*guard.Refusal](err); refused {
		return refusal.Detail, nil
	}
	return "", err
}

// forgetOccasional forgets the objects that only an operation such as a backup
// makes, once they have gone. Nothing says that they should be there.
func (d *Deleter) forgetOccasional(ctx context.Context) error {
	p := d.pass
	objects, err := p.Installed(ctx, func(id kube.ID) bool {
		creators := slices.DeleteFunc(slices.Clone(p.Task.Operations), func(o *bundle.Operation) bool { return o.Creator(id) == nil })
		return len(creators) > 0 && !slices.ContainsFunc(creators, func(o *bundle.Operation) bool { return o.Deploys() || o == p.Task.Operation })
	})
	if err == nil {
		_, err = p.Each(ctx, objects, func(_ context.Context, object *apply.Object, live *kube.Object) (engine.Change, error) {
			if live == nil || !p.Journal.Inventory.Owns(live) {
				p.Journal.Forget(object.ID)
			}
			return engine.Change{}, nil
		})
	}
	return err
}
