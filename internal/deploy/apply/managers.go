package apply

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

// controllerManager writes for the autoscaler and the volume binder, among others.
const controllerManager = "kube-controller-manager"

// A manager is one entry of an object's managedFields.
type manager struct {
	metav1.ManagedFieldsEntry
	fields *fieldpath.Set
}

// managersOf parses the matching entries of an object, which may be nil.
func managersOf(object *kube.Object, matches func(manager) bool) (managers []manager) {
	if object == nil {
		return nil
	}
	for _, entry := range object.GetManagedFields() {
		if m := (manager{entry, fieldpath.NewSet()}); matches(m) {
			if entry.FieldsV1 != nil {
				_ = m.fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // the server wrote it
			}
			managers = append(managers, m)
		}
	}
	return managers
}

func anyManager(manager) bool { return true }

// isApplier reports whether the entry is that of planrun's applies.
func (m manager) isApplier() bool {
	return m.Manager == kube.Manager && m.Operation == metav1.ManagedFieldsOperationApply
}

// isOwn also covers planrun's restarts, scaling and the like.
func isOwn(name string) bool {
	return name == kube.Manager || strings.HasPrefix(name, kube.Manager+"-")
}

// isForeign leaves out planrun, and those who write a status or a replica count.
func (m manager) isForeign() bool { return !isOwn(m.Manager) && m.Subresource == "" }

func (m manager) isKubectl() bool { return strings.HasPrefix(m.Manager, "kubectl") }

// isRestorer reports whether the manager put back a copy of what planrun had made, defaults and all.
func (m manager) isRestorer() bool {
	return m.fields.Has(pathOf("metadata", "annotations", bundle.OwnerAnnotation))
}

// isDeployer reports whether the manager wrote a whole manifest, as kubectl, Helm
// and backup tools do, rather than a few fields that are its own business.
func (m manager) isDeployer() bool {
	names := []string{
		"kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-edit", "kubectl-replace", "kubectl-set",
		"kubectl-last-applied", "helm", "before-first-apply",
	}
	annotations := []string{"kubectl.kubernetes.io/last-applied-configuration", "meta.helm.sh/release-name"}
	return m.isForeign() && (slices.Contains(names, m.Manager) || m.isRestorer() ||
		slices.ContainsFunc(annotations, func(key string) bool { return m.fields.Has(pathOf("metadata", "annotations", key)) }))
}

func fieldsOf(managers []manager) *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, m := range managers {
		all = all.Union(m.fields)
	}
	return all
}

// newManager returns an entry that holds some fields of an object.
func newManager(object *kube.Object, name string, operation metav1.ManagedFieldsOperationType, paths ...fieldpath.Path) manager {
	entry := metav1.ManagedFieldsEntry{Manager: name, Operation: operation, APIVersion: object.GetAPIVersion(), FieldsType: "FieldsV1"}
	return manager{entry, fieldpath.NewSet(paths...)}
}

// managersPatch returns a merge patch that gives an object these managers, if it
// is still as it was read.
func managersPatch(live *kube.Object, managers []manager) map[string]any {
	var entries []metav1.ManagedFieldsEntry
	for _, m := range managers {
		encoded, _ := m.fields.ToJSON() // it writes to memory
		m.FieldsV1 = &metav1.FieldsV1{}
		m.FieldsV1.SetRawBytes(encoded)
		if !m.fields.Empty() {
			entries = append(entries, m.ManagedFieldsEntry)
		}
	}
	return map[string]any{"metadata": map[string]any{"resourceVersion": live.GetResourceVersion(), "managedFields": entries}}
}

// Creator says who made an object that planrun did not.
func Creator(live *kube.Object) string {
	if release := kube.Annotation(live, "meta.helm.sh/release-name"); release != "" {
		return "belongs to the Helm release " + release
	}
	if managers := managersOf(live, func(m manager) bool { return m.Subresource == "" && m.Manager != controllerManager }); len(managers) > 0 {
		return "is managed by " + managers[0].Manager
	}
	return "planrun did not make it"
}

// IsRestored reports whether an object was put back from a backup, and has not been applied since.
func IsRestored(live *kube.Object) bool { return managersOf(live, manager.isApplier) == nil }
