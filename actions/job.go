package actions

import (
	"context"
	"errors"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/instance"
	"github.com/planrun/planrun/internal/kube"
)

// runAnnotation says which step of which run made a Job, so that a resumed run
// picks up its Job instead of starting another.
const runAnnotation = "planrun/run"

func jobAction() engine.Action {
	return kubeAction[noParams]{
		once: true,
		check: func(step *engine.Step, _ noParams) error {
			if !slices.ContainsFunc(instance.Manifests(step), func(m *kube.Object) bool { return kube.IDOf(m).Is(kube.Jobs) }) {
				return errors.New(step.File.Path + " has no Job")
			}
			return nil
		},
		do: runJobs,
	}
}

// runJobs applies what the file's Jobs need, and then runs them in turn.
func runJobs(ctx context.Context, s *instance.Session, call *engine.Call, _ noParams) ([]engine.Change, error) {
	objects, err := s.Objects(ctx, call.Step)
	if err != nil {
		return nil, err
	}
	changes, err := s.Each(ctx, only(objects, func(o *instance.Object) bool { return !o.Is(kube.Jobs) }),
		func(ctx context.Context, object *instance.Object, live *kube.Object) (engine.Change, error) {
			return s.Apply(ctx, call.Step, object, live)
		})
	for _, job := range only(objects, func(o *instance.Object) bool { return o.Is(kube.Jobs) }) {
		if err != nil {
			break
		}
		var ran []engine.Change
		ran, err = s.Each(ctx, []*instance.Object{job.Annotated(runAnnotation, s.Stamp(call.Step))},
			func(ctx context.Context, job *instance.Object, live *kube.Object) (engine.Change, error) {
				return runJob(ctx, s, call, job, live)
			})
		changes = append(changes, ran...)
	}
	return changes, err
}

func runJob(ctx context.Context, s *instance.Session, call *engine.Call, job *instance.Object, live *kube.Object) (engine.Change, error) {
	// Under skip_if_exists an earlier run's Job stands for this one's, unless it has failed.
	if live != nil && call.Step.SkipIfExists && kube.Annotation(live, runAnnotation) != s.Stamp(call.Step) &&
		(!s.Owns(live) || !health.StatusOf(job.Ref, live, "").Failed) {
		change, err := s.Apply(ctx, call.Step, job, live)
		if err != nil || s.Previewing() {
			return change, err
		}
		return change, await(ctx, s, health.Waiter{}, []kube.Ref{job.Ref})
	}
	note, err := startJob(ctx, s, call, job, live)
	change := engine.Change{Verb: engine.Ran, Note: note}
	if err != nil || s.Previewing() {
		return change, err
	}
	if live, err = s.LiveOne(ctx, job.Ref); err != nil {
		return change, err
	}
	if live != nil {
		defer health.FollowLogs(ctx, s.Client, live, call.Log)()
	}
	return change, await(ctx, s, health.Waiter{}, []kube.Ref{job.Ref})
}

// startJob sees to it that this step's Job exists, and has not failed before.
func startJob(ctx context.Context, s *instance.Session, call *engine.Call, job *instance.Object, live *kube.Object) (note string, err error) {
	if live == nil || kube.Annotation(live, runAnnotation) == s.Stamp(call.Step) && !health.StatusOf(job.Ref, live, "").Failed {
		change, err := s.Apply(ctx, call.Step, job, live)
		return change.Note, err
	}
	if _, err := s.MayWrite(job.ID, live); err != nil {
		return "", err
	}
	if !s.Previewing() && health.HasRunningContainer(ctx, s.Client, live) {
		// An earlier run's Job is at work. However it ends, it must not be cut short.
		if err := await(ctx, s, health.Waiter{}, []kube.Ref{job.Ref}); ctx.Err() != nil {
			return "", err
		}
	}
	return "", s.Replace(ctx, call.Step, job, live, instance.ByRecreate)
}
