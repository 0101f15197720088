package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/credentials"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/revision"
	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/text"
)

// A chooser picks the task of a run, which may depend on the instance's record.
type chooser func(context.Context, *pass.State) (bundle.Task, error)

// A run is one operation on one instance. Each phase fills in the next fields.
type run struct {
	Deployer
	*reporter
	instance bundle.Instance
	choose   chooser
	// instead, if set, takes the place of the plan's steps.
	instead func(context.Context) error
	// saved, if set, is the saved plan that the run carries out.
	saved *SavedRun
	// pending names, in a dry run of a workspace, a service that would have changed first.
	pending string
	// converging marks a run of up, which has work to do if it gets as far as a task.
	converging bool
	// deletes marks a run that removes the instance. With skipsOthers, as in
	// down, another environment's instance is skipped rather than a failure.
	deletes, skipsOthers bool
	hosts                *ssh.Pool

	state        *pass.State
	recordsOwner bool
	// ownerOnly, if set, is how the run ends: it has no task, and goes on only to record its owner.
	ownerOnly        *skipped
	task             bundle.Task
	changes          *pass.ChangeSet
	createdNamespace bool
	lock             *state.Lock
	// stale means that the state may have changed since the preflight.
	stale       bool
	pass        *pass.Run
	rollingBack bool
}

type phase func(context.Context) error

// phases looks before it writes: the preflight comes before even the lock.
func (r *run) phases(ctx context.Context) error {
	if r.DryRun {
		return r.showOwnerChange(r.savePart(ctx, inOrder(ctx, r.readState, r.warnOfUnreadState, r.showChanges)))
	}
	defer r.releaseLock(ctx)
	err := inOrder(ctx,
		r.readState,
		r.awaitOldNamespace,
		r.preflightUnlessLocked,
		r.createNamespace,
		r.acquireLock,
		r.preflightAgainIfStale,
		r.timed(r.verifyPlan),
		r.timed(r.recordOwnerOnly),
		r.execute,
	)
	if err != nil && r.shouldRollBack(ctx, err) {
		return r.rollBack(ctx, err)
	}
	return err
}

// execute is the phases that write, under the lock.
func (r *run) execute(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if err := r.bounded(ctx, r.begin); err != nil {
		return err
	}
	go stopOnLostLock(ctx, r.lock, r.pass.Journal, stop)
	err := inOrder(ctx,
		r.timed(r.suspendEarlierJobs),
		r.runSteps,
		r.timed(r.prune),
		r.timed(r.recordSuccess),
	)
	if err != nil && !errors.Is(err, state.ErrLockLost) {
		r.recordFailure(ctx, err)
	}
	return err
}

func inOrder(ctx context.Context, phases ...phase) error {
	for _, phase := range phases {
		if err := phase(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) timed(work phase) phase {
	return func(ctx context.Context) error { return r.bounded(ctx, work) }
}

func (d Deployer) newRun(instance bundle.Instance, operation string, choose chooser) *run {
	d.SSH.Mask, d.Supplied = d.Mask, &credentials.Memo{}
	return &run{
		Deployer: d, reporter: newReporter(d, instance, operation), instance: instance, choose: choose,
		deletes: operation == bundle.Delete, hosts: ssh.NewPool(d.SSH),
	}
}

func (r *run) perform(ctx context.Context) (Result, error) {
	defer r.hosts.Close()
	return r.narrate(ctx, r.Client.Target, r.phases)
}

func (r *run) runner() engine.Runner {
	return engine.Runner{Actions: r.Actions(r.task.Plan), Timeout: r.Timeout, Report: r.emit}
}

func (r *run) readState(ctx context.Context) (err error) {
	if r.state, err = r.read(ctx, r.instance); err == nil {
		// If there is a record, another run has been at work since this one made the namespace.
		r.state.NamespaceCreated = r.createdNamespace && r.state.Record.Last() == nil
	}
	return err
}

func (r *run) begin(ctx context.Context) (err error) {
	if r.pass, err = pass.NewRun(ctx, r.state, r.task, r.Options.Options, r.changes, r.lock.Check); err != nil {
		return err
	}
	r.pass.SSH = r.hosts
	r.pass.Journal.SetPlan(r.saved.planID())
	revision.RememberSecrets(r.pass.Pass)
	if r.recordsOwner && r.task.Deploys() {
		r.pass.Journal.Edit(func(record *state.Record) { record.Owner = r.Owner })
	}
	r.pass.Volumes.RememberSeries()
	revision.Describe(ctx, r.pass.Pass, r.origin(), r.Note)

	if r.pass.Journal.Resumes() {
		r.say(engine.EventNote, "resuming revision %d, which did not finish", r.pass.Journal.Revision())
	}
	if r.task.Plan.Operation == bundle.Update && !r.state.Record.IsPresent() && !r.Adopt {
		r.say(engine.EventWarning, "%s is not installed, and update may lack steps that init has", r.instance)
	}
	if r.changes != nil {
		// Protecting or restarting what the run has yet to create is not worth a note.
		if n := r.changes.Count(func(c engine.Change) bool { return c.Unchecked && c.Verb == engine.Created }); n > 0 {
			r.say(engine.EventNote, "the preflight left %s unchecked: earlier steps have to run first", text.Count(n, "change"))
		}
	}
	r.warnOfDroppedValues()
	return nil
}

// suspendEarlierJobs is for a run that was killed, and so could not do it itself.
func (r *run) suspendEarlierJobs(ctx context.Context) error {
	if last := r.state.Record.Last(); last == nil || last.Status == engine.Done || r.pass.Journal.Resumes() {
		return nil
	}
	return live.IgnoreForbidden(r.pass.SuspendJobs(ctx))
}

func (r *run) runSteps(ctx context.Context) error {
	if r.instead != nil {
		return r.bounded(ctx, r.instead)
	}
	if len(r.task.Plan.Steps) == 0 {
		r.result.Message = "the operation has no steps"
	}
	return r.pass.Steps(ctx, r.runner())
}

func (r *run) checksLeftovers() bool { return r.task.Complete() && (r.task.Deploys() || r.Prune) }

func (r *run) prune(ctx context.Context) error {
	if !r.checksLeftovers() || r.pass.Journal.Detached() {
		return nil
	}
	leftovers, err := r.pass.Deleter.Leftovers(ctx)
	r.leftovers(leftovers)
	if err != nil {
		return fmt.Errorf("pruning: %w", pass.Summarize(err))
	}
	return nil
}
