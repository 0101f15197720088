package instance

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/planrun/planrun/internal/kube"
)

// takeFields makes planrun the manager of what these managers hold, so that its
// next apply removes what the manifest lacks.
func (s *Session) takeFields(ctx context.Context, ref kube.Ref, live *kube.Object, managers sets.Set[string]) (*kube.Object, error) {
	entries := live.GetManagedFields()
	if len(entries) == 0 {
		return live, nil
	}
	for i, entry := range entries {
		// csaupgrade knows only client-side managers; Helm 4 applies server-side.
		if managers.Has(entry.Manager) && entry.Subresource == "" {
			entries[i].Operation = metav1.ManagedFieldsOperationUpdate
		}
	}
	upgraded := live.DeepCopy()
	upgraded.SetManagedFields(entries)
	if err := csaupgrade.UpgradeManagedFields(upgraded, managers, kube.Manager); err != nil {
		return nil, fmt.Errorf("%s: %w", ref.ID, err)
	}
	return s.saveManagers(ctx, ref, upgraded)
}

func (s *Session) saveManagers(ctx context.Context, ref kube.Ref, object *kube.Object) (*kube.Object, error) {
	return s.Merge(ctx, ref, map[string]any{"metadata": map[string]any{
		"resourceVersion": object.GetResourceVersion(),
		"managedFields":   object.GetManagedFields(),
	}}, kube.Write{})
}

// withManager returns a copy of the object in which a manager holds these fields of its spec.
func withManager(object *kube.Object, manager, subresource, fields string) *kube.Object {
	entry := metav1.ManagedFieldsEntry{
		Manager: manager, Subresource: subresource, Operation: metav1.ManagedFieldsOperationUpdate,
		APIVersion: object.GetAPIVersion(), FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{},
	}
	entry.FieldsV1.SetRawBytes([]byte(`{"f:spec":` + fields + `}`))
	object = object.DeepCopy()
	object.SetManagedFields(append(object.GetManagedFields(), entry))
	return object
}

// strandedStrategy names the workload's strategy field, if the manifest leaves
// rolling updates. The server's defaults for those belong to no manager, so an
// apply would keep them, and then be refused for having them.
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

// takeStrategy takes the stranded defaults, so that the next apply removes them.
func (s *Session) takeStrategy(ctx context.Context, ref kube.Ref, live *kube.Object, field string) (*kube.Object, error) {
	const defaults = "server-defaults"
	fields := fmt.Sprintf(`{"f:%s":{"f:rollingUpdate":{".":{},"f:maxSurge":{},"f:maxUnavailable":{},"f:partition":{}}}}`, field)
	return s.takeFields(ctx, ref, withManager(live, defaults, "", fields), sets.New(defaults))
}
