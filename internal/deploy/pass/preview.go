package pass

import (
	"context"
	"maps"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
)

// A Preview is a pass whose writes are the server's dry runs, and whose journal is thrown away.
type Preview struct {
	*Pass
	forecast
}

// A Purpose is what a preview is for.
type Purpose int

// The purposes.
const (
	// Preflight finds what would stop a run. It leaves the warnings to that run.
	Preflight Purpose = iota
	// Diff explains each change, and reports a conflict as a change rather than a fault.
	Diff
	// Drift is Diff for steps that stand for what is installed.
	Drift
)

// NewPreview starts a preview, and reads the objects that its task names.
func NewPreview(ctx context.Context, s *State, task bundle.Task, options Options, purpose Purpose) (*Preview, error) {
	j := journal.Open(journal.Discard{}, s.Record, task, !options.NoResume)
	var writer apply.Writer = apply.DryRun{Client: s.Client, Journal: j, NamespaceMissing: s.NamespaceMissing}
	if s.Client.IsReadOnly() {
		writer = apply.Predictor{Live: s.Live, Journal: j, History: s.History}
	}
	p := &Preview{Pass: newPass(s, task, options, s.Client, j, writer)}
	p.mode, p.forecast = p, newForecast(p.Pass)
	if purpose == Preflight {
		p.Warn = func(context.Context, string, ...any) {}
	} else {
		p.Applier.server.Mask, p.Applier.server.ForceConflicts, p.Applier.server.WithholdOld = s.Mask, true, s.RecordInferred
	}
	if last := s.Record.LastDeploy(); purpose == Drift {
		// A run that failed may have scaled a workload down, and never up again.
		p.Applier.keepScaled = last == nil || last.Status == engine.Done
	}
	if err := p.resolve(ctx); err != nil {
		return nil, err
	}
	p.prefetch(ctx)
	return p, nil
}

// prefetch reads at once what the steps will ask for one by one. A fault is left
// for the step that it concerns to meet, to retry and to report.
func (p *Preview) prefetch(ctx context.Context) {
	wanted := map[kube.Ref]bool{}
	for _, step := range p.Task.Steps {
		for _, ref := range apply.Refs(p.Resolver.Resolved(step)) {
			wanted[ref] = true
		}
	}
	for _, name := range p.State.Record.Secrets {
		wanted[kube.Secrets.Ref(p.Task.Namespace, name)] = true
	}
	_, _ = p.Live.GetAll(kube.WithRequestOptions(ctx, func(o *kube.RequestOptions) { o.NoRetry = true }), slices.Collect(maps.Keys(wanted)))
}

// Steps previews every step. It returns the faults of all, joined, beside the changes.
func (p *Preview) Steps(ctx context.Context, runner engine.Runner) (*ChangeSet, error) {
	actions := runner.Actions
	runner.Actions, runner.Target = wrap(actions, p.Pass, nil), p.Pass
	steps, err := runner.Preview(ctx, p.Task.Plan)
	changes := NewChangeSet(actions, steps)
	changes.intent, changes.Outdated = p.Journal.Intent(), p.outdated.Load()
	changes.repeated = isRepeatedInit(p.Pass) && !slices.ContainsFunc(steps, func(preview engine.Preview) bool {
		// What a step would do to a host or a Node is no reason to run a Job again.
		step := p.Task.Step(preview.Step)
		return (step.Objects != nil || !step.Opaque) && slices.ContainsFunc(preview.Changes, differs)
	})
	for _, preview := range steps {
		why := whySkipped(p.Pass, p.Task.Step(preview.Step), changes.repeated)
		for i, change := range preview.Changes {
			if why != "" && (change.Verb == engine.Ran || change.Verb == engine.Restarted) {
				preview.Changes[i] = engine.Change{Object: change.Object, Verb: engine.Kept, Note: why}
			}
		}
	}
	return changes, err
}

func (p *Preview) apply(ctx context.Context, step *bundle.Step, object *apply.Object, live *kube.Object) (engine.Change, error) {
	switch why := p.missing(step, object); {
	case live != nil && p.Task.DeletedBefore(object.ID, step.Index):
		err := apply.ValidateReplacement(ctx, p.Client, object, live)
		if why := p.excuse(step, object, err); why != "" {
			return engine.Unchecked("", engine.Replaced, why), nil
		}
		return engine.Change{Verb: engine.Replaced}, err
	case live != nil && live.GetDeletionTimestamp() != nil:
		return p.unchecked(object, nil, "it is being deleted"), nil
	case live == nil && why != "":
		return p.unchecked(object, nil, why), nil
	}
	if _, accepted := p.State.accepted.Load(object.ID); accepted && live == nil && p.State.NamespaceCreated {
		p.Journal.Inventory.Add(object.ID)
		return engine.Change{Verb: engine.Created}, nil
	}
	ctx = kube.WithRequestOptions(ctx, func(o *kube.RequestOptions) { o.FailFast = p.mayServeWebhook(step) || object.Is(kube.Pods) })
	change, err := p.Applier.write(ctx, step, object, live)
	if why := p.excuse(step, object, err); why != "" {
		return p.unchecked(object, live, why), nil
	}
	if err == nil && live == nil {
		p.State.accepted.Store(object.ID, true)
	}
	return change, err
}

func (p *Preview) unchecked(object *apply.Object, live *kube.Object, why string) engine.Change {
	p.Journal.Inventory.Add(object.ID)
	if live != nil {
		return engine.Unchecked("", engine.Updated, why)
	}
	change := engine.Unchecked("", engine.Created, why)
	if mask := p.Applier.server.Mask; mask != nil {
		change.Diff = apply.Diff(mask, nil, object.Manifest)
	}
	return change
}

// applyAll needs no order, as nothing takes effect.
func (p *Preview) applyAll(ctx context.Context, step *bundle.Step, work Work) ([]engine.Change, error) {
	objects := p.Resolver.Resolved(step)
	if objects == nil {
		var err error
		if objects, err = p.Resolver.Objects(ctx, step); err != nil {
			return nil, err
		}
	}
	return p.Each(ctx, objects, work)
}

func (*Preview) fanOut(n int, work func(int) error) error {
	return fanout.All(n, live.Concurrency, work)
}

func (p *Preview) pending(step *bundle.Step) []*bundle.Step { return p.Task.Steps[:step.Index] }
