package apply

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/planrun/planrun/internal/kube"
)

// A server-side apply removes a dropped field only if planrun is its sole manager.
// This file finds the fields that planrun must take first, so that an update ends
// where a fresh install would.

var replicasPath = pathOf("spec", "replicas")

// A takeover is the fields to take before an apply.
type takeover struct {
	fields *fieldpath.Set
	// stale names those that an earlier revision had, and that the apply will remove.
	stale []string
	// shared are dropped fields that stay, as another manager applies them too.
	shared []Conflict
}

// adopt takes all that kubectl, Helm or a backup tool set.
func (t *takeover) adopt(live *kube.Object) {
	t.fields = t.fields.Union(fieldsOf(slices.DeleteFunc(managersOf(live, manager.isForeign), func(m manager) bool { return !m.isDeployer() })))
}

// reclaim takes the values that came from planrun, and that another manager holds
// since a restore or a `kubectl rollout undo`. revisions returns the object's
// earlier manifests, newest first.
func (t *takeover) reclaim(managers []manager, manifest, live *kube.Object, revisions func() []*kube.Object) {
	for _, m := range managers {
		// A controller that applies a field has said that it wants it.
		insists := m.Operation == metav1.ManagedFieldsOperationApply && !m.isDeployer()
		dropped := fieldpath.NewSet()
		for path := range m.fields.Leaves().All() {
			wanted, depth := lookup(manifest, path)
			if depth == len(path) {
				if changes := !agrees(wanted, valueAt(live, path)); changes && !insists && declaredIn(revisions()[:min(1, len(revisions()))], live, path, path) {
					t.fields.Insert(path.Copy())
				}
			} else if root := path[:depth+1]; !path.Equals(replicasPath) && declaredIn(revisions(), live, root, path) {
				dropped.Insert(root.Copy())
			}
		}
		for root := range dropped.All() {
			if insists {
				t.shared = append(t.shared, Conflict{root.String(), m.Manager})
			} else {
				t.stale = append(t.stale, root.String())
			}
		}
		if !insists {
			t.fields = t.fields.Union(m.fields.Difference(m.fields.RecursiveDifference(dropped))).Union(dropped)
		}
	}
}

// declaredIn reports whether one of the manifests has the leaf, and has all that is at root as it is live.
func declaredIn(manifests []*kube.Object, live *kube.Object, root, leaf fieldpath.Path) bool {
	return slices.ContainsFunc(manifests, func(manifest *kube.Object) bool {
		return valueAt(manifest, leaf) != nil && agrees(valueAt(manifest, root), valueAt(live, root))
	})
}

// dropDerived takes the fields that the server derived from others, which the
// manifest now changes. They have no manager, so an apply would keep them.
func (t *takeover) dropDerived(manifest, live *kube.Object, foreign *fieldpath.Set) {
	if strategy := strandedStrategy(manifest, live); strategy != "" {
		for _, field := range [][]string{{}, {"maxSurge"}, {"maxUnavailable"}, {"partition"}} {
			t.fields.Insert(pathOf(append([]string{"spec", strategy, "rollingUpdate"}, field...)...))
		}
	}
	podSpec := []string{"spec", "template", "spec"}
	if id := kube.IDOf(manifest); id.Kind == "CronJob" && id.Group == "batch" {
		podSpec = append([]string{"spec", "jobTemplate"}, podSpec...)
	} else if !id.HasRollout() && !id.Is(kube.ReplicaSets) {
		return
	}
	in := func(field string) []string { return append(slices.Clip(podSpec), field) }
	take := func(path fieldpath.Path) {
		if valueAt(manifest, path) == nil && (!foreign.Has(path) || len(t.stale) > 0) {
			t.fields.Insert(path)
		}
	}

	// serviceAccount is an alias of serviceAccountName, and each fills in the other.
	account := cmp.Or(kube.Field[string](manifest, in("serviceAccountName")...), kube.Field[string](manifest, in("serviceAccount")...))
	name, alias := pathOf(in("serviceAccountName")...), pathOf(in("serviceAccount")...)
	if running := kube.Field[string](live, in("serviceAccountName")...); running != "" && running != account &&
		valueAt(manifest, name) == nil && (!foreign.Has(name) || t.fields.Has(name)) {
		t.fields.Insert(name)
		take(alias)
	}

	// The default pull policy depends on the image's tag.
	for _, list := range []string{"initContainers", "containers"} {
		for _, item := range kube.Field[[]any](manifest, in(list)...) {
			container, _ := item.(map[string]any)
			path := append(pathOf(in(list)...), fieldpath.PathElement{Key: fieldpath.KeyByFields("name", container["name"])})
			if running, exists := valueAt(live, path).(map[string]any); exists && isLatest(running["image"]) != isLatest(container["image"]) {
				take(append(path, pathOf("imagePullPolicy")...))
			}
		}
	}
}

func isLatest(image any) bool {
	reference, _ := image.(string)
	reference, _, pinned := strings.Cut(reference[strings.LastIndex(reference, "/")+1:], "@")
	_, tag, _ := strings.Cut(reference, ":")
	return tag == "latest" || tag == "" && !pinned
}

// strandedStrategy names a workload's strategy field, if the manifest leaves rolling
// updates. An apply would keep their defaults, and then be refused for having them.
func strandedStrategy(manifest, live *kube.Object) string {
	for _, field := range []string{"strategy", "updateStrategy"} {
		wanted := kube.Field[map[string]any](manifest, "spec", field)
		leaves := (wanted["type"] == "Recreate" || wanted["type"] == "OnDelete") && wanted["rollingUpdate"] == nil
		if leaves && kube.IDOf(manifest).HasRollout() && kube.Field[any](live, "spec", field, "rollingUpdate") != nil {
			return field
		}
	}
	return ""
}

// without returns a copy of an object that lacks those of the fields which
// neither the manifest nor another manager has.
func without(object *kube.Object, fields *fieldpath.Set, manifest *kube.Object, others *fieldpath.Set) *kube.Object {
	object = object.DeepCopy()
	for path := range fields.All() {
		if _, depth := lookup(manifest, path); depth < len(path) && !covers(others, path) {
			remove(object.Object, path)
		}
	}
	return object
}
