package apply

import (
	"cmp"
	"reflect"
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
	// yielded are the dropped fields that another manager has changed, or applies too.
	yielded []heldField
}

type heldField struct {
	path    fieldpath.Path
	manager string
}

// keptIn describes the dropped fields that an object still has, or returns "".
func (t *takeover) keptIn(object *kube.Object) string {
	var kept []Conflict
	for _, field := range t.yielded {
		value := valueAt(object, field.path)
		if record, isRecord := value.(map[string]any); value != nil && (!isRecord || len(record) > 0) {
			kept = append(kept, Conflict{field.path.String(), field.manager})
		}
	}
	if kept == nil {
		return ""
	}
	return "keeping what the template no longer has: " + describe(kept)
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
			switch {
			case depth == len(path):
				if !insists && conflicts(m, wanted, valueAt(live, path)) && isUnedited(m, revisions(), live, path) {
					t.fields.Insert(path.Copy())
				}
			case path.Equals(replicasPath):
			case declaredIn(revisions(), live, path[:depth+1], path), isDefaultIn(m, revisions(), live, path[:depth+1]):
				dropped.Insert(path[:depth+1].Copy())
			case slices.ContainsFunc(revisions(), func(old *kube.Object) bool { return !isPlaceholder(valueAt(old, path), true) }):
				t.yielded = append(t.yielded, heldField{path.Copy(), m.Manager})
			}
		}
		for root := range dropped.All() {
			if insists {
				t.yielded = append(t.yielded, heldField{root.Copy(), m.Manager})
			} else {
				t.stale = append(t.stale, root.String())
			}
		}
		if !insists {
			t.fields = t.fields.Union(m.fields.Difference(m.fields.RecursiveDifference(dropped))).Union(dropped)
		}
	}
}

// conflicts reports whether the server would see a change in a field that a manager
// holds. It compares before it adds defaults, so 0.5 is not 500m.
func conflicts(m manager, wanted, live any) bool {
	_, isText := live.(string)
	return !agrees(wanted, live) || (isText || m.isRestorer()) && !reflect.DeepEqual(wanted, live)
}

// isDefaultIn reports whether what a manager holds of a dropped record, such as a
// probe, are the defaults that came along when it put an earlier revision's back.
func isDefaultIn(m manager, revisions []*kube.Object, live *kube.Object, root fieldpath.Path) bool {
	name := root[len(root)-1].String()
	if len(root) == 1 || name == ".labels" || name == ".annotations" || !m.isRestorer() && (!m.isKubectl() || !m.fields.Has(root)) {
		return false
	}
	return slices.ContainsFunc(revisions, func(old *kube.Object) bool {
		record, _ := valueAt(old, root).(map[string]any)
		return len(record) > 0 && agrees(record, valueAt(live, root))
	})
}

// isUnedited reports whether a field that a manager holds is as the last revision
// left it. If that did not set it, a restored value is taken for the server's default.
func isUnedited(m manager, revisions []*kube.Object, live *kube.Object, path fieldpath.Path) bool {
	return len(revisions) > 0 && (declaredIn(revisions[:1], live, path, path) || m.isRestorer() && valueAt(revisions[0], path) == nil)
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

	// serviceAccount is an alias of serviceAccountName, and each fills in the other.
	account := cmp.Or(kube.Field[string](manifest, in("serviceAccountName")...), kube.Field[string](manifest, in("serviceAccount")...))
	name, alias := pathOf(in("serviceAccountName")...), pathOf(in("serviceAccount")...)
	if running := kube.Field[string](live, in("serviceAccountName")...); running != "" && running != account &&
		valueAt(manifest, name) == nil && (!foreign.Has(name) || t.fields.Has(name)) {
		t.fields.Insert(name)
		if valueAt(manifest, alias) == nil {
			t.fields.Insert(alias)
		}
	}

	// The default pull policy depends on the image's tag.
	for _, list := range []string{"initContainers", "containers"} {
		for _, item := range kube.Field[[]any](manifest, in(list)...) {
			container, _ := item.(map[string]any)
			path := append(pathOf(in(list)...), fieldpath.PathElement{Key: fieldpath.KeyByFields("name", container["name"])})
			running, _ := valueAt(live, path).(map[string]any)
			policy, policyPath, imagePath := running["imagePullPolicy"], slices.Concat(path, pathOf("imagePullPolicy")), slices.Concat(path, pathOf("image"))
			// A policy that came with another manager's image goes when that image is overruled.
			overruled := foreign.Has(imagePath) && !t.fields.Has(imagePath) && running["image"] != container["image"]
			isDerived := !foreign.Has(policyPath) || policy == defaultPullPolicy(running["image"]) || overruled
			if policy != nil && isDerived && container["imagePullPolicy"] == nil && policy != defaultPullPolicy(container["image"]) {
				t.fields.Insert(policyPath)
			}
		}
	}
}

func defaultPullPolicy(image any) string {
	reference, _ := image.(string)
	reference, _, pinned := strings.Cut(reference[strings.LastIndex(reference, "/")+1:], "@")
	_, tag, _ := strings.Cut(reference, ":")
	if tag == "latest" || tag == "" && !pinned {
		return "Always"
	}
	return "IfNotPresent"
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
