package validate

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// stuckRollout describes a deadlock: the new pod needs a port or a claim that the
// old pod holds until the new one is ready. It is empty if there is none.
func stuckRollout(workload object, all []object) string {
	var fix string
	switch {
	case workload.id.Is(kube.Deployments) && keepsOldPods(workload.Object):
		fix = "use `strategy: {type: Recreate}`"
	case workload.id.Is(kube.DaemonSets) && surges(workload.Object):
		fix = "set maxSurge to 0"
	default:
		return ""
	}
	held := exclusive(workload, all)
	if held == "" {
		return ""
	}
	return fmt.Sprintf("its rollout can deadlock: the old pod keeps %s until the new one is ready; %s", held, fix)
}

// A strategy is how a Deployment or a DaemonSet replaces its pods.
type strategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	} `json:"rollingUpdate"`
}

// keepsOldPods follows the Deployment controller's arithmetic.
func keepsOldPods(deployment *kube.Object) bool {
	replicas, given := kube.Field[any](deployment, "spec", "replicas").(int64)
	if !given {
		replicas = 1
	}
	s, quarter := kube.Decode[strategy](deployment, "spec", "strategy"), intstr.FromString("25%")
	// The server refuses what does not parse.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(s.RollingUpdate.MaxSurge, quarter), int(replicas), true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(s.RollingUpdate.MaxUnavailable, quarter), int(replicas), false)
	return s.Type != "Recreate" && surge > 0 && unavailable == 0
}

func surges(daemonSet *kube.Object) bool {
	s := kube.Decode[strategy](daemonSet, "spec", "updateStrategy")
	surge, _ := intstr.GetScaledValueFromIntOrPercent(s.RollingUpdate.MaxSurge, 1, true) // none is 0
	return s.Type != "OnDelete" && surge > 0
}

// exclusive names a host port or a claim that a workload's old and new pods cannot share.
func exclusive(workload object, all []object) string {
	pod := kube.PodSpec(workload.Object)
	for _, volume := range pod.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		id := kube.Claims.Ref(workload.id.Namespace, volume.PersistentVolumeClaim.ClaimName).ID
		i := slices.IndexFunc(all, func(o object) bool { return o.id == id })
		if i < 0 {
			continue
		}
		modes := kube.Field[[]any](all[i].Object, "spec", "accessModes")
		if len(modes) == 1 && (modes[0] == string(corev1.ReadWriteOnce) && !staysOnItsNode(workload, pod) || modes[0] == string(corev1.ReadWriteOncePod)) {
			return fmt.Sprintf("its %s claim", modes[0])
		}
	}
	for _, container := range pod.Containers {
		if slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return pod.HostNetwork || port.HostPort != 0 }) {
			return "its host port"
		}
	}
	return ""
}

// staysOnItsNode reports whether a new pod must run beside the old one, where both
// can mount a ReadWriteOnce claim.
func staysOnItsNode(workload object, pod corev1.PodSpec) bool {
	if workload.id.Is(kube.DaemonSets) || pod.NodeName != "" || pod.NodeSelector[corev1.LabelHostname] != "" {
		return true
	}
	return pod.Affinity != nil && pod.Affinity.PodAffinity != nil &&
		slices.ContainsFunc(pod.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			func(term corev1.PodAffinityTerm) bool { return term.TopologyKey == corev1.LabelHostname })
}

// waitsTooEarly reports pods that a step of init waits for, and that cannot start
// without something that only a later step creates.
func waitsTooEarly(plan *engine.Plan) error {
	var faults []error
	var started []object
	exists := map[kube.ID]bool{}
	awaited := map[kube.ID]error{} // the fault, should the object turn up later
	for step, parent := range plan.Active() {
		for _, id := range createdBy(plan, step) {
			faults, exists[id] = append(faults, awaited[id]), true
		}
		if effectsOf(plan, step).Creates {
			started = append(started, objectsOf(plan, step)...)
		}
		for _, workload := range waitedFor(plan, step, parent, started) {
			for _, id := range needs(workload) {
				if !exists[id] && awaited[id] == nil {
					awaited[id] = workload.fault(fmt.Sprintf(
						"init would deadlock: step %s waits for it, but its pods need a %s that a later step creates; move that step up", step.Number, id.Kind))
				}
			}
		}
	}
	return errors.Join(faults...)
}

func createdBy(plan *engine.Plan, step *engine.Step) (ids []kube.ID) {
	switch effects := effectsOf(plan, step); {
	case effects.Secret != "":
		return []kube.ID{kube.Secrets.Ref(plan.Namespace, effects.Secret).ID}
	case effects.Creates:
		for _, o := range objectsOf(plan, step) {
			ids = append(ids, o.id)
		}
	}
	return ids
}

// waitedFor returns the workloads that a step waits for, chosen as 'wait-ready does.
func waitedFor(plan *engine.Plan, step, parent *engine.Step, started []object) []object {
	workloads := func(objects []object) []object {
		return slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return !o.id.RunsPods() })
	}
	effects := effectsOf(plan, step)
	runsToEnd := effects.Creates && effects.OneTime // a Job, or a chart's hook
	switch {
	case !effects.Waits && !runsToEnd:
		return nil
	case step.File != nil:
		return workloads(objectsOf(plan, step))
	case parent != nil && len(workloads(objectsOf(plan, parent))) > 0:
		return workloads(objectsOf(plan, parent))
	}
	return workloads(started)
}
