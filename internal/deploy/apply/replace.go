package apply

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/planrun/planrun/internal/kube"
)

// refuseHeadlessChange finds the one immutable change that the server ignores:
// it gives no address to a Service that has none.
func refuseHeadlessChange(manifest, live *kube.Object) error {
	if !kube.IDOf(manifest).Is(kube.Services) || kube.Field[string](live, "spec", "clusterIP") != corev1.ClusterIPNone {
		return nil
	}
	if spec := kube.Decode[corev1.ServiceSpec](manifest, "spec"); spec.ClusterIP != "" || spec.ClusterIPs != nil || spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	return &ImmutableError{Refusal: fmt.Errorf("%s: it is headless, and spec.clusterIP is immutable", kube.IDOf(live))}
}

// ValidateReplacement has the server check a manifest as if the live object had gone.
func ValidateReplacement(ctx context.Context, client *kube.Client, object *Object, live *kube.Object) error {
	// The server notices that the name is taken only after all else has passed.
	_, err := client.Create(ctx, object.Ref, withoutAllocations(object.Manifest, live), kube.Write{DryRun: true})
	if IsStale(err) || client.Excuses(err) || kube.IsOverQuota(err) && takesNoMoreQuota(object.Manifest, live) {
		return nil
	}
	return err
}

// withoutAllocations leaves out the address and the ports that a live Service
// holds, and would free.
func withoutAllocations(manifest, live *kube.Object) *kube.Object {
	if !kube.IDOf(live).Is(kube.Services) {
		return manifest
	}
	held, service := kube.Decode[corev1.ServiceSpec](live, "spec"), manifest.DeepCopy()
	spec := kube.Field[map[string]any](service, "spec")
	if spec["clusterIP"] == held.ClusterIP && held.ClusterIP != corev1.ClusterIPNone {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	if spec["healthCheckNodePort"] == int64(held.HealthCheckNodePort) {
		delete(spec, "healthCheckNodePort")
	}
	for _, item := range kube.Field[[]any](service, "spec", "ports") {
		port, _ := item.(map[string]any)
		if slices.ContainsFunc(held.Ports, func(p corev1.ServicePort) bool { return port["nodePort"] == int64(p.NodePort) }) {
			delete(port, "nodePort")
		}
	}
	return service
}

// takesNoMoreQuota reports whether the new object fits where the live one was.
// Only a pod takes more than its place in a count.
func takesNoMoreQuota(manifest, live *kube.Object) bool {
	return !kube.IDOf(live).Is(kube.Pods) || slices.EqualFunc(kube.PodSpec(manifest).Containers, kube.PodSpec(live).Containers, func(a, b corev1.Container) bool {
		return equality.Semantic.DeepDerivative(a.Resources, b.Resources) // the live one has defaults too
	})
}
