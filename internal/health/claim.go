package health

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/kube"
)

// WaitsForFirstConsumer reports whether a claim is Pending only because no pod has
// asked for it yet. To wait for it to bind could then be to wait for ever.
func WaitsForFirstConsumer(ctx context.Context, client *kube.Client, claim *kube.Object) bool {
	className := kube.Field[string](claim, "spec", "storageClassName")
	if className == "" || kube.Field[string](claim, "status", "phase") != "Pending" ||
		kube.Annotation(claim, "volume.kubernetes.io/selected-node") != "" {
		return false
	}
	if class, err := client.Get(ctx, kube.StorageClasses.Ref("", className)); err == nil {
		return kube.Field[string](class, "volumeBindingMode") == "WaitForFirstConsumer"
	}
	// A user confined to a namespace cannot read the class, but can read events.
	found := false
	match := metav1.ListOptions{FieldSelector: "reason=WaitForFirstConsumer,involvedObject.uid=" + string(claim.GetUID())}
	_, err := client.Each(ctx, kube.Events, claim.GetNamespace(), match, func(*kube.Object) { found = true })
	return found && err == nil
}

// awaitsConsumer asks at growing intervals, since the event may come late.
func (s *subject) awaitsConsumer(ctx context.Context, client *kube.Client) bool {
	s.beats++
	return s.beats&(s.beats-1) == 0 && WaitsForFirstConsumer(ctx, client, s.object)
}
