package revision

import (
	"context"
	"maps"
	"slices"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/text"
)

// secretsOf lists a task's secret values, those that its charts looked up, and what its templates made of them.
func secretsOf(p *pass.Pass) []string {
	derived := p.State.Mask.Borrowed()
	for manifest := range p.Task.ManifestsOf(bundle.Creates) {
		derived = append(derived, p.State.Mask.DerivedWithin(manifest.Object.Object)...)
	}
	return text.Union(p.State.Mask.Among(p.Task.Plan.Values), derived)
}

// heldBy returns those of the secrets that the objects contain.
func heldBy(mask *secret.Mask, secrets []string, objects []*kube.Object) []string {
	if len(secrets) == 0 {
		return nil
	}
	var contents []any
	for _, object := range objects {
		contents = append(contents, object.Object)
	}
	held := mask.WithinValue(contents)
	return slices.DeleteFunc(slices.Clone(secrets), func(value string) bool { return !slices.Contains(held, value) })
}

// exposedBy returns those of the secrets that a task writes outside Secrets. A
// later run that is not given them could not tell them from other text.
func exposedBy(p *pass.Pass, secrets []string) []string {
	var manifests []*kube.Object
	for manifest := range p.Task.ManifestsOf(bundle.Creates) {
		if !manifest.Is(kube.Secrets) && !p.Task.DeletedBefore(manifest.ID, len(p.Task.Steps)) {
			manifests = append(manifests, manifest.Object)
		}
	}
	return heldBy(p.State.Mask, secrets, manifests)
}

// RememberSecrets enters the secrets that a run is about to expose, for later runs to mask.
func RememberSecrets(p *pass.Pass) {
	exposed := exposedBy(p, secretsOf(p))
	p.Journal.Edit(func(record *state.Record) { record.Masked = text.Union(record.Masked, exposed) })
}

// ForgetSecrets drops the remembered secrets that no live object holds any more.
// If the objects cannot be read, they stay until the next run.
func ForgetSecrets(ctx context.Context, p *pass.Pass) {
	remembered := journal.Read(p.Journal, func(record *state.Record) []string { return record.Masked })
	kept := exposedBy(p, remembered)
	if len(kept) == len(remembered) {
		return
	}
	objects, err := p.Installed(ctx, func(id kube.ID) bool { return !id.Is(kube.Secrets) })
	if err != nil {
		return
	}
	if found, err := p.Live.GetAll(ctx, apply.Refs(objects)); err == nil {
		maps.DeleteFunc(found, func(_ kube.ID, live *kube.Object) bool { return live == nil })
		kept = text.Union(kept, heldBy(p.State.Mask, remembered, slices.Collect(maps.Values(found))))
		p.Journal.Edit(func(record *state.Record) { record.Masked = kept })
	}
}
