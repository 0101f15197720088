package health

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/internal/kube"
)

// A severity says what a problem means for a wait.
type severity int

const (
	none severity = iota
	// slow gets the step's whole timeout.
	slow
	// suspect is how a crash loop looks between two crashes. It keeps the time
	// of a fatal problem running, but fails nothing by itself.
	suspect
	// fatal fails the wait if it lasts.
	fatal
)

// A conflict is something that only one pod can have at a time.
type conflict int

const (
	noConflict conflict = iota
	attachedVolume
	singlePodVolume
	hostPort
)

// A problem is why a workload is not ready. The zero value means that none is known.
type problem struct {
	severity severity
	// message is for people. Decisions go by the other fields.
	message string

	pod       *corev1.Pod
	container string // whose log shows the problem
	restarted bool   // that log is of the container's previous run

	missing       *kube.Ref // what the pod needs, and is said not to exist
	conflict      conflict  // what the pod waits for another pod to give up
	stalePod      bool      // the pod is of an old revision, and blocks the rollout
	createRefused bool      // the controller may not create a pod
}

// orWorse returns the more severe of two problems, or p if they are equally so.
func (p problem) orWorse(other problem) problem {
	if other.severity > p.severity {
		return other
	}
	return p
}
