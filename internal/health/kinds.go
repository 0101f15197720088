package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/internal/kube"
)

func serviceStatus(service *kube.Object) Status {
	if kube.Field[string](service, "spec", "type") == "LoadBalancer" && len(kube.Field[[]any](service, "status", "loadBalancer", "ingress")) == 0 {
		return waiting("it has no load-balancer address")
	}
	return ready()
}

func secretStatus(secret *kube.Object) Status {
	isToken := kube.Field[string](secret, "type") == string(corev1.SecretTypeServiceAccountToken)
	if isToken && kube.Field[string](secret, "data", corev1.ServiceAccountTokenKey) == "" {
		return waiting("its token has not been issued")
	}
	return ready()
}

// autoscalerStatus ignores missing metrics, which are normal after every
// rollout, and a target that is scaled to zero.
func autoscalerStatus(autoscaler *kube.Object) Status {
	if able := conditionOf(autoscaler, "AbleToScale"); able.status == "False" && able.reason == "FailedGetScale" {
		return waiting("%s", able)
	}
	active := conditionOf(autoscaler, "ScalingActive")
	if active.status == "False" && slices.Contains([]string{"InvalidSelector", "AmbiguousSelector"}, active.reason) {
		return waiting("%s", active)
	}
	return ready()
}

// disruptionBudgetStatus accepts a budget that allows no disruption, if the controller could compute that.
func disruptionBudgetStatus(budget *kube.Object) Status {
	if allowed := conditionOf(budget, "DisruptionAllowed"); allowed.reason == "SyncFailed" {
		return waiting("%s", allowed)
	}
	return ready()
}

func signingRequestStatus(request *kube.Object) Status {
	for _, outcome := range []string{"Denied", "Failed"} {
		if found := conditionOf(request, outcome); found.status == "True" {
			return Status{Failed: true, Reason: outcome + ": " + found.String()}
		}
	}
	switch {
	case kube.Field[string](request, "status", "certificate") != "":
		return ready()
	case conditionOf(request, "Approved").status == "True":
		return waiting("its certificate has not been issued")
	}
	return waiting("it has not been approved")
}

func flowSchemaStatus(schema *kube.Object) Status {
	if dangling := conditionOf(schema, "Dangling"); dangling.status == "True" {
		return waiting("%s", dangling)
	}
	return ready()
}
