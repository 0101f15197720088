package volumes

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
)

// Marked lists the volumes that planrun has protected in a namespace, now or earlier, as far as the user may see them.
func Marked(ctx context.Context, reader *live.Reader, namespace string) ([]*kube.Object, error) {
	marked, err := reader.List(ctx, kube.Volumes, "", namespaceLabel+"="+namespace)
	return marked, live.IgnoreForbidden(err)
}

// WasSetToRetain reports whether it was planrun that changed a volume's policy to Retain.
// A write of the value that a field has already does not make its writer the field's manager.
func WasSetToRetain(volume *kube.Object) bool {
	return IsRetained(volume) && slices.ContainsFunc(volume.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == protectManager && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:persistentVolumeReclaimPolicy"`)
	})
}

// Reclaim has a volume deleted with its claim again.
func (p *Protector) Reclaim(ctx context.Context, volume *kube.Object) error {
	patch := map[string]any{
		"metadata": map[string]any{"uid": string(volume.GetUID())},
		"spec":     map[string]any{"persistentVolumeReclaimPolicy": "Delete"},
	}
	_, err := p.Writer.Merge(ctx, kube.Volumes.Ref("", volume.GetName()), patch, protectManager)
	return err
}
