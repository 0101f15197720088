package health

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/text"
)

// The kubelet and the scheduler give some causes only as text. This file turns
// that text into the fields of a problem.

var fatalWaitingReasons = []string{
	"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull",
	"CreateContainerConfigError", "CreateContainerError", "RunContainerError",
}

// diagnosePod says why a pod is not ready, or nothing if it is only starting.
// The events are the pod's warnings, oldest first.
func diagnosePod(pod *corev1.Pod, events []corev1.Event) problem {
	found := problem{pod: pod}
	if isReady(pod) || pod.Status.Phase == corev1.PodSucceeded {
		return found
	}
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return diagnoseScheduling(pod, scheduled)
	}
	mounted := podCondition(pod, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		mounted = mounted || container.State.Waiting == nil
		found = found.orWorse(diagnoseContainer(pod, container))
	}
	if found.severity != none {
		return found
	}
	// The newest event is shown, unless an older one names a cause: the kubelet
	// follows those with a timeout that names none.
	for _, event := range slices.Backward(events) {
		if event.Reason == "FailedScheduling" {
			continue
		}
		next := diagnoseEvent(pod, event, mounted)
		if next.missing != nil || next.conflict != noConflict {
			return next
		}
		found = found.orWorse(next)
	}
	return found
}

func diagnoseScheduling(pod *corev1.Pod, scheduled corev1.PodCondition) problem {
	found := problem{severity: slow, pod: pod, message: fmt.Sprintf("pod %s: %s: %s", pod.Name, scheduled.Reason, scheduled.Message)}
	found.missing = missingObject(pod, scheduled.Message)
	switch {
	case found.missing != nil, strings.Contains(scheduled.Message, "bound to non-existent persistentvolume"):
		found.severity = fatal
	case strings.Contains(scheduled.Message, "ReadWriteOncePod"):
		found.conflict = singlePodVolume
	case strings.Contains(scheduled.Message, "free ports"):
		found.conflict = hostPort
	}
	return found
}

func diagnoseEvent(pod *corev1.Pod, event corev1.Event, mounted bool) problem {
	found := problem{severity: slow, pod: pod, message: fmt.Sprintf("pod %s: %s: %s", pod.Name, event.Reason, event.Message)}
	switch {
	case mounted: // an event about a volume outlives its cause
	case event.Reason == "FailedMount":
		found.missing = missingObject(pod, event.Message)
		if found.missing != nil {
			found.severity = fatal
		}
	case event.Reason == "FailedAttachVolume":
		// The first is the older wording of the second.
		if strings.Contains(event.Message, "Multi-Attach") || strings.Contains(event.Message, "Waiting for detach") {
			found.conflict = attachedVolume
		}
	}
	return found
}

func diagnoseContainer(pod *corev1.Pod, container corev1.ContainerStatus) problem {
	name := fmt.Sprintf("pod %s, container %s", pod.Name, container.Name)
	restarts := text.Count(int(container.RestartCount), "restart")
	waits, ended, last := container.State.Waiting, container.State.Terminated, container.LastTerminationState.Terminated
	switch {
	case waits != nil && slices.Contains(fatalWaitingReasons, waits.Reason):
		message := fmt.Sprintf("%s: %s: %s", name, waits.Reason, waits.Message)
		return problem{severity: fatal, message: message, pod: pod, missing: missingObject(pod, waits.Message)}
	case waits != nil && waits.Reason == "CrashLoopBackOff":
		message := fmt.Sprintf("%s: CrashLoopBackOff after %s%s", name, restarts, describeExit(last))
		return problem{severity: fatal, message: message, pod: pod, container: container.Name, restarted: true}
	case ended != nil && ended.ExitCode != 0:
		found := problem{severity: suspect, message: name + ": it stopped" + describeExit(ended), pod: pod, container: container.Name}
		if container.RestartCount > 1 {
			found.severity = fatal
		}
		return found
	case !container.Ready && container.RestartCount > 0 && last != nil:
		message := fmt.Sprintf("%s: not ready after %s%s", name, restarts, describeExit(last))
		return problem{severity: suspect, message: message, pod: pod, container: container.Name, restarted: true}
	}
	return problem{}
}

var (
	notFoundPattern   = regexp.MustCompile(`\b(secret|configmap|persistentvolumeclaim)s? "([^"]+)" not found`)
	notFoundResources = map[string]kube.Resource{"secret": kube.Secrets, "configmap": kube.ConfigMaps, "persistentvolumeclaim": kube.Claims}
)

// missingObject returns the Secret, ConfigMap or claim that a message says does not
// exist, or nil. Anything else that is "not found", such as a CSI driver, may be starting.
func missingObject(pod *corev1.Pod, message string) *kube.Ref {
	match := notFoundPattern.FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	return new(notFoundResources[match[1]].Ref(pod.Namespace, match[2]))
}

func describeExit(ended *corev1.ContainerStateTerminated) string {
	if ended == nil {
		return ""
	}
	return fmt.Sprintf(" (%s)", strings.TrimSuffix(fmt.Sprintf("exit code %d, %s", ended.ExitCode, ended.Reason), ", "))
}

func isReady(pod *corev1.Pod) bool {
	return podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func isFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func podCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}
