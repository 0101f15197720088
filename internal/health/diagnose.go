package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/planrun/planrun/internal/kube"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

// related holds the objects that explain a workload: its pods and ReplicaSets,
// and the warning events of its namespace.
type related struct {
	pods, replicaSets, events []*kube.Object
}

// diagnoseWorkload says why a workload is not ready. It ignores the pods of old
// revisions, unless they block the rollout.
func diagnoseWorkload(workload *kube.Object, objects related) problem {
	id := kube.IDOf(workload)
	if isOutdated(workload, kube.Field[any](workload, "status", "observedGeneration")) {
		return problem{}
	}
	current, old := objects.podsByRevision(workload)
	var worst problem
	for _, pod := range current {
		found := diagnosePod(pod, objects.eventsOf(pod.UID))
		switch {
		case id.Is(kube.Jobs) && found.container != "":
			found.severity = suspect // a Job's backoffLimit says how many crashes are too many
		case id.Is(kube.Deployments):
			found = explainDeadlock(found, old)
		}
		worst = worst.orWorse(found)
	}
	// The controller creates a pod before it writes the status that names the pod's revision.
	if id.Is(kube.StatefulSets) && kube.Field[int64](workload, "status", "observedGeneration") >= workload.GetGeneration() {
		for _, pod := range old {
			worst = worst.orWorse(explainStalePod(diagnosePod(pod, objects.eventsOf(pod.UID))))
		}
	}
	refused := objects.diagnoseCreation(workload, len(current)+len(old))
	// A quota that refuses one pod may have room for it once another has started or stopped.
	if slices.ContainsFunc(current, isStarting) || slices.ContainsFunc(objects.pods, isTerminating) {
		refused.severity = min(refused.severity, slow)
	}
	return worst.orWorse(refused)
}

func isStarting(pod *corev1.Pod) bool { return !isFinished(pod) && !isReady(pod) }

func isTerminating(pod *kube.Object) bool { return pod.GetDeletionTimestamp() != nil }

// podsByRevision sorts a workload's pods by whether they are of its newest revision. It
// leaves out those that are terminating.
func (r related) podsByRevision(workload *kube.Object) (current, old []*corev1.Pod) {
	id := kube.IDOf(workload)
	revisions := map[types.UID]string{workload.GetUID(): ""}
	for _, set := range r.replicaSets {
		if metav1.IsControlledBy(set, workload) {
			revisions[set.GetUID()] = kube.Annotation(set, revisionAnnotation)
		}
	}
	for _, object := range r.pods {
		pod := kube.Decode[corev1.Pod](object)
		owner := pod.UID
		if controller := metav1.GetControllerOf(&pod); controller != nil && !id.Is(kube.Pods) {
			owner = controller.UID
		}
		revision, owned := revisions[owner]
		if !owned || pod.DeletionTimestamp != nil {
			continue
		}
		var newest string
		switch {
		case id.Is(kube.Deployments):
			newest = kube.Annotation(workload, revisionAnnotation)
		case id.Is(kube.StatefulSets):
			revision, newest = pod.Labels["controller-revision-hash"], kube.Field[string](workload, "status", "updateRevision")
		case id.Is(kube.DaemonSets):
			revision, newest = pod.Labels["pod-template-generation"], kube.Annotation(workload, "deprecated.daemonset.template.generation")
		}
		if revision == newest {
			current = append(current, &pod)
		} else {
			old = append(old, &pod)
		}
	}
	return current, old
}

// eventsOf returns the events of one object, oldest first.
func (r related) eventsOf(uid types.UID) []corev1.Event {
	var events []corev1.Event
	for _, object := range r.events {
		if kube.Field[string](object, "involvedObject", "uid") == string(uid) {
			events = append(events, kube.Decode[corev1.Event](object))
		}
	}
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return events
}

// diagnoseCreation reports that the server refuses the workload's pods, as under a quota.
func (r related) diagnoseCreation(workload *kube.Object, pods int) problem {
	failure := conditionOf(workload, "ReplicaFailure")
	if failure.status != "True" {
		// Other controllers leave only an event, which outlives its cause.
		wanted := cmp.Or(specReplicas(workload), statusCount(workload, "desiredNumberScheduled"), 1)
		progressing := int64(pods) >= wanted || int64(pods) > statusCount(workload, "readyReplicas")+statusCount(workload, "numberReady")
		events := r.eventsOf(workload.GetUID())
		if progressing || len(events) == 0 || events[len(events)-1].Reason != "FailedCreate" {
			return problem{}
		}
		failure = condition{reason: "FailedCreate", message: events[len(events)-1].Message}
	}
	found := problem{severity: fatal, message: failure.String(), createRefused: true}
	if strings.Contains(failure.message, "failed calling webhook") {
		found.severity = slow // the webhook may be starting
	}
	return found
}

// explainDeadlock recognises a new pod that waits for what an old pod will hold
// until the new one is ready.
func explainDeadlock(found problem, old []*corev1.Pod) problem {
	holds := func(other *corev1.Pod) bool {
		return !isFinished(other) && (found.conflict == hostPort || shareClaim(found.pod, other))
	}
	if found.conflict == noConflict || !slices.ContainsFunc(old, holds) {
		return found
	}
	held := "volume"
	if found.conflict == hostPort {
		held = "host port"
	}
	found.message = fmt.Sprintf("%s. This is a deadlock: the old pod keeps the %s until the new one is ready; use `strategy: {type: Recreate}`",
		strings.TrimSuffix(found.message, "."), held)
	// The other conflicts are the scheduler's, which a new node or a preemption may resolve.
	if found.conflict == attachedVolume {
		found.severity = fatal
	}
	return found
}

func shareClaim(a, b *corev1.Pod) bool {
	return slices.ContainsFunc(a.Spec.Volumes, func(ours corev1.Volume) bool {
		return ours.PersistentVolumeClaim != nil && slices.ContainsFunc(b.Spec.Volumes, func(theirs corev1.Volume) bool {
			return theirs.PersistentVolumeClaim != nil && theirs.PersistentVolumeClaim.ClaimName == ours.PersistentVolumeClaim.ClaimName
		})
	})
}

// explainStalePod marks a broken pod of an old revision, which a StatefulSet
// waits on and never replaces.
func explainStalePod(found problem) problem {
	if found.severity == none {
		return found
	}
	found.stalePod = true
	found.message = fmt.Sprintf("the stale pod %s, of an old revision, blocks the rollout (%s); delete it, or set params.replace_stale_pods",
		found.pod.Name, found.message)
	return found
}
