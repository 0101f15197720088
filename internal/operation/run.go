package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/instance"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// farewell is how long a run that has failed or been interrupted spends on
// recording that, and again on releasing its lock.
const farewell = 3 * time.Second

// A run is one operation on one instance.
type run struct {
	Operator
	*reporter
	// declare says what to do, which may depend on the instance's record.
	declare func(context.Context, *instance.Site) (instance.Declaration, error)
	// converging marks a run of [Operator.Converge], and pending is as in [Convergence].
	converging bool
	pending    string
	// act, if set, takes the place of the plan's steps.
	act func(context.Context, *instance.Session) error

	site       *instance.Site
	session    *instance.Session
	findings   findings
	lock       *state.Lock
	founded    bool
	retreating bool
	outcome    engine.Event
}

func (o Operator) start(namespace, name, operation string, declare func(context.Context, *instance.Site) (instance.Declaration, error)) *run {
	return &run{
		Operator: o, declare: declare,
		reporter: &reporter{mask: o.Mask, sink: o.Report, namespace: namespace, name: name, operation: operation, warned: map[string]bool{}},
	}
}

// perform is the whole of a run on a cluster.
func (r *run) perform(ctx context.Context) error { return r.narrate(ctx, r.Client.Target, r.phases) }

// narrate does the work between the events that open and close a run.
func (r *run) narrate(ctx context.Context, target string, work func(context.Context) error) error {
	began := time.Now()
	r.say(engine.EventRunStarted, "%s", target)
	err := work(kube.WithRequestOptions(ctx, func(hooks *kube.RequestOptions) {
		hooks.Notify = func(kind engine.EventType, message string) { r.say(kind, "%s", message) }
	}))

	r.outcome.Type, r.outcome.Seconds = engine.EventRunFinished, time.Since(began).Seconds()
	if skip, ok := errors.AsType[needless](err); ok {
		r.outcome.Status, r.outcome.Message, err = engine.Skipped, skip.reason, skip.result
	}
	if err != nil && !errors.Is(err, ErrDiffers) {
		r.outcome.Status, r.outcome.Message = engine.StatusOf(ctx, err), err.Error()
	}
	r.outcome.Status = cmp.Or(r.outcome.Status, engine.Done)
	r.emit(r.outcome)
	return err
}

// phases looks before it writes: the preflight comes before even the lock. It is
// repeated under the lock only if what it saw may have changed.
func (r *run) phases(ctx context.Context) error {
	if err := r.survey(ctx); err != nil {
		return err
	}
	if r.DryRun {
		return r.compare(ctx)
	}
	if r.site.Holder == "" {
		if err := r.preflight(ctx); err != nil {
			return err
		}
	}
	defer r.unlock(ctx)
	stale, err := r.secure(ctx)
	if err != nil {
		return err
	}
	if stale {
		if err := r.lookAgain(ctx); err != nil {
			return err
		}
	}

	ctx, release := r.fence(ctx)
	defer release()
	err = r.execute(ctx)
	if err != nil && r.RollbackOnFailure && ctx.Err() == nil && r.session.Wrote() && r.session.Deploys() && !r.session.Removes() {
		return r.retreat(ctx, err)
	}
	return err
}

func (r *run) survey(ctx context.Context) error {
	return r.bounded(ctx, func(ctx context.Context) (err error) {
		r.site, err = instance.Survey(ctx, r.Client, r.namespace, r.name)
		if err == nil {
			r.site.Founded = r.founded
		}
		return err
	})
}

func (r *run) lookAgain(ctx context.Context) error {
	if err := r.survey(ctx); err != nil {
		return err
	}
	return r.preflight(ctx)
}

// execute runs the steps, deals with leftovers, and records the outcome.
func (r *run) execute(ctx context.Context) error {
	s := r.session
	s.Weigh(r.findings.differs())
	s.EndPreview()
	r.introduce()
	err := r.steps(ctx)
	if err == nil {
		err = r.bounded(ctx, r.conclude)
	}
	if err != nil && !errors.Is(err, state.ErrLockLost) {
		lastWords, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
		defer cancel()
		if s.Fail(lastWords, engine.StatusOf(ctx, err), err) {
			r.outcome.Revision = s.Revision()
		}
	}
	return err
}

func (r *run) steps(ctx context.Context) error {
	if r.act != nil {
		return r.bounded(ctx, func(ctx context.Context) error { return r.act(ctx, r.session) })
	}
	if len(r.session.Plan.Steps) == 0 {
		r.outcome.Message = "the operation has no steps"
	}
	return r.runner().Run(r.session.Attach(ctx), r.session.Plan)
}

func (r *run) conclude(ctx context.Context) error {
	s := r.session
	if r.minds(s) && !s.Detached() {
		leftovers, err := s.Leftovers(ctx, r.Prune)
		r.reportLeftovers(leftovers)
		if err != nil {
			return fmt.Errorf("pruning: %w", err)
		}
	}
	recorded, err := s.Succeed(ctx)
	if recorded {
		r.outcome.Revision = s.Revision()
	}
	return err
}

func (r *run) runner() engine.Runner {
	return engine.Runner{Actions: r.Actions(r.session.Plan), Timeout: r.Timeout, Report: r.emit}
}
