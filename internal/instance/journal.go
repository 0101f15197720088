package instance

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// resumableFor is how long a restart or a backup is taken to be the one that did
// not finish. Tomorrow's backup is another, whatever became of today's.
const resumableFor = time.Hour

// resumeOrStart carries on the last run if that was the same one and did not finish.
func (s *Session) resumeOrStart() state.Revision {
	run := state.Revision{
		Number: 1, Operation: s.Plan.Operation, Inputs: s.Inputs, Deploys: s.Deploys(), Restores: s.Restores,
		Started: time.Now().UTC(),
	}
	if last := s.Record.Last(); last != nil {
		run.Number = last.Number + 1
		same := last.Operation == run.Operation && last.Inputs == run.Inputs && last.Restores == run.Restores
		recent := time.Since(cmp.Or(last.LastProgress, last.Started)) < resumableFor
		if !s.Fresh && last.Status != engine.Done && same && (last.Deploys || recent) {
			run = *last
		}
	}
	run.Status, run.Message, run.Finished, run.By = state.Running, "", time.Time{}, state.Whoami()
	return run
}

// Revision is the run's number in the history.
func (s *Session) Revision() int { return s.run.Number }

// Resumes reports whether the run carries on an unfinished one.
func (s *Session) Resumes() bool {
	last := s.Record.Last()
	return last != nil && last.Number == s.run.Number
}

// Outdated reports whether the preview found an input changed that the digest
// of the inputs cannot show, so that the run must not be taken for a resumed one.
func (s *Session) Outdated() bool { return s.outdated }

// NoteNewInput hears that a step meets a credential or a configuration that is
// new. The one-time steps from there on, if they have completed, did so with the old one.
func (s *Session) NoteNewInput(step *engine.Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, later := range s.outline.steps[s.outline.position[step]:] {
		if _, done := s.run.Completed[later.Number]; done {
			s.outdated = true
		}
	}
}

// Wrote reports whether the run has begun to change the cluster.
func (s *Session) Wrote() bool { return s.begun }

// Stamp is unique to one step of one run, and is the same when the run resumes.
// A write that carries it can be repeated without happening twice.
func (s *Session) Stamp(step *engine.Step) string {
	return s.run.Started.Add(time.Duration(s.outline.position[step])).Format(time.RFC3339Nano)
}

// WhySkipped says why a one-time step does not run, or nothing if it does.
func (s *Session) WhySkipped(step *engine.Step) string {
	if _, done := s.run.Completed[step.Number]; done {
		return "done before this run was resumed"
	}
	if s.settled && step.ID == "" {
		return "already installed with these inputs"
	}
	return ""
}

// Once runs a one-time step, unless an earlier attempt has completed it.
func (s *Session) Once(ctx context.Context, step *engine.Step, run func() (engine.Result, error)) (engine.Result, error) {
	if why := s.WhySkipped(step); why != "" {
		return engine.Result{Skipped: true, Summary: why, Outputs: s.run.Completed[step.Number]}, nil
	}
	if isOpaque(step) {
		if err := s.intend(ctx); err != nil {
			return engine.Result{}, err
		}
		defer s.Forget()
	}
	result, err := run()
	if err != nil || result.Skipped {
		return result, err
	}
	s.mu.Lock()
	if s.run.Completed == nil {
		s.run.Completed = map[string]map[string]string{}
	}
	s.run.Completed[step.Number], s.run.LastProgress = result.Outputs, time.Now().UTC()
	s.mu.Unlock()
	return result, s.save(ctx)
}

// intend makes sure, before a write, that the stored record shows this run and
// these objects. The first call stores all that the preview foresaw.
func (s *Session) intend(ctx context.Context, ids ...kube.ID) error {
	if !s.real {
		s.foresee(ids...)
		return nil
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	if unforeseen := s.foresee(ids...); s.begun && !unforeseen {
		return nil
	}
	if !s.begun {
		if err := s.noteConfigs(ctx); err != nil {
			return err
		}
	}
	err := s.store(ctx, true)
	s.begun = s.begun || err == nil
	return err
}

func (s *Session) save(ctx context.Context) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	return s.store(ctx, true)
}

// store writes the record, with this run in its history or not.
func (s *Session) store(ctx context.Context, withRun bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Detached() {
		return nil
	}
	byID := func(a, b state.Entry) int { return a.Compare(b.ID) }
	s.Record.Inventory = slices.SortedFunc(maps.Values(s.inventory), byID)
	if withRun {
		s.enterRun()
	}
	return s.Save(ctx, s.Record)
}

func (s *Session) enterRun() {
	last := s.Record.Last()
	if s.Resumes() {
		*last = s.run
		return
	}
	if last != nil {
		if last.Completed, last.RolledOut = nil, nil; last.Status == state.Running {
			last.Status = engine.Interrupted
		}
	}
	s.Record.History = append(s.Record.History, s.run)
}

// Detach stops the keeping of a record, because its namespace is gone.
func (s *Session) Detach() { s.detached.Store(true) }

// Detached reports whether Detach was called.
func (s *Session) Detached() bool { return s.detached.Load() }
