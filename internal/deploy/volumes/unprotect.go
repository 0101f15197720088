package volumes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// Unprotect lifts the protection from the named claims, or else from all of the
// instance's, and forgets which Secrets their data needs. Volumes stay retained.
func (p *Protector) Unprotect(ctx context.Context, names []string) (changes []engine.Change, err error) {
	p.unprotected = true
	own, err := p.Own(ctx)
	if err != nil {
		return nil, err
	}
	storage, err := p.storage(ctx)
	if err != nil {
		return nil, err
	}
	protected := slices.Sorted(maps.Keys(p.protected()))
	unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.Contains(protected, name) || slices.ContainsFunc(storage, func(o *kube.Object) bool { return ClaimID(o).Name == name })
	})
	if len(unknown) > 0 {
		return nil, fmt.Errorf("the namespace %s has no claim %s", p.task.Namespace, strings.Join(unknown, ", "))
	}
	for _, object := range storage {
		claim, linked := ClaimID(object).Name, slices.ContainsFunc(p.secretsOf(object), p.task.IsKeySecret)
		ours := linked || p.journal.Inventory.Owns(object) || slices.Contains(protected, claim) || findClaim(own, claim) != nil
		if chosen := slices.Contains(names, claim) || len(names) == 0 && ours; !chosen || !linked && !IsProtected(object) {
			continue
		}
		if err := p.unmark(ctx, object, ours); err != nil {
			return changes, err
		}
		changes = append(changes, engine.Change{Object: kube.IDOf(object).String(), Verb: engine.Updated, Note: "no longer protected"})
	}
	for _, name := range protected {
		if len(names) > 0 && !slices.Contains(names, name) {
			continue
		}
		p.journal.Edit(func(record *state.Record) { delete(record.Protected, name) })
		if !IsProtected(findClaim(storage, name)) {
			changes = append(changes, engine.Change{Object: kube.Claims.Ref(p.task.Namespace, name).String(), Verb: engine.Updated, Note: "no longer recorded as protected"})
		}
	}
	// The claims that a run has seen have their own record.
	p.journal.Edit(func(record *state.Record) { record.StatefulSetSecrets = nil })
	return changes, nil
}

// unmark removes this instance's marks from a claim or volume.
func (p *Protector) unmark(ctx context.Context, object *kube.Object, ours bool) error {
	p.journal.Edit(func(record *state.Record) { delete(record.ForeignClaimSecrets, string(object.GetUID())) })
	if !IsProtected(object) && !slices.ContainsFunc(p.secretsOf(object), p.task.IsKeySecret) {
		return nil
	}
	if err := p.refuseOthersData(ctx, object, ours); err != nil {
		return err
	}
	annotations := map[string]any{ProtectedAnnotation: nil, secretsAnnotation: nil}
	if others := slices.DeleteFunc(p.secretsOf(object), p.task.IsKeySecret); len(others) > 0 {
		annotations[secretsAnnotation] = strings.Join(others, ",")
	}
	ref := kube.Claims.Ref(p.task.Namespace, object.GetName())
	if kube.IDOf(object).Is(kube.Volumes) {
		ref = kube.Volumes.Ref("", object.GetName())
	}
	_, err := p.Writer.Merge(ctx, ref, kube.Patch(annotations, "metadata", "annotations"), protectManager)
	return err
}

// refuseOthersData refuses another instance's claim or volume. A StatefulSet's
// claims name no owner, so they go by the StatefulSet's.
func (p *Protector) refuseOthersData(ctx context.Context, object *kube.Object, ours bool) error {
	inventory := p.journal.Inventory
	if err := inventory.RefuseOthers(object); err != nil || ours {
		return err
	}
	sets, err := p.live.List(ctx, kube.StatefulSets, p.task.Namespace, "")
	for _, set := range sets {
		if Makes(set, ClaimID(object).Name) && inventory.RefuseOthers(set) != nil {
			return fmt.Errorf("%s holds the data of the taskserv instance %s, not of %s", kube.IDOf(object), inventory.OwnerOf(set), p.task.Instance)
		}
	}
	return live.IgnoreForbidden(err)
}
