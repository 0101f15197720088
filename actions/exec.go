package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/text"
)

type execParams struct {
	Command   []string `json:"command"`
	Container string   `json:"container"`
}

func execAction() engine.Action {
	return kubeAction[execParams]{effects: always[execParams](engine.Effects{OneTime: true, Opaque: true}), check: checkExec, do: execute, preview: previewExec}
}

func checkExec(step *engine.Step, params execParams) error {
	workloads := slices.DeleteFunc(bundle.ManifestsIn(step.File, ""), func(m bundle.Manifest) bool { return !m.RunsPods() })
	switch {
	case len(params.Command) == 0:
		return errors.New("it needs params.command")
	case len(workloads) != 1:
		return fmt.Errorf("%s must have one workload to run the command in, and has %d", step.File.Path, len(workloads))
	}
	return nil
}

func previewExec(ctx context.Context, s stepRun, _ execParams) ([]engine.Change, error) {
	workloads, err := s.objects(ctx, kube.ID.RunsPods)
	if err != nil {
		return nil, err
	}
	return s.eachExisting(ctx, workloads, engine.Ran, func(ctx context.Context, workload *apply.Object, _ *kube.Object) (engine.Change, error) {
		return engine.Change{Verb: engine.Ran}, s.Client.CheckExecAllowed(ctx, workload.Namespace)
	})
}

func execute(ctx context.Context, s stepRun, params execParams) ([]engine.Change, error) {
	workloads, err := s.objects(ctx, kube.ID.RunsPods)
	if err != nil {
		return nil, err
	}
	return s.eachExisting(ctx, workloads, engine.Ran, func(ctx context.Context, workload *apply.Object, live *kube.Object) (engine.Change, error) {
		pod, err := podFor(ctx, s, workload, live)
		if err != nil {
			return engine.Change{}, err
		}
		container := cmp.Or(params.Container, pod.Annotations["kubectl.kubernetes.io/default-container"], pod.Spec.Containers[0].Name)
		stdout, stderr := text.NewLines(s.call.Log), text.NewLines(s.call.Log)
		defer stdout.Flush()
		defer stderr.Flush()
		err = s.Client.Exec(ctx, kube.Pods.Ref(pod.Namespace, pod.Name), container, params.Command, stdout, stderr)
		return engine.Change{Verb: engine.Ran, Note: params.Command[0] + " in " + pod.Name}, err
	})
}

// podFor waits for a rollout that this run has begun, after which no ready pod is of an
// old revision. One that was broken before must not hold up the run that mends it.
func podFor(ctx context.Context, s stepRun, workload *apply.Object, live *kube.Object) (*corev1.Pod, error) {
	if !s.isChangedEarlier(workload.ID) {
		if pod, err := readyPod(ctx, s, live); err == nil {
			return pod, nil
		}
	}
	if err := s.Await(ctx, health.Waiter{}, workload.Ref); err != nil {
		return nil, err
	}
	return readyPod(ctx, s, live)
}

func readyPod(ctx context.Context, s stepRun, workload *kube.Object) (*corev1.Pod, error) {
	var found *corev1.Pod
	_, err := s.Client.Each(ctx, kube.Pods, workload.GetNamespace(), kube.PodSelector(workload), func(object *kube.Object) {
		pod := kube.Decode[corev1.Pod](object)
		if found == nil && pod.Status.Phase == corev1.PodRunning && health.StatusOf(kube.Pods.Ref("", ""), object, "Ready").Ready {
			found = &pod
		}
	})
	if err == nil && found == nil {
		err = fmt.Errorf("%s has no ready pod", kube.IDOf(workload))
	}
	return found, err
}
