package volumes

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/text"
)

// An Index finds an instance's claims and volumes. It writes nothing.
type Index struct {
	Advice  Advice
	task    bundle.Task
	live    *live.Reader
	journal *journal.Journal
	// claims and sets are the declared claims, and the StatefulSets that make some.
	claims []string
	sets   []*kube.Object
}

// NewIndex returns the index of a task's instance.
func NewIndex(task bundle.Task, reader *live.Reader, j *journal.Journal, advice Advice) *Index {
	x := &Index{Advice: advice, task: task, live: reader, journal: j}
	for manifest := range task.Manifests(bundle.Creates) {
		switch {
		case manifest.Namespace != task.Namespace:
		case manifest.Is(kube.Claims):
			x.claims = append(x.claims, manifest.Name)
		case manifest.Is(kube.StatefulSets) && kube.Field[any](manifest.Object, "spec", "volumeClaimTemplates") != nil:
			x.sets = append(x.sets, manifest.Object)
		}
	}
	return x
}

func (x *Index) declaresAny() bool { return len(x.claims)+len(x.sets) > 0 }

// Declares reports whether the taskserv, or one of its StatefulSets, makes a claim of this name.
func (x *Index) Declares(claim string) bool {
	return slices.Contains(x.claims, claim) || x.isOfASet(claim)
}

func (x *Index) isOfASet(claim string) bool {
	return slices.ContainsFunc(x.sets, func(set *kube.Object) bool { return Makes(set, claim) })
}

// protected returns the claims that the record has as protected, each with its volume.
func (x *Index) protected() map[string]string {
	return journal.Read(x.journal, func(record *state.Record) map[string]string { return maps.Clone(record.Protected) })
}

// Own returns the claims that the instance made or protected, and those of its StatefulSets.
func (x *Index) Own(ctx context.Context) ([]*kube.Object, error) {
	names := slices.Collect(maps.Keys(x.protected()))
	for _, id := range x.journal.Inventory.IDs(func(id kube.ID) bool { return id.Is(kube.Claims) && id.Namespace == x.task.Namespace }) {
		names = append(names, id.Name)
	}
	if len(names) == 0 && !x.declaresAny() {
		return nil, nil
	}
	claims, err := x.live.Claims(ctx, x.task.Namespace)
	return slices.DeleteFunc(slices.Clone(claims), func(claim *kube.Object) bool {
		return claim.GetDeletionTimestamp() != nil || !slices.Contains(names, claim.GetName()) && !x.isOfASet(claim.GetName())
	}), live.IgnoreForbidden(err)
}

// storage lists the namespace's claims and the volumes that have held one, as far as the user may see them.
func (x *Index) storage(ctx context.Context) ([]*kube.Object, error) {
	var claims []*kube.Object
	var claimsErr error
	var listing sync.WaitGroup
	listing.Go(func() { claims, claimsErr = x.live.Claims(ctx, x.task.Namespace) })
	volumes, volumesErr := Marked(ctx, x.live, x.task.Namespace)
	listing.Wait()
	return slices.Concat(claims, volumes), errors.Join(live.IgnoreForbidden(claimsErr), volumesErr)
}

// secretsOf names the Secrets that the data of a claim or volume was written with.
func (x *Index) secretsOf(object *kube.Object) []string {
	return journal.Read(x.journal, func(record *state.Record) []string {
		secrets := text.Union(kube.ListAnnotation(object, secretsAnnotation), record.ForeignClaimSecrets[string(object.GetUID())])
		if x.isOfASet(object.GetName()) {
			return text.Union(secrets, record.StatefulSetSecrets)
		}
		return secrets
	})
}

// WrittenWith returns the claims and volumes whose data was written with a Secret.
func (x *Index) WrittenWith(ctx context.Context, secret string) ([]*kube.Object, error) {
	storage, err := x.storage(ctx)
	return slices.DeleteFunc(storage, func(object *kube.Object) bool { return !slices.Contains(x.secretsOf(object), secret) }), err
}

// Needing is [Index.WrittenWith] for a guard. If a StatefulSet's template may not
// have rendered, it adds every claim that could be that StatefulSet's.
func (x *Index) Needing(ctx context.Context, secret string) ([]*kube.Object, error) {
	needing, err := x.WrittenWith(ctx, secret)
	ofSets := journal.Read(x.journal, func(record *state.Record) bool { return slices.Contains(record.StatefulSetSecrets, secret) })
	if err != nil || x.task.Complete() || !ofSets {
		return needing, err
	}
	claims, err := x.live.Claims(ctx, x.task.Namespace)
	return append(needing, slices.DeleteFunc(slices.Clone(claims), func(claim *kube.Object) bool {
		return x.journal.Inventory.OwnerOf(claim) != "" || kube.Annotation(claim, secretsAnnotation) != ""
	})...), live.IgnoreForbidden(err)
}

// BoundClaim returns the claim that a volume is bound to, or nil.
func (x *Index) BoundClaim(ctx context.Context, volume *kube.Object) (*kube.Object, error) {
	bound := ClaimID(volume)
	if bound.Name == "" {
		return nil, nil
	}
	return x.live.Refresh(ctx, kube.Claims.Ref(bound.Namespace, bound.Name))
}

// VolumeOf returns the volume that a claim is bound to, or nil.
func (x *Index) VolumeOf(ctx context.Context, claim *kube.Object) (*kube.Object, error) {
	if VolumeRef(claim).Name == "" {
		return nil, nil
	}
	return x.live.Get(ctx, VolumeRef(claim))
}

// KeySecrets returns the Secrets that were made for the instance, by name. A missing one is nil.
func (x *Index) KeySecrets(ctx context.Context) (map[string]*kube.Object, error) {
	var refs []kube.Ref
	for _, name := range journal.Read(x.journal, func(record *state.Record) []string { return record.Secrets }) {
		refs = append(refs, kube.Secrets.Ref(x.task.Namespace, name))
	}
	found, err := x.live.GetAll(ctx, refs)
	secrets := map[string]*kube.Object{}
	for id, secret := range found {
		secrets[id.Name] = secret
	}
	return secrets, err
}

// KeepRetained overrules the reclaim policy in a volume's manifest while its claim is protected.
func (x *Index) KeepRetained(ctx context.Context, manifest, volume *kube.Object) (*kube.Object, error) {
	if !IsRetained(volume) || IsRetained(manifest) {
		return manifest, nil
	}
	claim, err := x.BoundClaim(ctx, volume)
	if IsProtected(claim) {
		manifest = kube.With(manifest, "Retain", "spec", "persistentVolumeReclaimPolicy")
	}
	return manifest, err
}
