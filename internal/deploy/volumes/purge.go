package volumes

import (
	"context"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// ClaimSeries names the claims that a StatefulSet makes, each without its pod's ordinal.
func ClaimSeries(set *kube.Object, namespace string) (series []kube.ID) {
	for _, item := range kube.Field[[]any](set, "spec", "volumeClaimTemplates") {
		if fields, _ := item.(map[string]any); kube.IDOf(set).Is(kube.StatefulSets) {
			name := (&kube.Object{Object: fields}).GetName() + "-" + set.GetName()
			series = append(series, kube.Claims.Ref(kube.IDOf(set).In(namespace).Namespace, name).ID)
		}
	}
	return series
}

// InSeries reports whether a claim is of one of the series.
func InSeries(claim kube.ID, series []kube.ID) bool {
	return slices.ContainsFunc(series, func(id kube.ID) bool {
		ordinal, matches := strings.CutPrefix(claim.Name, id.Name+"-")
		_, err := strconv.ParseUint(ordinal, 10, 64)
		return matches && err == nil && claim.Namespace == id.Namespace
	})
}

// RememberSeries records the claims that the task's StatefulSets make. Nothing on such a claim says whose it is.
func (x *Index) RememberSeries() {
	for _, step := range x.task.Steps {
		for _, set := range step.Manifests {
			if !set.Is(kube.StatefulSets) || !bundle.Enforces(step) && x.journal.Inventory.Get(set.ID).Name == "" {
				continue
			}
			x.journal.Edit(func(record *state.Record) {
				series := slices.Concat(record.ClaimSeries, ClaimSeries(set.Object, set.Namespace))
				slices.SortFunc(series, kube.ID.Compare)
				record.ClaimSeries = slices.Compact(series)
			})
		}
	}
}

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
