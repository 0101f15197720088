// Package deploy carries out a bundle's operations on a cluster, with all that
// makes that safe: the preflight, the lock, the record, pruning and rollback. It
// also answers the questions that change nothing: diff, status and history.
//
// The phases of a run are in run.go.
package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/planfile"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/state"
)

// The defaults of [Options].
const (
	DefaultLockTimeout = 5 * time.Minute
	DefaultHistoryMax  = 10
)

// Options are the user's choices for a run.
type Options struct {
	pass.Options
	// DryRun shows what the run would change, and writes nothing.
	DryRun bool
	// ReadOnly is a dry run whose client must be read-only.
	ReadOnly bool
	// NoPreflight starts the steps without trying them first. The guards stay on.
	NoPreflight       bool
	RollbackOnFailure bool
	// HistoryMax is how many revisions are kept to roll back to.
	HistoryMax int
	// NoPlan deletes an instance that has no bundle without running its stored plan.
	NoPlan bool
	// Note is the user's message for the history.
	Note string
	// Timeout bounds each step, and each phase around the steps.
	Timeout, LockTimeout time.Duration
	// SSH configures the connections of steps on hosts.
	SSH ssh.Options
}

// A Deployer acts on one instance at a time. Copies of it may act on others at once.
type Deployer struct {
	Client  *kube.Client
	Actions func(*engine.Plan) engine.Actions
	// Mask is the instance's own. Events, results and errors are masked with it.
	Mask *secret.Mask
	// Service is the instance's name in a workspace, if it is in one.
	Service string
	// Owner is the workspace and environment that the run is for. It is nil outside a workspace.
	Owner *state.Owner
	// Render, if set, gives the bundle again for what the cluster holds. One with charts needs that.
	Render func(context.Context, *pass.State) *bundle.Bundle
	// Checkout, if set, says which commit the files are of. Only a run that writes asks.
	Checkout func() bundle.Checkout
	// Save, if set, receives what a dry run has found, as its part of a saved plan.
	Save func(*planfile.Part)
	// Report, if set, receives the events.
	Report func(engine.Event)
	Options
}

// A Result is how a run ended.
type Result struct {
	// Service is the name in planrun.ncl, in a run over a workspace.
	Service, Name, Namespace string
	Operation                string
	Status                   engine.Status
	// Message sums the run up, or says why it failed or was skipped.
	Message string
	// Revision is the run's number in the history, or 0 if it left no trace there.
	Revision int
	// Changes are what the run did, or what a preview found that it would do.
	Changes []Change
	// Differs means that a preview found work to do.
	Differs bool
	// BlockedBy names the service whose failure kept this one from being run.
	BlockedBy string
}

// A Change is what one step did, or would do, to one object.
type Change struct {
	// Step is the step's number. It is empty for a leftover.
	Step string
	engine.Change
}

// An InputError is a fault in what the user gave. Nothing was written.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// Select returns the task for an operation that the bundle's taskserv has, or why it cannot run.
func (d Deployer) Select(b *bundle.Bundle, operation string) (bundle.Task, error) {
	task, err := b.Select(operation)
	if err != nil {
		return task, err
	}
	return task, d.check(task)
}

// check finds all that is wrong with a task and can be known offline.
func (d Deployer) check(task bundle.Task) error {
	if task.NoDecrypt && !d.DryRun {
		return errors.New("it was loaded without its secrets, so it can only be previewed")
	}
	if err := task.RequireComplete(); err != nil && d.Prune {
		return fmt.Errorf("--prune needs every operation to render, to know what is still wanted: %w", err)
	}
	return d.Actions(task.Plan).Check(task.Plan)
}

// Run carries out a task.
func (d Deployer) Run(ctx context.Context, task bundle.Task) (Result, error) {
	r := d.newRun(task.Instance, task.Plan.Operation, nil)
	r.choose = func(ctx context.Context, s *pass.State) (bundle.Task, error) {
		b, err := r.render(ctx, s, task.Bundle, task.Plan.Operation)
		if b == task.Bundle {
			return task, err
		}
		return b.Task(task.Plan.Operation), err
	}
	return r.perform(ctx)
}

// render returns the bundle for the cluster as it is, in which the operations must be sound.
func (r *run) render(ctx context.Context, s *pass.State, b *bundle.Bundle, operations ...string) (*bundle.Bundle, error) {
	if r.Render != nil {
		b = r.Render(ctx, s)
	}
	for _, warning := range b.Warnings {
		r.say(engine.EventWarning, "%s", warning)
	}
	if b.Provisional {
		return b, errors.New("its charts have not been rendered for the cluster")
	}
	if r.Render == nil {
		return b, nil // the caller has checked it
	}
	for _, operation := range operations {
		if _, err := r.Select(b, operation); err != nil {
			return b, &InputError{Err: err}
		}
	}
	return b, nil
}

// Unprotect lifts the protection from the named claims, or from all of the instance's.
func (d Deployer) Unprotect(ctx context.Context, instance bundle.Instance, claims []string) (Result, error) {
	const operation = "unprotect"
	b := bundle.New(d.Actions, &engine.Plan{Name: instance.Name, Namespace: instance.Namespace, Operation: operation})
	b.Inputs, b.Unrendered = "", []bundle.Unrendered{{Operation: bundle.Init, Reason: "the taskserv was not loaded"}}
	r := d.newRun(instance, operation, func(context.Context, *pass.State) (bundle.Task, error) { return b.Task(operation), nil })
	r.instead = func(ctx context.Context) error {
		changes, err := r.pass.Volumes.Unprotect(ctx, claims)
		r.result.Message = "nothing was protected"
		for _, change := range changes {
			r.change(nil, change)
			r.result.Message = "volumes keep their reclaim policy, so their data stays until you delete them"
		}
		return err
	}
	return r.perform(ctx)
}

// read returns an instance's state.
func (d Deployer) read(ctx context.Context, instance bundle.Instance) (s *pass.State, err error) {
	err = d.bounded(ctx, func(ctx context.Context) (err error) {
		s, err = pass.ReadState(ctx, d.Client, d.Mask, instance)
		return err
	})
	return s, err
}

// bounded does work that is no step within the timeout of one.
func (o Options) bounded(ctx context.Context, work func(context.Context) error) error {
	timeout := cmp.Or(o.Timeout, engine.DefaultTimeout)
	workCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := work(workCtx)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && workCtx.Err() != nil:
		return fmt.Errorf("timed out after %s: %w", timeout, err)
	}
	return err
}
