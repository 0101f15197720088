package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/kube"
)

func jobAction() engine.Action {
	return kubeAction[noParams]{
		effects: always[noParams](engine.Effects{Creates: true, OneTime: true, Opaque: true}),
		check: func(step *engine.Step, _ noParams) error {
			if !slices.ContainsFunc(bundle.ManifestsIn(step.File, ""), func(m bundle.Manifest) bool { return isJob(m.ID) }) {
				return errors.New(step.File.Path + " has no Job")
			}
			return nil
		},
		do: runJobs,
	}
}

func isJob(id kube.ID) bool { return id.Is(kube.Jobs) }

// runJobs applies what the file's Jobs need, and then runs them in turn.
func runJobs(ctx context.Context, s stepRun, _ noParams) ([]engine.Change, error) {
	changes, err := s.Applier.All(ctx, s.step, func(ctx context.Context, object *apply.Object, live *kube.Object) (engine.Change, error) {
		if isJob(object.ID) {
			return engine.Change{}, nil
		}
		return s.apply(ctx, object, live)
	})
	jobs := apply.Only(s.Resolver.Resolved(s.step), isJob)
	for i := 0; i < len(jobs) && err == nil; i++ {
		var ran []engine.Change
		ran, err = s.Each(ctx, []*apply.Object{jobRun{s}.stamped(jobs[i])}, jobRun{s}.run)
		changes = append(changes, ran...)
	}
	return changes, err
}

type jobRun struct{ stepRun }

// stamped marks a Job as this step's, so that a resumed run picks it up.
func (s jobRun) stamped(job *apply.Object) *apply.Object {
	stamped := *job
	stamped.Manifest = kube.With(job.Manifest, s.Journal.Stamp(s.step), "metadata", "annotations", pass.RunAnnotation)
	return &stamped
}

func (s jobRun) run(ctx context.Context, job *apply.Object, live *kube.Object) (engine.Change, error) {
	isThisRuns := kube.Annotation(live, pass.RunAnnotation) == s.Journal.Stamp(s.step)
	cannotSucceed := live != nil && (health.StatusOf(job.Ref, live, "").Failed || pass.IsSuspended(live))
	// Under skip_if_exists an earlier run's Job stands for this one's, unless it will never succeed.
	if live != nil && s.step.SkipIfExists && !isThisRuns && (!s.Journal.Inventory.Owns(live) || !cannotSucceed) {
		change, err := s.apply(ctx, job, live)
		if err != nil {
			return change, err
		}
		return change, s.Await(ctx, health.Waiter{}, job.Ref)
	}

	var change engine.Change
	err := s.requireClaims(ctx, job)
	switch {
	case err != nil:
	case live == nil || isThisRuns && !cannotSucceed:
		change, err = s.apply(ctx, job, live)
	default:
		err = s.replace(ctx, job, live)
	}
	if err != nil {
		return change, err
	}
	return engine.Change{Verb: engine.Ran, Note: change.Note}, s.Writer.Afterwards(func() error { return s.follow(ctx, job.Ref) })
}

// requireClaims refuses a Job whose pod would wait for a claim that nothing is going to create.
func (s jobRun) requireClaims(ctx context.Context, job *apply.Object) error {
	for _, volume := range kube.PodSpec(job.Manifest).Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		ref := kube.Claims.Ref(job.Namespace, volume.PersistentVolumeClaim.ClaimName)
		if mayCreateClaim(s.earlier(), ref.ID) || s.Task.CreatedBefore(ref.ID, s.step.Index+1) {
			continue
		}
		if claim, err := s.Live.Get(ctx, ref); claim == nil && err == nil { // a user may run a Job without seeing its claim
			return fmt.Errorf("%s could never start: it mounts %s, which does not exist, and no earlier step creates it", job.ID, ref.ID)
		}
	}
	return nil
}

func (s jobRun) replace(ctx context.Context, job *apply.Object, live *kube.Object) error {
	if _, err := s.Applier.MayWrite(live); err != nil {
		return err
	}
	err := s.Writer.Afterwards(func() error {
		// If an earlier run's Job is at work, it must not be cut short, however it ends.
		if health.HasRunningContainer(ctx, s.Client, live) {
			return s.Await(ctx, health.Waiter{}, job.Ref)
		}
		return nil
	})
	if ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	return s.Applier.Replace(ctx, s.step, job, live, guard.ByRecreate)
}

// follow passes on a Job's logs until it has ended.
func (s jobRun) follow(ctx context.Context, job kube.Ref) error {
	live, err := s.Live.Get(ctx, job)
	if err != nil {
		return err
	}
	if live != nil {
		defer health.FollowLogs(ctx, s.Client, live, s.call.Log)()
	}
	return s.Await(ctx, health.Waiter{}, job)
}
