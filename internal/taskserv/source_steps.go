package taskserv

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/kube"
)

// A stepBuilder makes the ordinary steps that one step with a source stands for.
type stepBuilder struct {
	*content
	output *chart.Output
	steps  []engine.Step
}

// add appends a step for a part of the source, unless that has no objects. Operations share its file.
func (b *stepBuilder) add(like engine.Step, part string, documents []engine.Document) {
	if len(documents) == 0 {
		return
	}
	key := fileKey{b.output, part}
	if b.files[key] == nil {
		b.files[key] = &engine.File{Name: path.Join(b.name, part), Path: b.shown, Documents: documents}
	}
	b.steps = append(b.steps, engine.Step{Action: like.Action, SkipIfExists: like.SkipIfExists, Params: like.Params, File: b.files[key]})
}

func (b *stepBuilder) hooks(event string) {
	// Helm has run the install hooks of a release that is being taken over.
	if !b.TakesOver || !strings.HasSuffix(event, "-install") {
		b.add(engine.Step{Action: "chart.hook"}, event, b.output.HooksFor(event))
	}
}

// deploy is an install or an upgrade, in Helm's order.
func (b *stepBuilder) deploy(step engine.Step, event string, instance bundle.Instance) {
	if b.Generated != nil {
		stored := kube.With(kube.Secrets.Ref(instance.Namespace, instance.GeneratedSecret()).New(), kube.EncodeData(b.Generated), "data")
		b.add(engine.Step{Action: "chart.generated"}, "generated", []engine.Document{{Content: stored.Object}})
	}
	b.add(engine.Step{Action: "apply", SkipIfExists: step.SkipIfExists}, "crds", b.output.CRDs)
	b.hooks("pre-" + event)
	// A Job is immutable and keeps its name between runs, so it is recreated.
	isJob := func(object *kube.Object) bool { return kube.IDOf(object).Is(kube.Jobs) }
	b.add(step, "objects", only(b.output.Objects, func(object *kube.Object) bool { return !isJob(object) }))
	b.add(engine.Step{Action: "recreate", SkipIfExists: step.SkipIfExists}, "jobs", only(b.output.Objects, isJob))
	b.add(engine.Step{Action: "wait-ready"}, "workloads", only(b.output.Objects, isWorkload))
	b.hooks("post-" + event)
	if b.output.Notes != "" {
		b.steps = append(b.steps, engine.Step{Action: "chart.notes", File: &engine.File{Name: path.Join(b.name, "NOTES.txt"), Path: b.shown, Text: b.output.Notes + "\n"}})
	}
}

// uninstall deletes all but what holds data, and what the chart asks to keep.
func (b *stepBuilder) uninstall(step engine.Step, namespace string) {
	hasClaims := len(only(b.output.Objects, func(object *kube.Object) bool {
		return kube.IDOf(object).Is(kube.Claims) || kube.Field[any](object, "spec", "volumeClaimTemplates") != nil ||
			slices.ContainsFunc(kube.PodSpec(object).Volumes, func(volume corev1.Volume) bool { return volume.PersistentVolumeClaim != nil })
	})) > 0
	goes := func(object *kube.Object) bool {
		id := kube.IDOf(object).In(namespace)
		// Data that stays will need its password. One that the chart looks up may be nowhere else.
		isLookedUp := slices.ContainsFunc(b.LookedUp, func(q chart.Query) bool { return q.Kind == id.Kind && q.Name == id.Name })
		holdsPassword := id.Is(kube.Secrets) && (isLookedUp || hasClaims && b.holdsGenerated(object))
		return !id.Is(kube.CRDs, kube.Claims, kube.Volumes, kube.Namespaces) && !kube.KeptByHelm(object) && !holdsPassword
	}
	// As with Helm, other hooks stay: some are hooks in order to outlive the release.
	ranEarlier := func(hook *kube.Object) bool {
		return kube.IDOf(hook).Is(kube.Jobs, kube.Pods) && goes(hook) && !slices.Contains(kube.HookEvents(hook), "post-delete")
	}
	b.hooks("pre-delete")
	// It may never have been upgraded, so the objects of an install are deleted too.
	objects := slices.Concat(b.output.Objects, cmp.Or(b.Install, b.output).Objects)
	b.add(step, "removed", only(distinct(objects), goes))
	b.add(step, "hooks", distinct(only(b.output.Hooks, ranEarlier)))
	b.hooks("post-delete")
}

func (c *content) holdsGenerated(secret *kube.Object) bool {
	held := fmt.Sprintf("%s %s", kube.SecretData(secret), kube.Field[any](secret, "stringData"))
	return slices.ContainsFunc(slices.Collect(maps.Values(c.Generated)), func(value []byte) bool { return len(value) > 0 && strings.Contains(held, string(value)) })
}

func isWorkload(object *kube.Object) bool { return kube.IDOf(object).HasRollout() }

func only(documents []engine.Document, matches func(*kube.Object) bool) []engine.Document {
	return slices.DeleteFunc(slices.Clone(documents), func(document engine.Document) bool { return !matches(&kube.Object{Object: document.Content}) })
}

// distinct keeps the first document of each object, as hooks of different events may share a name.
func distinct(documents []engine.Document) []engine.Document {
	seen := map[kube.ID]bool{}
	return only(documents, func(object *kube.Object) bool {
		repeated := seen[kube.IDOf(object)]
		seen[kube.IDOf(object)] = true
		return !repeated
	})
}
