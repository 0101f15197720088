package pass

import (
	"context"
	"errors"

	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/kube"
)

// RunAnnotation says which step of which run made a Job, so that a resumed run
// picks up its Job instead of starting another.
const RunAnnotation = "planrun/run"

// SuspendJobs keeps the Jobs of runs that did not finish from starting later by
// themselves. One that is at work is left to end.
func (r *Run) SuspendJobs(ctx context.Context) error {
	jobs, err := r.Installed(ctx, func(id kube.ID) bool { return id.Is(kube.Jobs) })
	for _, job := range jobs {
		live, readErr := r.Live.Refresh(ctx, job.Ref)
		err = errors.Join(err, readErr)
		if kube.Annotation(live, RunAnnotation) == "" || !r.Journal.Inventory.Owns(live) || IsSuspended(live) {
			continue
		}
		if status := health.StatusOf(job.Ref, live, ""); status.Ready || status.Failed || health.HasRunningContainer(ctx, r.Client, live) {
			continue
		}
		suspended, writeErr := r.Client.Merge(ctx, job.Ref, kube.Patch(true, "spec", "suspend"), kube.Write{Manager: kube.Manager + "-suspend"})
		if err = errors.Join(err, writeErr); writeErr == nil {
			r.Live.Put(job.ID, suspended)
			r.Warn(ctx, "suspended %s, so that it does not start by itself after its run has ended", job.ID)
		}
	}
	return err
}

// IsSuspended reports whether a Job is suspended.
func IsSuspended(job *kube.Object) bool { return kube.Field[bool](job, "spec", "suspend") }
