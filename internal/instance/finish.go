package instance

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/state"
)

// Succeed settles what the steps have left to do, and records the run. A run
// that wrote nothing and deployed nothing new leaves no trace in the history.
func (s *Session) Succeed(ctx context.Context) (recorded bool, err error) {
	if s.Detached() {
		return false, nil
	}
	var snapshot *state.SnapshotRef
	takeSnapshot := func() (err error) {
		if snapshot == nil && s.Deploys() && !s.Removes() && s.isNews() {
			snapshot, err = s.saveSnapshot(ctx)
		}
		return err
	}
	var group errgroup.Group
	group.Go(func() error { return s.settleVolumes(ctx) })
	group.Go(func() error { return s.settleConfigs(ctx) })
	group.Go(takeSnapshot)
	if err := group.Wait(); err != nil {
		return false, err
	}
	// Settling may have been the run's first write.
	if err := takeSnapshot(); err != nil {
		return false, err
	}
	if s.Plan.Operation == "init" {
		s.Record.Initialized = s.Inputs
	} else if s.Removes() {
		s.Record.Initialized = ""
	}
	if !s.isNews() {
		if s.Record.Last() == nil {
			return false, nil
		}
		return false, s.store(ctx, false)
	}

	// An earlier run that failed at its very end may have left a snapshot behind.
	untidy := s.Record.Find(func(r *state.Revision) bool {
		return r.Number == s.run.Number-1 && r.Status != engine.Done
	}) != nil
	s.run.Status, s.run.Finished, s.run.Snapshot = engine.Done, time.Now().UTC(), snapshot
	s.run.Completed, s.run.RolledOut = nil, nil
	if s.Deploys() {
		s.Record.ReplicaCounts = nil
		s.Record.Installed, s.Record.Inputs, s.Record.UserValues = !s.Removes(), s.Inputs, s.Given
	}
	s.enterRun()
	untidy = s.Record.TrimSnapshots(10) || untidy
	s.Record.TrimHistory()
	if err := s.store(ctx, false); err != nil {
		return false, err
	}
	if untidy {
		if err := s.PruneSnapshots(ctx, s.Record); err != nil {
			s.Warn(ctx, "old revisions were not removed: %v", err)
		}
	}
	return true, nil
}

// isNews reports whether the run belongs in the history.
func (s *Session) isNews() bool {
	s.saving.Lock()
	defer s.saving.Unlock()
	last := s.Record.Last()
	switch {
	case s.begun || last != nil && last.Status != engine.Done:
		return true
	case s.Removes():
		return s.Record.Installed
	}
	return s.Deploys() && (!s.HasDeployed(s.Inputs) || !slices.Equal(s.Record.UserValues, s.Given))
}

// Fail records how a run ended badly. If that cannot be stored, the record still
// shows the run as unfinished, which is all that resuming it needs.
func (s *Session) Fail(ctx context.Context, status engine.Status, cause error) (recorded bool) {
	if s.Detached() {
		return false
	}
	if s.begun {
		_ = s.settleVolumes(ctx) // pods may have written data already
	}
	headline, _, _ := strings.Cut(s.Mask.Text(cause.Error()), "\n")
	s.run.Status, s.run.Finished, s.run.Snapshot = status, time.Now().UTC(), nil
	s.run.Message = strings.ToValidUTF8(headline[:min(len(headline), 500)], "")
	s.enterRun()
	s.Record.TrimHistory()
	return s.store(ctx, false) == nil
}
