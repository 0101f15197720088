package health

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/internal/kube"
)

// HasRunningContainer reports whether any container of a Job is running. The Job's own
// status cannot tell: a pod is not ready while its init containers do the work.
func HasRunningContainer(ctx context.Context, client *kube.Client, job *kube.Object) bool {
	if kube.Field[int64](job, "status", "active") == 0 {
		return false
	}
	pods, err := client.List(ctx, kube.Pods, job.GetNamespace(), kube.PodSelector(job).LabelSelector)
	return err != nil || slices.ContainsFunc(pods, func(object *kube.Object) bool {
		status := kube.Decode[corev1.PodStatus](object, "status")
		return slices.ContainsFunc(slices.Concat(status.InitContainerStatuses, status.ContainerStatuses), func(container corev1.ContainerStatus) bool {
			return container.State.Running != nil
		})
	})
}
