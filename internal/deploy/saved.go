package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/credentials"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/planfile"
	"github.com/planrun/planrun/internal/text"
)

// movesListed bounds the lines of a [StaleError].
const movesListed = 30

// A StaleError says that the cluster is no longer as a saved plan found it.
type StaleError struct {
	// Moved has a line for each thing that has changed.
	Moved []string
}

func (e *StaleError) Error() string {
	return "the plan is stale:\n  " + strings.Join(text.FirstFew(e.Moved, movesListed), "\n  ") + "\nmake a new plan, and review that"
}

// A SavedRun is one instance's part of a saved plan, ready to be carried out.
type SavedRun struct {
	deployer Deployer
	plan     *planfile.Plan
	part     *planfile.Part
	task     bundle.Task
}

// Open prepares a part of a plan, and checks all that can be known offline.
func (d Deployer) Open(plan *planfile.Plan, part *planfile.Part) (*SavedRun, error) {
	o := plan.Options
	d.Prune, d.Adopt, d.ForceConflicts, d.NoResume = o.Prune, o.Adopt, o.ForceConflicts, o.NoResume
	d.RollbackOnFailure = d.RollbackOnFailure || o.RollbackOnFailure
	d.Service, d.Owner, d.Mask, d.Note = part.Service, part.Owner, d.Mask.Child(nil), cmp.Or(d.Note, part.Note)
	d.Spares = func(id kube.ID) bool { return !slices.Contains(part.Prunes, id) }
	d.Mask.Import(part.Secrets)
	s := &SavedRun{deployer: d, plan: plan, part: part}
	if part.Operation == "" {
		return s, nil
	}
	b, err := part.Bundle.Open(d.Actions)
	if err != nil {
		return nil, err
	}
	for manifest := range b.Manifests(func(*bundle.Step) bool { return true }) {
		d.Mask.AddObject(manifest.Object.Object)
	}
	if s.task = b.Task(part.Operation); s.task.Operation == nil {
		return nil, fmt.Errorf("%s lacks the steps of %s", part.Instance(), part.Operation)
	}
	if len(part.Files.Changed(part.Bundle.Dir)) > 0 {
		return s, nil // it is stale, which says more than that a program is missing
	}
	return s, d.Mask.Error(d.check(s.task))
}

func (s *SavedRun) newRun() *run {
	r := s.deployer.newRun(s.part.Instance(), cmp.Or(s.part.Operation, Up), nil)
	r.saved, r.converging, r.Supplied = s, s.part.Operation == "", credentials.Replaying(s.part.Credentials)
	r.choose = func(ctx context.Context, state *pass.State) (bundle.Task, error) {
		if err := s.verify(ctx, state, state.Live); err != nil {
			return s.task, err
		}
		switch begun, done := s.progress(state); {
		case s.part.Operation == "":
			return s.task, skipped{reason: s.part.Summary}
		case done:
			return s.task, skipped{reason: fmt.Sprintf("applied already, as revision %d", state.Record.Last().Number)}
		case begun:
			r.NoResume = false // that was for the run before the plan
		}
		return s.task, nil
	}
	return r
}

func (s *SavedRun) workloads() []kube.ID { return s.part.Workloads }

// planID is empty for a run that has no saved plan.
func (s *SavedRun) planID() string {
	if s == nil {
		return ""
	}
	return s.plan.ID
}

// progress reports how far an earlier run of this same plan has got.
func (s *SavedRun) progress(state *pass.State) (begun, done bool) {
	last := state.Record.Last()
	if last == nil {
		// A delete may have taken the record along with the namespace.
		return s.part.Operation == bundle.Delete && s.part.Revision.Number != 0 && state.NamespaceGone(), false
	}
	return last.Plan == s.plan.ID, last.Plan == s.plan.ID && last.Status == engine.Done
}

// Verify returns a [*StaleError] if the instance is no longer as the plan found it. It writes nothing.
func (s *SavedRun) Verify(ctx context.Context) error {
	if s.part.External {
		quiet := s.deployer
		quiet.Report = nil
		_, err := quiet.CheckExternal(ctx, s.part.Instance(), s.workloads)
		return err
	}
	r := s.newRun()
	defer r.hosts.Close()
	err := r.readState(ctx)
	if err == nil {
		err = r.bounded(ctx, func(ctx context.Context) error { return s.verify(ctx, r.state, r.state.Live) })
	}
	if err == nil {
		r.sink = nil // the run itself gives any warning
		err = r.checkOwner()
	}
	conflict := slices.IndexFunc(s.part.Changes, func(c planfile.Change) bool { return c.Conflicts != "" })
	if err == nil && conflict >= 0 && !r.ForceConflicts {
		change := s.part.Changes[conflict]
		err = fmt.Errorf("%s: conflict: %s; to take over, make the plan with --force-conflicts", change.Object, change.Conflicts)
	}
	return r.Mask.Error(err)
}

