package volumes

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/text"
)

// A Protector writes the marks on claims and volumes that the guards go by.
type Protector struct {
	*Index
	Writer apply.Writer
	Warn   func(ctx context.Context, format string, args ...any)

	linking     sync.Mutex // lets one workload link the claims for all
	unprotected bool
}

// Protect marks a claim as protected, and has its volume retained.
func (p *Protector) Protect(ctx context.Context, claim *kube.Object) ([]engine.Change, error) {
	if err := p.journal.Inventory.RefuseOthers(claim); err != nil {
		return nil, err
	}
	err := p.Writer.Afterwards(func() (err error) {
		if VolumeRef(claim).Name == "" { // it may have been bound since it was read
			fresh, _ := p.live.Refresh(ctx, kube.Claims.Ref(p.task.Namespace, claim.GetName()))
			claim = cmp.Or(fresh, claim)
		}
		p.journal.Edit(func(record *state.Record) {
			record.Protected[claim.GetName()] = cmp.Or(VolumeRef(claim).Name, record.Protected[claim.GetName()])
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p.mark(ctx, claim, true)
}

// mark records the instance's Secrets on a claim. If that is or is to be
// protected, it does the same on its volume, and has the volume retained.
func (p *Protector) mark(ctx context.Context, claim *kube.Object, protect bool) ([]engine.Change, error) {
	secrets, err := p.presentSecrets(ctx)
	if err != nil {
		return nil, err
	}
	ref := kube.Claims.Ref(claim.GetNamespace(), claim.GetName())
	changes := []engine.Change{{Object: ref.String(), Verb: engine.Unchanged}}
	annotations := p.missingLinks(claim, secrets)
	if protect && !IsProtected(claim) {
		annotations[ProtectedAnnotation], changes[0].Note = "true", "protected"
	}
	if len(annotations) > 0 {
		changes[0].Verb = engine.Updated
		if claim, err = p.Writer.Merge(ctx, ref, kube.Patch(annotations, "metadata", "annotations"), protectManager); err != nil {
			return nil, err
		}
	}
	if !IsProtected(claim) {
		return changes, nil
	}
	retained, err := p.retain(ctx, claim, secrets)
	if apierrors.IsForbidden(err) {
		p.Warn(ctx, "%s is protected, but its volume may not be set to Retain by this user; a later run with the right will do it", ref.ID)
		return changes, nil
	}
	return append(changes, retained...), err
}

func (p *Protector) retain(ctx context.Context, claim *kube.Object, secrets []string) ([]engine.Change, error) {
	volume, err := p.VolumeOf(ctx, claim)
	if err != nil {
		return nil, err
	}
	if volume == nil {
		p.Warn(ctx, "%s is protected, but has no volume yet; a later run will set its volume to Retain", kube.IDOf(claim))
		return nil, nil
	}
	ref, annotations := VolumeRef(claim), p.missingLinks(volume, secrets)
	if IsRetained(volume) && IsProtected(volume) && len(annotations) == 0 {
		return []engine.Change{{Object: ref.String(), Verb: engine.Unchanged}}, nil
	}
	annotations[ProtectedAnnotation] = "true"
	_, err = p.Writer.Merge(ctx, ref, map[string]any{
		"metadata": map[string]any{"annotations": annotations, "labels": map[string]any{namespaceLabel: p.task.Namespace}},
		"spec":     map[string]any{"persistentVolumeReclaimPolicy": "Retain"},
	}, protectManager)
	return []engine.Change{{Object: ref.String(), Verb: engine.Updated, Note: "retained"}}, err
}

func (p *Protector) presentSecrets(ctx context.Context) ([]string, error) {
	secrets, err := p.KeySecrets(ctx)
	maps.DeleteFunc(secrets, func(_ string, secret *kube.Object) bool { return secret == nil })
	return slices.Sorted(maps.Keys(secrets)), err
}

// missingLinks returns the annotation that a claim or volume lacks, if any, to name these Secrets.
func (p *Protector) missingLinks(object *kube.Object, secrets []string) map[string]any {
	all := strings.Join(text.Union(p.secretsOf(object), secrets), ",")
	if p.task.Uninstalls() || p.unprotected || all == kube.Annotation(object, secretsAnnotation) {
		return map[string]any{}
	}
	return map[string]any{secretsAnnotation: all}
}

// LinkSecrets records the instance's Secrets on its claims before a pod can write
// to one, so that a run which is killed later leaves no data without that record.
func (p *Protector) LinkSecrets(ctx context.Context) error {
	p.linking.Lock()
	defer p.linking.Unlock()
	secrets, err := p.presentSecrets(ctx)
	if err != nil || len(secrets) == 0 {
		return err
	}
	if len(p.sets) > 0 {
		// A StatefulSet may make claims when no run is there to annotate them.
		p.journal.Edit(func(record *state.Record) { record.StatefulSetSecrets = text.Union(record.StatefulSetSecrets, secrets) })
		if err := p.journal.Intend(ctx); err != nil {
			return err
		}
		if err := p.journal.Save(ctx); err != nil {
			return err
		}
	}
	claims, err := p.Own(ctx)
	for _, claim := range claims {
		if annotations := p.missingLinks(claim, secrets); len(annotations) > 0 && err == nil {
			_, err = p.Writer.Merge(ctx, kube.Claims.Ref(p.task.Namespace, claim.GetName()), kube.Patch(annotations, "metadata", "annotations"), kube.Manager+"-secrets")
		}
	}
	return live.IgnoreForbidden(err)
}

// Finish does, at the end of any run, what could not be done when a claim was
// made: it had no volume then, or the Secrets came later.
func (p *Protector) Finish(ctx context.Context) error {
	if err := p.linkForeignClaims(ctx); err != nil {
		return err
	}
	claims, err := p.Own(ctx)
	for _, claim := range claims {
		p.recordVolume(ctx, claim)
		if _, err := p.mark(ctx, claim, false); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return err
		}
	}
	if err == nil && p.task.Uninstalls() && p.task.Complete() && len(claims) == 0 {
		p.journal.Edit(func(record *state.Record) { record.StatefulSetSecrets = nil })
	}
	return err
}

// recordVolume notes a protected claim's volume, unless the recorded one still holds its data.
func (p *Protector) recordVolume(ctx context.Context, claim *kube.Object) {
	recorded, isProtected := p.protected()[claim.GetName()]
	if !isProtected || recorded == VolumeRef(claim).Name {
		return
	}
	if stranded, err := p.isStranded(ctx, recorded, kube.IDOf(claim), claim); err == nil && !stranded {
		p.journal.Edit(func(record *state.Record) { record.Protected[claim.GetName()] = VolumeRef(claim).Name })
	}
}

// linkForeignClaims records the Secrets of the claims that the plan found in place
// and left untouched. planrun may not annotate those.
func (p *Protector) linkForeignClaims(ctx context.Context) error {
	for manifest := range p.task.ManifestsOf(bundle.Creates) {
		if !manifest.Is(kube.Claims) || p.journal.Inventory.Get(manifest.ID).UID != "" {
			continue
		}
		claim, err := p.live.Get(ctx, kube.Claims.Ref(manifest.Namespace, manifest.Name))
		if err != nil {
			return err
		}
		secrets, err := p.presentSecrets(ctx)
		if err != nil {
			return err
		}
		if claim != nil && len(secrets) > 0 {
			secrets = text.Union(p.secretsOf(claim), secrets)
			p.journal.Edit(func(record *state.Record) { record.ForeignClaimSecrets[string(claim.GetUID())] = secrets })
		}
	}
	return nil
}
