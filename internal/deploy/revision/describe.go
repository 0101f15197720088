package revision

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/state"
)

// Every run is in the record, which has to fit in a Secret. The note is in bytes.
const maxNote, maxImageChanges = 500, 50

// Describe enters in the history where a run comes from, why it is made, and which images it changes.
func Describe(ctx context.Context, p *pass.Pass, origin bundle.Origin, note string) {
	mask := p.State.Mask
	note = strings.TrimSpace(mask.Text(note))
	origin.Source = mask.Name(origin.Source)
	p.Journal.Describe(origin, strings.ToValidUTF8(note[:min(len(note), maxNote)], ""), imageChanges(ctx, p))
}

func imageChanges(ctx context.Context, p *pass.Pass) (changes []state.ImageChange) {
	wanted, before := wantedImages(p), p.State.Record.Images
	if current := p.State.Record.Current(); len(wanted) > 0 && before == nil && current != nil && current.Origin.Source == "" {
		before = storedImages(ctx, p.State) // an older planrun made the record
	}
	for workload, images := range wanted {
		for container, image := range images {
			if old := before[workload][container]; old != image {
				changes = append(changes, state.ImageChange{From: old, To: image})
			}
		}
	}
	slices.SortFunc(changes, func(a, b state.ImageChange) int { return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.From, b.From)) })
	changes = slices.Compact(changes)
	return changes[:min(len(changes), maxImageChanges)]
}

// RememberImages follows a run that has succeeded.
func RememberImages(p *pass.Pass) {
	if wanted := wantedImages(p); len(wanted) > 0 && p.Journal.IsNewRevision() {
		p.Journal.Edit(func(record *state.Record) { maps.Copy(record.Images, wanted) })
	}
}

// wantedImages returns the images of the workloads that a deploy applies, by workload and container.
func wantedImages(p *pass.Pass) map[string]map[string]string {
	wanted := map[string]map[string]string{}
	for _, step := range p.Task.Steps {
		if !p.Task.Installs() || !step.Creates || step.Transient {
			continue
		}
		for _, object := range apply.Only(p.Resolver.Resolved(step), func(id kube.ID) bool { return !id.Is(kube.Jobs) }) {
			if images := imagesOf(p.State.Mask, object.Manifest); images != nil && (!step.SkipIfExists || p.State.Record.Images[object.String()] == nil) {
				wanted[object.String()] = images
			}
		}
	}
	return wanted
}

func storedImages(ctx context.Context, s *pass.State) map[string]map[string]string {
	snapshot, err := s.History.Current(ctx)
	if err != nil {
		return nil // an update must not depend on reading an old snapshot
	}
	images := map[string]map[string]string{}
	for id, manifest := range snapshot.ByID() {
		images[id.String()] = imagesOf(s.Mask, manifest)
	}
	return images
}

// imagesOf finds the containers of a pod, a CronJob, or anything that has a pod template.
func imagesOf(mask *secret.Mask, object *kube.Object) (images map[string]string) {
	for _, path := range [][]string{{"spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}} {
		spec := &kube.Object{Object: kube.Field[map[string]any](object, path...)}
		for _, item := range slices.Concat(kube.Field[[]any](spec, "initContainers"), kube.Field[[]any](spec, "containers")) {
			container, _ := item.(map[string]any)
			name, _ := container["name"].(string)
			if image, _ := container["image"].(string); image != "" {
				if images == nil {
					images = map[string]string{}
				}
				images[name] = mask.Name(image)
			}
		}
	}
	return images
}

// noteValues keeps the values for people to read, so it leaves out all that is or may be a secret.
func (b builder) noteValues(ctx context.Context) {
	if restored := b.restored(ctx); restored != nil {
		b.snapshot.Values = restored.Values
		return
	}
	var secretData []string
	for manifest := range b.Task.Manifests(bundle.Creates) {
		if manifest.Is(kube.Secrets) {
			for _, value := range kube.SecretData(b.Task.Mark(manifest.Object)) {
				secretData = append(secretData, string(value))
			}
		}
	}
	if values, _ := b.State.Mask.Value(b.Task.Plan.Values).(map[string]any); len(values) > 0 {
		secret.Withhold(values, secretData, func(string) any { return secret.Placeholder })
		encoded, _ := json.Marshal(values) // they came from JSON
		b.snapshot.Values = string(encoded)
	}
}

// restored returns the snapshot that a rollback goes back to, and otherwise nil.
func (b builder) restored(ctx context.Context) *state.Snapshot {
	target := b.State.Record.Find(func(r *state.Revision) bool { return r.Number == b.Task.Restores })
	if target == nil {
		return nil
	}
	snapshot, _ := b.State.History.Load(ctx, *target.Snapshot) // the rollback has read it
	return snapshot
}
