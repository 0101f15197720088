package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
)

// A Request is one server-side apply, with what has to come before it.
type Request struct {
	kube.Ref
	// Live is nil for a new object. The apply fails if the object is no longer as Live shows it.
	Manifest, Live *kube.Object
	// Adopt takes the object over from kubectl, Helm or a backup tool.
	Adopt bool
	// Scaler, if set, is the manager to which the replica count is given back.
	Scaler string
	// Note says how Manifest differs from the template.
	Note string

	takeover
	force      bool // take the fields that conflict
	patchFirst bool // remove dropped fields by a patch: see [kube.IsPruneFailure]
}

// An Applier applies manifests through a writer.
type Applier struct {
	Writer    Writer
	Inventory *journal.Inventory
	History   *journal.History
	// ForceConflicts takes fields that other managers have set.
	ForceConflicts bool
	// Mask, if set, adds a masked diff to each change.
	Mask *secret.Mask
	// WithholdOld keeps the values that a change replaces out of its diff.
	WithholdOld bool
	Warn        func(ctx context.Context, format string, args ...any)
}

// Prepare fits a request to the fields that others manage. It reports whether
// there is anything to send, and writes nothing.
func (a *Applier) Prepare(ctx context.Context, r *Request) (needed bool) {
	r.fields, r.force = fieldpath.NewSet(), a.ForceConflicts || r.Adopt
	if r.Live == nil {
		return true
	}
	foreign := managersOf(r.Live, manager.isForeign)
	foreignFields := fieldsOf(foreign)
	manifest, note := r.fitSize(withoutPlaceholders(r.Manifest, r.Live, foreign), r.Live, foreignFields)
	r.Manifest, r.Note = manifest, r.Note+note

	// Reading old revisions takes time. If all that the manifest sets is as it
	// was, only kubectl or a restore can have brought an old field back.
	unchanged := a.Inventory.Get(r.ID).Digest == Digest(r.Manifest, r.Live)
	suspects := slices.DeleteFunc(foreign, func(m manager) bool {
		return strings.HasPrefix(m.Manager, "kube-") || unchanged && !m.isKubectl() && !m.isRestorer()
	})
	r.reclaim(suspects, r.Manifest, r.Live, sync.OnceValue(func() []*kube.Object { return a.History.Manifests(ctx, r.ID) }))
	if r.Adopt {
		r.adopt(r.Live)
	} else if unchanged && r.fields.Empty() {
		r.Note = joinNotes(r.Note, r.keptIn(r.Live))
		return false
	}
	r.dropDerived(r.Manifest, r.Live, foreignFields)
	if valueAt(r.Manifest, replicasPath) == nil {
		r.fields = r.fields.Difference(fieldpath.NewSet(replicasPath)) // dropping it would scale to one
	}
	return true
}

// Apply sends a prepared request. It also returns the object as the server then has it.
func (a *Applier) Apply(ctx context.Context, r Request) (engine.Change, *kube.Object, error) {
	if err := refuseHeadlessChange(r.Manifest, r.Live); err != nil {
		return engine.Change{}, nil, err
	}
	result, conflicts, err := a.Writer.Apply(ctx, r)
	if r.Live != nil && r.Resource.IsCustom() && kube.IsPruneFailure(err) {
		r.patchFirst = true
		result, conflicts, err = a.Writer.Apply(ctx, r)
	}
	if kept := r.keptIn(r.Live); kept != "" && apierrors.IsInvalid(err) {
		err = fmt.Errorf("%w; it is %s; if that is in the way, remove it with kubectl", err, kept)
	}
	if err != nil {
		return engine.Change{}, nil, explain(err)
	}
	kept := r.keptIn(result)
	if kept != "" {
		a.Warn(ctx, "%s: %s", r.ID, kept)
	}

	change := engine.Change{Verb: engine.Updated, Note: r.Note}
	switch {
	case r.Live == nil:
		change.Verb = engine.Created
	case sameContent(r.Live, result):
		change.Verb, change.Note = engine.Unchanged, joinNotes(r.Note, kept)
	case r.Adopt:
		change.Note = "adopted; fields that kubectl or Helm set and the template lacks are removed"
	case len(conflicts) > 0:
		change.Conflicts = describe(conflicts)
		change.Note = "conflict: " + change.Conflicts
	case len(r.stale) > 0:
		change.Note = "an earlier revision's " + strings.Join(slices.Compact(slices.Sorted(slices.Values(r.stale))), ", ") + " had stayed or come back"
	}
	if a.Mask != nil && change.Verb.Differs() {
		if a.WithholdOld {
			r.Live = withholdOld(r.Live, result)
		}
		change.Diff = Diff(a.Mask, r.Live, result)
	}
	return change, result, nil
}

func joinNotes(first, second string) string { return strings.Trim(first+"; "+second, "; ") }

// send makes the request. It returns the fields that it took from other managers.
func (r Request) send(ctx context.Context, client *kube.Client, write kube.Write) (*kube.Object, []Conflict, error) {
	body := IfAbsent(r.Manifest)
	if r.Live != nil {
		body.SetResourceVersion(r.Live.GetResourceVersion())
	}
	write.Force = r.Adopt
	result, err := client.Apply(ctx, r.Ref, body, write)
	conflicts := conflictsIn(err)
	if len(conflicts) == 0 {
		return result, nil, err
	}
	taken := map[string]bool{}
	for path := range r.fields.All() {
		taken[path.String()] = true
	}
	conflicts = slices.DeleteFunc(conflicts, func(c Conflict) bool { return isOwn(c.Manager) || taken[c.Field] })
	if len(conflicts) > 0 && !r.force {
		return nil, nil, &ConflictError{Object: r.String(), Conflicts: conflicts}
	}
	write.Force = true
	result, err = client.Apply(ctx, r.Ref, body, write)
	return result, conflicts, err
}

// IfAbsent makes an apply fail if the object exists: the server ignores a resource
// version when it creates, and no stored object has version 1.
func IfAbsent(manifest *kube.Object) *kube.Object {
	return kube.With(manifest, "1", "metadata", "resourceVersion")
}
