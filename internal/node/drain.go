package node

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/kube"
)

// evictionRetryInterval separates tries at an eviction that the server refused for now.
const evictionRetryInterval = 500 * time.Millisecond

// Drain cordons a Node, evicts its pods, and waits until they are gone. A Node
// that does not exist has nothing to evict.
//
// Like kubectl, it chooses the pods once. A pod that arrives later tolerates the
// cordon or names the Node, so its replacement would arrive too, without end.
func Drain(ctx context.Context, client *kube.Client, call *engine.Call, name string) (evicted int, err error) {
	if verb, err := Cordon(ctx, client, name, true); err != nil || verb == engine.Absent {
		return 0, err
	}
	pods, err := podsToDrain(ctx, client, call, name)
	if err != nil {
		return 0, err
	}
	for reported := ""; len(pods) > 0; {
		count, awaited, err := evict(ctx, client, call, pods)
		evicted += count
		if err == nil {
			pods, err = remainingPods(ctx, client, name, pods)
		}
		if err == nil && len(pods) > 0 {
			if awaited != reported {
				reported = awaited
				call.Waiting("%s", awaited)
			}
			err = clock.Sleep(ctx, evictionRetryInterval)
		}
		if err != nil && ctx.Err() != nil && reported != "" {
			return evicted, fmt.Errorf("still waiting for %s", reported)
		}
		if err != nil {
			return evicted, err
		}
	}
	return evicted, nil
}

// Evictable returns the pods that [Drain] would evict now. It writes nothing.
func Evictable(ctx context.Context, client *kube.Client, call *engine.Call, name string) ([]kube.ID, error) {
	if live, err := client.Get(ctx, kube.Nodes.Ref("", name)); live == nil {
		return nil, err
	}
	pods, err := podsToDrain(ctx, client, call, name)
	var ids []kube.ID
	for _, pod := range pods {
		if pod.GetDeletionTimestamp() == nil {
			ids = append(ids, kube.IDOf(pod))
		}
	}
	return ids, err
}

// podsToDrain lists the pods that must leave a Node. It warns of each pod that
// stays because it would leave protected data behind.
func podsToDrain(ctx context.Context, client *kube.Client, call *engine.Call, name string) ([]*kube.Object, error) {
	volumes, err := ProtectedVolumes(ctx, client)
	if err != nil {
		return nil, err
	}
	pods, err := podsOn(ctx, client, name)
	return slices.DeleteFunc(pods, func(pod *kube.Object) bool {
		i := slices.IndexFunc(volumes, func(volume Volume) bool { return volume.IsLocalWithoutAffinity() && volume.MountedBy(pod) })
		if i >= 0 {
			call.Warn("%s is not evicted: the volume of the protected %s has no node affinity, so it would start empty elsewhere", kube.IDOf(pod), volumes[i].Claim)
		}
		return i >= 0 || belongsToNode(pod)
	}), err
}

// belongsToNode reports whether the pod is a static pod, or an unfinished pod of a DaemonSet.
func belongsToNode(pod *kube.Object) bool {
	if _, static := pod.GetAnnotations()[corev1.MirrorPodAnnotationKey]; static {
		return true
	}
	phase := corev1.PodPhase(kube.Field[string](pod, "status", "phase"))
	controller := metav1.GetControllerOf(pod)
	return controller != nil && controller.Kind == kube.DaemonSets.Kind && phase != corev1.PodSucceeded && phase != corev1.PodFailed
}

func podsOn(ctx context.Context, client *kube.Client, name string) ([]*kube.Object, error) {
	var pods []*kube.Object
	match := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", name).String()}
	_, err := client.Each(ctx, kube.Pods, "", match, func(pod *kube.Object) { pods = append(pods, pod) })
	return pods, err
}

// remainingPods returns the present state of the chosen pods that are still worth
// waiting for. On a Node that is not Ready, no kubelet finishes a terminating pod.
func remainingPods(ctx context.Context, client *kube.Client, name string, chosen []*kube.Object) ([]*kube.Object, error) {
	live, err := client.Get(ctx, kube.Nodes.Ref("", name))
	if err != nil {
		return nil, err
	}
	ready := StatusOf(live).Ready
	pods, err := podsOn(ctx, client, name)
	return slices.DeleteFunc(pods, func(pod *kube.Object) bool {
		isChosen := slices.ContainsFunc(chosen, func(other *kube.Object) bool { return other.GetUID() == pod.GetUID() })
		return !isChosen || !ready && pod.GetDeletionTimestamp() != nil
	}), err
}

// evict asks once for each pod that is not terminating yet, and says what is awaited.
func evict(ctx context.Context, client *kube.Client, call *engine.Call, pods []*kube.Object) (evicted int, awaited string, err error) {
	awaited = kube.IDOf(pods[0]).String() + " to stop"
	for _, pod := range pods {
		if pod.GetDeletionTimestamp() != nil {
			continue
		}
		switch err := client.Evict(ctx, pod); {
		case err == nil:
			evicted++
			call.Changed(engine.Change{Object: kube.IDOf(pod).String(), Verb: engine.Deleted, Note: "evicted"})
		case apierrors.IsTooManyRequests(err):
			awaited = "the disruption budget of " + kube.IDOf(pod).String()
		case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			// A terminating namespace refuses evictions, and deletes the pod itself.
		case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
			return evicted, "", err
		}
	}
	return evicted, awaited, nil
}
