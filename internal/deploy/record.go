package deploy

import (
	"cmp"
	"context"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/revision"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/state"
)

// cleanupTimeout is how long a run that has failed or been interrupted spends on
// recording that, and again on releasing its lock.
const cleanupTimeout = 3 * time.Second

// recordSuccess finishes what the steps have left to do, and stores the revision.
func (r *run) recordSuccess(ctx context.Context) error {
	p, j := r.pass, r.pass.Journal
	if j.Detached() {
		return nil
	}
	if r.task.Installs() && !j.IsNewRevision() && !revision.IsIntact(ctx, r.state) {
		// Even a run that changes nothing stores the manifests again.
		if err := j.Intend(ctx); err != nil {
			return err
		}
	}
	var snapshot *state.SnapshotRef
	saved := false
	save := func() (err error) {
		if r.task.Installs() && !saved && j.IsNewRevision() {
			saved = true
			snapshot, err = revision.Save(ctx, p.Pass)
		}
		return err
	}
	err := fanout.Do(save, func() error { return p.Volumes.Finish(ctx) }, func() error { return p.Rollouts.Finish(ctx) })
	if err != nil {
		return fanout.First(err)
	}
	if err := save(); err != nil { // marking a volume may have been the run's first write
		return err
	}
	revision.ForgetSecrets(ctx, p.Pass)
	revision.RememberImages(p.Pass)

	isNew := j.IsNewRevision()
	orphans, err := j.Succeed(ctx, snapshot, cmp.Or(r.HistoryMax, DefaultHistoryMax))
	if err != nil {
		return err
	}
	if isNew {
		r.result.Revision = j.Revision()
	}
	if orphans {
		if err := j.PruneSnapshots(ctx); err != nil {
			p.Warn(ctx, "old revisions were not removed: %v", err)
		}
	}
	return nil
}

// recordFailure does what it can in a moment. The next run does whatever is left.
func (r *run) recordFailure(ctx context.Context, cause error) {
	p, status := r.pass, engine.StatusOf(ctx, cause)
	if p.Journal.Detached() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if p.Journal.Begun() {
		// Pods may have written data already.
		_ = fanout.Do(func() error { return p.Volumes.Finish(ctx) }, func() error { return p.SuspendJobs(ctx) })
	}
	if p.Journal.Fail(ctx, status, r.Mask.Text(cause.Error())) == nil {
		r.result.Revision = p.Journal.Revision()
	}
}
