package journal

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// maxMessage bounds the error that the history keeps of a failed run, in bytes.
const maxMessage = 500

// IsNewRevision reports whether the run belongs in the history. One that wrote
// nothing and deployed nothing new does not.
func (j *Journal) IsNewRevision() bool {
	return j.Begun() || Read(j, func(record *state.Record) bool {
		switch last := record.Last(); {
		case last != nil && last.Status != engine.Done:
			return true
		case j.task.Uninstalls():
			return record.Installed
		}
		return j.task.Deploys() && (!record.HasDeployed(j.task.Inputs) || !slices.Equal(record.UserValues, j.task.UserValues))
	})
}

// Succeed stores that the run is done, and keeps at most historyMax snapshots.
// It reports whether snapshots may now be left that no revision refers to.
func (j *Journal) Succeed(ctx context.Context, snapshot *state.SnapshotRef, historyMax int) (orphans bool, err error) {
	isNew := j.IsNewRevision()
	if !isNew && Read(j, (*state.Record).Last) == nil {
		return false, nil
	}
	err = j.write(ctx, func() {
		record := j.record
		if j.task.Plan.Operation == bundle.Init {
			record.Initialized = j.task.Inputs
		} else if j.task.Uninstalls() {
			record.Initialized = ""
		}
		if isNew {
			// A run that failed at its very end may have stored a snapshot.
			orphans = record.Find(func(r *state.Revision) bool { return r.Number == j.run.Number-1 && r.Status != engine.Done }) != nil
			j.run.Status, j.run.Finished, j.run.Snapshot = engine.Done, time.Now().UTC(), snapshot
			j.run.Completed, j.run.RolledOut = nil, nil
			j.enterRun()
		}
		if isNew && j.task.Deploys() {
			record.ReplicaCounts = nil
			record.Installed, record.Inputs, record.UserValues = !j.task.Uninstalls(), j.task.Inputs, j.task.UserValues
		}
		orphans = j.task.Deploys() && record.TrimSnapshots(historyMax) || orphans
		record.TrimHistory()
	})
	return orphans, err
}

// Fail stores how the run ended. If that fails too, the record still shows the
// run as unfinished, which is all that resuming it needs.
func (j *Journal) Fail(ctx context.Context, status engine.Status, message string) error {
	headline, _, _ := strings.Cut(message, "\n")
	return j.write(ctx, func() {
		j.run.Status, j.run.Finished, j.run.Snapshot = status, time.Now().UTC(), nil
		j.run.Message = strings.ToValidUTF8(headline[:min(len(headline), maxMessage)], "")
		j.enterRun()
		j.record.TrimHistory()
	})
}

// PruneSnapshots deletes the snapshots that no revision refers to.
func (j *Journal) PruneSnapshots(ctx context.Context) error {
	return j.store.PruneSnapshots(ctx, Read(j, (*state.Record).Clone))
}

// Forget removes an object from the record, because it is gone or is another's.
func (j *Journal) Forget(id kube.ID) {
	j.Inventory.Remove(id)
	j.Edit(func(record *state.Record) {
		delete(record.ConfigDigests, id.String())
		delete(record.Images, id.String())
	})
}
