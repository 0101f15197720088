package health

import (
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/kube"
)

// defaultProgressDeadline is the API server's default for progressDeadlineSeconds.
const defaultProgressDeadline = 600

func deploymentStatus(deployment *kube.Object) Status {
	status := genericStatus(deployment)
	paused := kube.Field[bool](deployment, "spec", "paused")
	switch {
	case status.Ready:
	case paused && !isDeclared(deployment, "paused"):
		return waiting("it is paused")
	case paused && kube.Annotation(deployment, revisionAnnotation) == "":
		return ready() // it was created paused, so it has no ReplicaSet
	case paused:
		return podCountStatus("Available", statusCount(deployment, "availableReplicas"), specReplicas(deployment))
	case kube.Field[int64](deployment, "spec", "progressDeadlineSeconds") == defaultProgressDeadline:
		status.Stalled = false // a deadline that nobody chose must not cut the step's timeout short
	}
	return status
}

func statefulSetStatus(set *kube.Object) Status {
	status := genericStatus(set)
	if updatesOnDelete(set) {
		status = podCountStatus("Ready", statusCount(set, "readyReplicas"), specReplicas(set))
	}
	if status.Ready && kube.Field[int64](set, "spec", "minReadySeconds") > 0 {
		return podCountStatus("Available", statusCount(set, "availableReplicas"), specReplicas(set))
	}
	return status
}

func daemonSetStatus(set *kube.Object) Status {
	if updatesOnDelete(set) {
		return podCountStatus("Ready", statusCount(set, "numberReady"), statusCount(set, "desiredNumberScheduled"))
	}
	return genericStatus(set)
}

// updatesOnDelete reports whether a workload replaces no pod by itself, so that old pods are as declared.
func updatesOnDelete(set *kube.Object) bool {
	return kube.Field[string](set, "spec", "updateStrategy", "type") == "OnDelete"
}

func jobStatus(job *kube.Object) Status {
	if failed := conditionOf(job, "Failed"); failed.status == "True" {
		return Status{Failed: true, Reason: failed.String()}
	}
	switch {
	case conditionOf(job, "Complete").status == "True":
		return ready()
	case kube.Field[bool](job, "spec", "suspend"):
		return Status{Suspended: isDeclared(job, "suspend"), Reason: "it is suspended"}
	case kube.Field[any](job, "spec", "parallelism") == int64(0):
		return Status{Suspended: isDeclared(job, "parallelism"), Reason: "its parallelism is 0"}
	}
	return waiting("it has not finished")
}

func podStatus(pod *kube.Object) Status {
	if kube.Field[string](pod, "status", "phase") == "Failed" {
		return Status{Failed: true, Reason: strings.TrimSpace("it failed " + kube.Field[string](pod, "status", "message"))}
	}
	status := genericStatus(pod)
	status.Stalled = false // kstatus gives up on a crash or a pending pod sooner than [diagnosePod] does
	return status
}

func podCountStatus(label string, count, wanted int64) Status {
	if count < wanted {
		return waiting("%s: %d/%d", label, count, wanted)
	}
	return ready()
}

func specReplicas(workload *kube.Object) int64 {
	return kube.Field[int64](workload, "spec", "replicas")
}

func statusCount(workload *kube.Object, field string) int64 {
	return kube.Field[int64](workload, "status", field)
}

// isDeclared reports whether a field of the spec has its value from planrun's
// apply, rather than from a person or a controller.
func isDeclared(object *kube.Object, field string) bool {
	return slices.ContainsFunc(kube.Field[[]any](object, "metadata", "managedFields"), func(item any) bool {
		entry, _ := item.(map[string]any)
		spec := kube.Field[map[string]any](&kube.Object{Object: entry}, "fieldsV1", "f:spec")
		return entry["manager"] == kube.Manager && entry["operation"] == "Apply" && spec["f:"+field] != nil
	})
}
