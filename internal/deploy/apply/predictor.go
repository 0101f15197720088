package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
)

// A Predictor is the writer of a read-only preview. The server checks a dry run as
// a write, so it sends none, and works out each outcome itself.
type Predictor struct {
	Live    *live.Reader
	Journal *journal.Journal
	History *journal.History
}

// Apply returns the object as the run would leave it, if the server accepts it.
func (w Predictor) Apply(ctx context.Context, r Request) (*kube.Object, []Conflict, error) {
	w.Journal.Inventory.Add(r.ID)
	if r.Live == nil {
		return r.Manifest, nil, nil
	}
	r.Manifest = r.keepingReplicas()
	var previous map[string]any
	if manifests := w.History.Manifests(ctx, r.ID); len(manifests) > 0 && manifests[0] != nil {
		previous = manifests[0].Object
	}
	outcome := asStored(r.predicted())
	keepDefaults(outcome.Object, r.Live.Object, previous, false)
	return outcome, r.conflictsOf(outcome), nil
}

// conflictsOf lists the fields of other managers that the apply changes.
func (r Request) conflictsOf(outcome *kube.Object) (conflicts []Conflict) {
	for _, m := range managersOf(r.Live, func(m manager) bool { return !isOwn(m.Manager) && m.Subresource != "status" }) {
		for path := range m.fields.Leaves().Difference(r.fields).All() {
			if valueAt(r.Manifest, path) != nil && !reflect.DeepEqual(valueAt(outcome, path), valueAt(r.Live, path)) {
				conflicts = append(conflicts, Conflict{path.String(), m.Manager})
			}
		}
	}
	return conflicts
}

// asStored writes an object of a built-in kind as the server would: 0.5 as 500m, and
// without its empty fields. One with a field that planrun does not know stays as it is.
func asStored(object *kube.Object) *kube.Object {
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true) != nil {
		return object
	}
	stored, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return object
	}
	return &kube.Object{Object: stored}
}

// commonDefaults are those that the server adds within values that an apply replaces whole.
var commonDefaults = map[string][]any{
	"apiGroup": {"", "rbac.authorization.k8s.io"}, "apiVersion": {"v1"}, "kind": {"PersistentVolumeClaim"},
	"protocol": {"TCP"}, "scope": {"*"}, "volumeMode": {"Filesystem"}, "status": {map[string]any{"phase": "Pending"}},
}

// keepDefaults puts back, in place, the fields that the server would fill in again: the common
// defaults, and within a list whatever the previous manifest, if that is known, did not set either.
func keepDefaults(outcome, live, previous any, inList bool) {
	switch outcome := outcome.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		declared, wasDeclared := previous.(map[string]any)
		for key, field := range outcome {
			_, isLive := fields[key]
			if record, isRecord := field.(map[string]any); field == nil && !isLive {
				delete(outcome, key)
			} else if isRecord && len(record) == 0 && isLive && slices.Contains([]string{"strategy", "updateStrategy", "status"}, key) {
				outcome[key] = fields[key]
			}
			keepDefaults(field, fields[key], declared[key], inList)
		}
		for key, field := range fields {
			isCommon := slices.ContainsFunc(commonDefaults[key], func(value any) bool { return reflect.DeepEqual(value, field) })
			if outcome[key] == nil && inList && (isCommon || wasDeclared && declared[key] == nil) {
				outcome[key] = field
			}
		}
	case []any:
		items, _ := live.([]any)
		declared, _ := previous.([]any)
		for i, item := range outcome {
			keepDefaults(item, kube.Counterpart(item, i, items), kube.Counterpart(item, i, declared), true)
		}
	}
}

// Create does nothing.
func (Predictor) Create(context.Context, kube.Ref, *kube.Object) error { return nil }

// Merge returns the live object with the patch.
func (w Predictor) Merge(ctx context.Context, ref kube.Ref, patch map[string]any, _ string) (*kube.Object, error) {
	object, err := w.Live.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	// Both are records that came from JSON, so none of this can fail.
	before, _ := json.Marshal(cmp.Or(object, ref.New()).Object)
	encoded, _ := json.Marshal(patch)
	after, _ := jsonpatch.MergePatch(before, encoded)
	patched := &kube.Object{}
	return patched, patched.UnmarshalJSON(after)
}

// Delete does nothing.
func (Predictor) Delete(context.Context, kube.Ref, metav1.DeleteOptions) error { return nil }

// Afterwards does nothing, as no write has happened.
func (Predictor) Afterwards(func() error) error { return nil }
