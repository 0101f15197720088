package actions

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/kube"
)

func hookAction() engine.Action {
	return kubeAction[noParams]{effects: always[noParams](engine.Effects{Creates: true, Transient: true, OneTime: true, Opaque: true}), do: runHooks}
}

// runHooks runs a file's objects one after another, as Helm runs the hooks of one event.
func runHooks(ctx context.Context, s stepRun, _ noParams) (changes []engine.Change, err error) {
	var finished []*apply.Object
	for i := 0; i < len(s.step.Manifests) && err == nil; i++ {
		var hooks []*apply.Object
		if hooks, err = s.objects(ctx, anyObject); err != nil { // an earlier hook may have brought its kind
			break
		}
		var ran []engine.Change
		ran, err = s.Each(ctx, hooks[i:i+1], jobRun{s}.runHook)
		changes = append(changes, ran...)
		policy := "hook-succeeded"
		if err != nil {
			policy = "hook-failed"
		}
		if kube.HookIsDeletedOn(hooks[i].Manifest, policy) && !hooks[i].Is(kube.CRDs, kube.Claims, kube.Volumes, kube.Namespaces) {
			finished = append(finished, hooks[i])
		}
	}
	if ctx.Err() != nil {
		return changes, cmp.Or(err, ctx.Err())
	}
	return changes, cmp.Or(err, s.Writer.Afterwards(func() error {
		_, err := s.Deleter.All(ctx, finished, s.Deleter.ByStep)
		return err
	}))
}

// runHook runs a Job or a pod to its end, and applies anything else.
func (s jobRun) runHook(ctx context.Context, hook *apply.Object, live *kube.Object) (change engine.Change, err error) {
	if !hook.Is(kube.Jobs) {
		// Only a Job needs the inventory, to be suspended if its run ends early.
		defer s.Journal.Forget(hook.ID)
	}
	if hook.Is(kube.Jobs, kube.Pods) {
		change, err = s.run(ctx, s.stamped(hook), live)
	} else {
		change, err = applyOrReplace(ctx, s.stepRun, hook, live, recreateParams{})
	}
	if err != nil {
		return change, err
	}
	return engine.Change{Verb: engine.Ran}, s.Writer.Afterwards(func() error {
		switch {
		case hook.Is(kube.CRDs):
			return s.Client.WaitForDiscovery(ctx, hook.Manifest)
		case hook.Is(kube.Pods):
			return s.awaitExit(ctx, hook.Ref)
		}
		return nil
	})
}

func (s jobRun) awaitExit(ctx context.Context, pod kube.Ref) error {
	var ended *kube.Object
	err := s.Client.WaitUntil(ctx, []kube.Ref{pod}, func(_ kube.Ref, live *kube.Object) (bool, string) {
		ended = live
		phase := corev1.PodPhase(kube.Field[string](live, "status", "phase"))
		return live == nil || phase == corev1.PodSucceeded || phase == corev1.PodFailed, pod.String() + " to end"
	})
	if err == nil && kube.Field[string](ended, "status", "phase") != string(corev1.PodSucceeded) {
		return fmt.Errorf("%s did not succeed: %s", pod.ID, health.Diagnose(ctx, s.Client, pod, ended).Reason)
	}
	return err
}