func (s *SavedRun) verify(ctx context.Context, state *pass.State, reader *live.Reader) (err error) {
	var moved []string
	switch begun, done := s.progress(state); {
	case !begun && planfile.RevisionOf(state.Record) != s.part.Revision:
		moved = []string{s.describeRevision(state)}
	case state.Record.Owner != nil && !state.Record.Owner.Equal(s.part.HeldBy) && !state.Record.Owner.Equal(s.part.Owner):
		moved = []string{fmt.Sprintf("%s has been given to %s", state.Instance, state.Record.Owner)}
	case !done && s.part.Operation != "":
		moved, err = s.movedObjects(ctx, reader, begun)
		for _, path := range s.part.Files.Changed(s.part.Bundle.Dir) {
			moved = append(moved, path+" is not the file that was reviewed")
		}
	}
	if err != nil || moved == nil {
		return pass.Summarize(err)
	}
	for i := range moved {
		moved[i] = s.deployer.Mask.Text(moved[i])
	}
	return &StaleError{Moved: moved}
}

func (s *SavedRun) describeRevision(state *pass.State) string {
	then := fmt.Sprintf("at revision %d", s.part.Revision.Number)
	if s.part.Revision.Number == 0 {
		then = "not installed"
	}
	last := state.Record.Last()
	if last == nil {
		return fmt.Sprintf("%s was %s, and its history has gone", state.Instance, then)
	}
	return fmt.Sprintf("%s was %s, and has had another run since: revision %d, %s by %s", state.Instance, then, last.Number, last.Operation, last.By)
}

func (s *SavedRun) movedObjects(ctx context.Context, reader *live.Reader, begun bool) (moved []string, err error) {
	targets, err := s.deployer.targetsOf(ctx, s.task, s.part.Prunes)
	if err != nil {
		return nil, err
	}
	found, err := readTargets(ctx, reader, slices.Collect(maps.Values(targets)))
	if err != nil {
		return nil, err
	}
	seen := map[kube.ID]planfile.Object{}
	for _, object := range s.part.Objects {
		seen[object.ID] = object
	}
	// An object whose kind was unknown may turn out to have another scope, and so another ID. It was absent.
	for _, id := range slices.SortedFunc(maps.Keys(targets), kube.ID.Compare) {
		then := seen[id]
		then.ID = id
		if how := targets[id].moved(then, found[id], s.plan, begun); how != "" {
			moved = append(moved, id.String()+" "+how)
		}
	}
	return moved, nil
}

// verifyPlan looks once more, now that no other run can come between.
func (r *run) verifyPlan(ctx context.Context) error {
	if r.saved == nil {
		return nil
	}
	return r.saved.verify(ctx, r.state, live.NewReader(r.Client, r.Mask))
}

// Run carries the part out. As a dry run, it shows again what was reviewed.
func (s *SavedRun) Run(ctx context.Context) (Result, error) {
	if s.part.External {
		return s.deployer.CheckExternal(ctx, s.part.Instance(), s.workloads)
	}
	r := s.newRun()
	if !r.DryRun {
		return r.perform(ctx)
	}
	defer r.hosts.Close()
	return r.narrate(ctx, r.Client.Target, func(ctx context.Context) error {
		if err := inOrder(ctx, r.readState, r.timed(r.chooseTask)); err != nil {
			return r.showOwnerChange(err)
		}
		for _, c := range s.part.Changes {
			var step *engine.Step
			if found := s.task.Step(&engine.Step{Number: c.Step}); found != nil {
				step = found.Step
			}
			r.change(step, engine.Change{Object: c.Object, Verb: c.Verb, Note: c.Note, Diff: c.Diff, Conflicts: c.Conflicts, Unchecked: c.Unchecked})
		}
		r.result.Differs, r.result.Message = true, s.part.Summary
		return r.showOwnerChange(nil)
	})
}
