package node

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kubelet's back-offs start at ten seconds. These keep tests short.
const (
	pullBackOff  = time.Second
	crashBackOff = time.Second
	maxBackOff   = 5 * time.Minute
	recoveryTime = 2 * time.Second
)

// A runner works out the state that a pod's containers have reached by now.
type runner struct {
	outcome
	pod       *corev1.Pod
	behaviour behaviour
	refs      references
	started   time.Time
	age       time.Duration
}

// create reports whether the container can start. If not, its status says why.
func (r *runner) create(ctx context.Context, container corev1.Container, status *corev1.ContainerStatus) (bool, error) {
	if host, ok := invalidRegistry(container.Image); ok {
		r.failPull(status, host)
		return false, nil
	}
	problem := r.behaviour.invalid
	// A container reads its environment once, so it survives a Secret's removal.
	if problem == "" && statusOf(r.pod, container.Name).ContainerID == "" {
		var err error
		if problem, err = r.refs.checkEnv(ctx, container); err != nil {
			return false, err
		}
	}
	if problem != "" {
		status.State = waiting("CreateContainerConfigError", problem)
		r.events = append(r.events, kubeletWarning("Failed", "Error: "+problem))
		r.recheckIn(retryPeriod)
		return false, nil
	}
	status.ContainerID = fmt.Sprintf("sandbox://%s-%s", r.pod.UID, container.Name)
	return true, nil
}

func invalidRegistry(image string) (host string, invalid bool) {
	registry, _, hasRegistry := strings.Cut(image, "/")
	host, _, _ = strings.Cut(registry, ":")
	return host, hasRegistry && strings.HasSuffix(host, ".invalid")
}

func (r *runner) failPull(status *corev1.ContainerStatus, host string) {
	cause := fmt.Sprintf("failed to pull and unpack image %[1]q: failed to resolve reference %[1]q: dial tcp: lookup %s: no such host", status.Image, host)
	r.events = append(r.events,
		kubeletWarning("Failed", fmt.Sprintf("Failed to pull image %q: %s", status.Image, cause)),
		kubeletWarning("Failed", "Error: ErrImagePull"))
	if r.before(pullBackOff) {
		status.State = waiting("ErrImagePull", cause)
		return
	}
	backOff := fmt.Sprintf("Back-off pulling image %q", status.Image)
	status.State = waiting("ImagePullBackOff", backOff+": ErrImagePull: "+cause)
	r.events = append(r.events,
		event{source: "kubelet", reason: "BackOff", message: backOff, normal: true},
		kubeletWarning("Failed", "Error: ImagePullBackOff"))
}

// initialize completes an init container, or leaves a sidecar running.
func (r *runner) initialize(container corev1.Container, status *corev1.ContainerStatus) {
	status.Ready, status.State = true, r.exited(0, 0)
	if policy := container.RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
		status.State, status.Started = r.running(), new(true)
	}
}

// execute simulates the behaviour of a main container.
func (r *runner) execute(status *corev1.ContainerStatus) {
	b := r.behaviour
	owner := metav1.GetControllerOf(r.pod)
	inJob := owner != nil && owner.Kind == "Job" || r.pod.Annotations["helm.sh/hook"] != "" // a chart's test ends too
	if b.crashOnce {
		status.RestartCount, status.LastTerminationState = 1, r.exited(1, 0)
	}
	switch {
	case b.crashOnce && r.before(recoveryTime):
		r.backOff(status, recoveryTime)
	case r.before(b.slow):
		status.State, status.Started, status.Ready = r.running(), new(true), inJob
	case b.crash && (inJob || r.pod.Spec.RestartPolicy == corev1.RestartPolicyNever):
		status.State = r.exited(1, b.slow)
	case b.crash:
		r.crashLoop(status)
	case inJob:
		status.State = r.exited(0, b.slow)
	default:
		status.State, status.Started, status.Ready = r.running(), new(true), true
	}
}

func (r *runner) crashLoop(status *corev1.ContainerStatus) {
	crashed, delay := r.behaviour.slow, crashBackOff
	status.RestartCount = 1
	for !r.before(crashed + delay) {
		crashed, delay = crashed+delay, min(2*delay, maxBackOff)
		status.RestartCount++
	}
	status.LastTerminationState = r.exited(1, crashed)
	r.backOff(status, delay)
}

func (r *runner) backOff(status *corev1.ContainerStatus, delay time.Duration) {
	pod := fmt.Sprintf("%s_%s(%s)", r.pod.Name, r.pod.Namespace, r.pod.UID)
	status.State = waiting("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", delay, status.Name, pod))
	r.events = append(r.events, kubeletWarning("BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", status.Name, pod)))
}

// before reports whether the pod is younger than age, and if so has it looked
// at again when it gets there.
func (r *runner) before(age time.Duration) bool {
	if r.age >= age {
		return false
	}
	r.recheckIn(age - r.age)
	return true
}

func (r *runner) running() corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: stamp(r.started)}}
}

func (r *runner) exited(code int32, age time.Duration) corev1.ContainerState {
	reason := "Completed"
	if code != 0 {
		reason = "Error"
	}
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: reason, StartedAt: stamp(r.started), FinishedAt: stamp(r.started.Add(age)),
	}}
}
