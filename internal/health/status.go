// Package health decides whether objects are ready, waits until they are, and
// says why when they are not.
package health

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"

	"github.com/planrun/planrun/internal/kube"
)

// A Status is the state of one object.
type Status struct {
	Ready bool
	// Reason says what is lacking.
	Reason string
	// Stalled means that the object is not expected to recover by itself, and
	// Failed that it cannot.
	Stalled, Failed bool
}

func waiting(format string, args ...any) Status {
	return Status{Reason: fmt.Sprintf(format, args...)}
}

// StatusOf returns the verdict on an object, which is nil if it does not exist.
// If a condition is named, as "Type" or "Type=Status", only that counts.
func StatusOf(ref kube.Ref, object *kube.Object, condition string) Status {
	switch {
	case object == nil:
		return waiting("it does not exist")
	case object.GetDeletionTimestamp() != nil && !ref.Is(kube.Jobs):
		return waiting("it is being deleted")
	}
	observed := kube.Field[any](object, "status", "observedGeneration")
	if isBehind(object, observed) {
		return waiting("its controller has not seen generation %d yet", object.GetGeneration())
	}
	switch {
	case condition != "":
		return judgeCondition(object, condition)
	case ref.Is(kube.Jobs):
		return judgeJob(object)
	case ref.Is(kube.Pods) && kube.Field[string](object, "status", "phase") == "Failed":
		return Status{Failed: true, Reason: strings.TrimSpace("it failed " + kube.Field[string](object, "status", "message"))}
	case ref.Is(kube.Services) && kube.Field[string](object, "spec", "type") == "LoadBalancer" &&
		len(kube.Field[[]any](object, "status", "loadBalancer", "ingress")) == 0:
		return waiting("it has no load-balancer address")
	case ref.HasRollout() && observed == nil, ref.Resource.IsCustom() && ref.Resource.HasStatus && len(kube.Field[map[string]any](object, "status")) == 0:
		return waiting("no controller has written its status")
	case ref.HasRollout() && kube.Field[string](object, "spec", "updateStrategy", "type") == "OnDelete":
		return judgeOnDelete(object)
	}
	return judgeByConvention(ref, object)
}

// isBehind reads an observed generation, which some controllers write as a string.
// One that is no number at all cannot be compared, and is ignored.
func isBehind(object *kube.Object, observed any) bool {
	generation, err := strconv.ParseInt(fmt.Sprint(observed), 10, 64)
	return err == nil && generation < object.GetGeneration()
}

func judgeByConvention(ref kube.Ref, object *kube.Object) Status {
	if _, isText := kube.Field[any](object, "status", "observedGeneration").(string); isText {
		object = object.DeepCopy()
		delete(kube.Field[map[string]any](object, "status"), "observedGeneration")
	}
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return Status{Stalled: true, Reason: fmt.Sprintf("its status cannot be read (%v); name a condition in params.condition", err)}
	case result.Status == status.CurrentStatus:
		return Status{Ready: true}
	case ref.Is(kube.Deployments) && kube.Field[bool](object, "spec", "paused"):
		return waiting("it is paused")
	}
	// The diagnosis of a pod is more patient with a crash than kstatus is. And a
	// deadline that nobody chose must not cut short the timeout of a slow rollout.
	defaultDeadline := ref.Is(kube.Deployments) && kube.Field[int64](object, "spec", "progressDeadlineSeconds") == 600
	stuck := result.Status == status.FailedStatus && !ref.Is(kube.Pods) && !defaultDeadline
	return Status{Stalled: stuck, Reason: cmp.Or(result.Message, "it is not ready")}
}

// judgeOnDelete asks only for ready pods: this workload updates none by itself.
func judgeOnDelete(set *kube.Object) Status {
	wanted := cmp.Or(kube.Field[int64](set, "spec", "replicas"), kube.Field[int64](set, "status", "desiredNumberScheduled"))
	ready := cmp.Or(kube.Field[int64](set, "status", "readyReplicas"), kube.Field[int64](set, "status", "numberReady"))
	if ready < wanted {
		return waiting("Ready: %d/%d", ready, wanted)
	}
	return Status{Ready: true}
}

func judgeJob(job *kube.Object) Status {
	if failed := conditionOf(job, "Failed"); failed.status == "True" {
		return Status{Failed: true, Reason: failed.String()}
	}
	if conditionOf(job, "Complete").status == "True" {
		return Status{Ready: true}
	}
	return waiting("it has not finished")
}

func judgeCondition(object *kube.Object, wanted string) Status {
	kind, value, _ := strings.Cut(wanted, "=")
	conditions := kube.Field[any](object, "status", "conditions")
	if _, isList := conditions.([]any); conditions != nil && !isList {
		return Status{Stalled: true, Reason: "its status cannot be read: status.conditions is not a list"}
	}
	found := conditionOf(object, kind)
	switch {
	case found.status == "":
		return waiting("it has no condition %s yet", kind)
	case isBehind(object, found.observedGeneration):
		return waiting("its condition %s is from an earlier generation", kind)
	case !strings.EqualFold(found.status, cmp.Or(value, "True")):
		return waiting("%s", strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", kind, found.status, found), ": "))
	}
	return Status{Ready: true}
}

type condition struct {
	status, reason, message string
	observedGeneration      any
}

func (c condition) String() string { return strings.Trim(c.reason+": "+c.message, ": ") }

func conditionOf(object *kube.Object, kind string) condition {
	for _, item := range kube.Field[[]any](object, "status", "conditions") {
		fields, _ := item.(map[string]any)
		if fields["type"] != kind || fields["status"] == nil {
			continue
		}
		reason, _ := fields["reason"].(string)
		message, _ := fields["message"].(string)
		return condition{fmt.Sprint(fields["status"]), reason, message, fields["observedGeneration"]}
	}
	return condition{}
}
