// Package health decides whether objects are ready, waits until they are, and
// says why when they are not.
package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"

	"github.com/planrun/planrun/internal/kube"
)

// A Status is the health of one object.
type Status struct {
	Ready bool
	// Reason says why the object is not ready.
	Reason string
	// Stalled means that the object is not expected to recover by itself, and
	// Failed that it cannot.
	Stalled, Failed bool
	// Suspended marks a Job that its own manifest keeps from running. It is as
	// declared, but it is not Ready, which for a Job means complete.
	Suspended bool
	// Unreported marks an object that has no status yet.
	Unreported bool
}

func ready() Status { return Status{Ready: true} }

func waiting(format string, args ...any) Status {
	return Status{Reason: fmt.Sprintf(format, args...)}
}

func stalled(format string, args ...any) Status {
	return Status{Stalled: true, Reason: fmt.Sprintf(format, args...)}
}

// StatusOf returns the health of an object, which is nil if it does not exist.
// If a condition is named, as "Type" or "Type=Status", only that counts.
func StatusOf(ref kube.Ref, object *kube.Object, condition string) Status {
	observed := kube.Field[any](object, "status", "observedGeneration")
	switch {
	case object == nil:
		return waiting("it does not exist")
	case object.GetDeletionTimestamp() != nil && !ref.Is(kube.Jobs):
		return waiting("it is being deleted")
	case isOutdated(object, observed):
		return waiting("its controller has not seen generation %d yet", object.GetGeneration())
	case condition != "":
		return conditionStatus(object, condition)
	case ref.HasRollout() && observed == nil,
		ref.Resource.IsCustom() && ref.Resource.HasStatus && len(kube.Field[map[string]any](object, "status")) == 0:
		return Status{Reason: "no controller has written its status", Unreported: true}
	}
	return kindStatus(ref, object)
}

// kindStatus has a case for each built-in kind that kstatus gets wrong or does not know.
func kindStatus(ref kube.Ref, object *kube.Object) Status {
	switch ref.GroupKind().String() {
	case "Deployment.apps":
		return deploymentStatus(object)
	case "StatefulSet.apps":
		return statefulSetStatus(object)
	case "DaemonSet.apps":
		return daemonSetStatus(object)
	case "ReplicationController":
		return podCountStatus("Available", statusCount(object, "availableReplicas"), specReplicas(object))
	case "Job.batch":
		return jobStatus(object)
	case "Pod":
		return podStatus(object)
	case "PersistentVolumeClaim":
		return claimStatus(object)
	case "PersistentVolume":
		return volumeStatus(object)
	case "Service":
		return serviceStatus(object)
	case "Secret":
		return secretStatus(object)
	case "APIService.apiregistration.k8s.io":
		return conditionStatus(object, "Available")
	case "HorizontalPodAutoscaler.autoscaling":
		return autoscalerStatus(object)
	case "PodDisruptionBudget.policy":
		return disruptionBudgetStatus(object)
	case "CertificateSigningRequest.certificates.k8s.io":
		return signingRequestStatus(object)
	case "FlowSchema.flowcontrol.apiserver.k8s.io":
		return flowSchemaStatus(object)
	}
	return genericStatus(object)
}

// isOutdated reports whether an observed generation is behind the object's. Some
// controllers write it as a string. One that is not a number is ignored.
func isOutdated(object *kube.Object, observed any) bool {
	generation, err := strconv.ParseInt(fmt.Sprint(observed), 10, 64)
	return err == nil && generation < object.GetGeneration()
}

// genericStatus asks kstatus, for which an object without conditions is ready.
func genericStatus(object *kube.Object) Status {
	if _, isText := kube.Field[any](object, "status", "observedGeneration").(string); isText {
		object = object.DeepCopy()
		delete(kube.Field[map[string]any](object, "status"), "observedGeneration")
	}
	result, err := kstatus.Compute(object)
	switch {
	case err != nil:
		return stalled("its status cannot be read (%v); name a condition in params.condition", err)
	case result.Status == kstatus.CurrentStatus:
		return ready()
	}
	return Status{Stalled: result.Status == kstatus.FailedStatus, Reason: cmp.Or(result.Message, "it is not ready")}
}

func conditionStatus(object *kube.Object, wanted string) Status {
	conditionType, value, _ := strings.Cut(wanted, "=")
	conditions := kube.Field[any](object, "status", "conditions")
	if _, isList := conditions.([]any); conditions != nil && !isList {
		return stalled("its status cannot be read: status.conditions is not a list")
	}
	found := conditionOf(object, conditionType)
	switch {
	case found.status == "":
		return waiting("it has no condition %s yet", conditionType)
	case isOutdated(object, found.observedGeneration):
		return waiting("its condition %s is from an earlier generation", conditionType)
	case !strings.EqualFold(found.status, cmp.Or(value, "True")):
		return waiting("%s", strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", conditionType, found.status, found), ": "))
	}
	return ready()
}

type condition struct {
	status, reason, message string
	observedGeneration      any
}

func (c condition) String() string { return strings.Trim(c.reason+": "+c.message, ": ") }

// conditionOf returns the zero value if the object has no such condition.
func conditionOf(object *kube.Object, conditionType string) condition {
	for _, item := range kube.Field[[]any](object, "status", "conditions") {
		fields, _ := item.(map[string]any)
		if fields["type"] != conditionType || fields["status"] == nil {
			continue
		}
		reason, _ := fields["reason"].(string)
		message, _ := fields["message"].(string)
		return condition{fmt.Sprint(fields["status"]), reason, message, fields["observedGeneration"]}
	}
	return condition{}
}

// ReportsReadiness reports whether the status of a CRD's objects can say that they are
// ready. That of a ServiceMonitor, for one, lists only who uses it, and may never be written.
func ReportsReadiness(crd *kube.Object, version string) bool {
	for _, item := range kube.Field[[]any](crd, "spec", "versions") {
		if served, _ := item.(map[string]any); served["name"] == version {
			fields := kube.Field[map[string]any](&kube.Object{Object: served}, "schema", "openAPIV3Schema", "properties", "status", "properties")
			return len(fields) == 0 || slices.ContainsFunc([]string{"conditions", "observedGeneration", "phase", "state", "status", "ready", "health"},
				func(name string) bool { return fields[name] != nil })
		}
	}
	return true
}
