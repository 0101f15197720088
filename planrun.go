// Package planrun deploys taskservs to Kubernetes, as the planrun command does:
// after a preflight, under a lock, through every guard, and with a history.
//
// [Load] evaluates a taskserv and [Connect] finds a cluster. [Preview], [Apply],
// [Status] and [Rollback] then act on one instance, and [Up] on a whole [Workspace].
// Secrets are masked in every event, result and error.
package planrun

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/checkout"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/planfile"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/ssh"
)

// Options are the choices for a run. The zero value has the command's defaults.
type Options struct {
	// DryRun finds what the run would change, and writes nothing.
	DryRun bool
	// ReadOnly is a dry run that needs only reading rights, and warns of what it could not check.
	// With [LoadOptions.NoDecrypt] it needs no key either.
	ReadOnly bool
	// Prune removes the objects that no template renders any more.
	Prune bool
	// Adopt takes over objects that kubectl, Helm or another tool made.
	Adopt bool
	// ForceConflicts takes fields that another manager has set.
	ForceConflicts bool
	// NoResume repeats the restarts, jobs and programs that an earlier run completed.
	NoResume bool
	// NoPreflight starts the steps without trying them first. The guards stay on.
	NoPreflight bool
	// RollbackOnFailure goes back to the last successful revision if a step fails.
	RollbackOnFailure bool
	// HistoryMax is how many revisions are kept to roll back to. The default is 10.
	HistoryMax int
	// Message is kept with the run in the history, up to 500 bytes of it.
	Message string

	// Timeout bounds each step. The default is 5 minutes.
	Timeout time.Duration
	// LockTimeout is how long to wait for another run. The default is 5 minutes,
	// and a negative one does not wait.
	LockTimeout time.Duration
	// FailAfter is how long a wait puts up with a crash loop, a missing image or the like. The default is 15 seconds.
	FailAfter time.Duration
	// SSH is for steps on hosts.
	SSH SSHOptions

	// Parallel is how many of a workspace's services are worked on at once. The default is 16.
	Parallel int
	// Init makes [Up] run init for the named services, or for all, even if they are installed.
	Init bool
	// NoPlan makes [Down] remove the objects of the named orphans without running their delete plans. Data and keys stay.
	NoPlan bool

	// Workspace is the one on whose behalf a call that takes an [Instance] changes it.
	// The instances of a protected environment are refused without it.
	Workspace *Workspace
	// Confirm is asked before anything is deleted from a protected environment, and
	// refuses by returning an error. Without it, every such deletion is refused.
	Confirm func(context.Context, Deletion) error

	// Report, if set, receives each event as it happens, one call at a time.
	Report func(engine.Event)

	save func(*planfile.Part)
}

// SSHOptions configure connections to hosts.
type SSHOptions struct {
	// ConfigFile is read in place of ~/.ssh/config.
	ConfigFile string
	// AcceptNewHostKeys trusts and records the key of a host that has none on record.
	AcceptNewHostKeys bool
}

type (
	// A Result is how a run ended: its Operation, Status, Message, Revision and Changes.
	// Differs means that a preview found work to do. A run that fails returns one beside its error.
	Result = deploy.Result
	// A Change is an [engine.Change], with the number of its Step.
	Change = deploy.Change
	// An InstanceStatus compares an instance with its last successful Revision. Its method
	// Differs sums up Installed, Objects and Problems. As JSON, it is what `planrun status -o json` prints.
	InstanceStatus = deploy.Status
	// An ObjectStatus is one object's part of an [InstanceStatus]: whether it is Ready, its Drift, and whether it is a Leftover.
	ObjectStatus = deploy.ObjectStatus
	// A Revision is one run in an instance's history. [Rollback] takes the Number of one that is Restorable.
	Revision = deploy.Revision
)

// Apply runs one operation of a service, such as "init". The cluster may be nil
// for an operation that acts only on hosts.
func Apply(ctx context.Context, cluster *Cluster, service *Service, operation string, options Options) (Result, error) {
	d := options.deployer(service.taskserv.Mask, service.loader.ActionsFor)
	d.Owner = service.owner
	if err := cmp.Or(service.external, service.taskserv.RequireOperation(operation)); err != nil {
		return Result{}, inputError(d.Mask, err)
	}
	task, err := d.Select(service.bundle, operation)
	if err != nil {
		return Result{}, inputError(d.Mask, err)
	}
	if task.Uninstalls() && d.Owner != nil {
		if err := options.confirm(ctx, d.Owner, d.Owner.Service); err != nil {
			return Result{}, err
		}
	}
	if !actions.NeedCluster(task.Plan) && !slices.ContainsFunc(task.Steps, (*bundle.Step).ActsOnObjects) {
		return d.RunOnHosts(ctx, task)
	}
	if err := cluster.bind(ctx, &d, service.clusterID); err != nil {
		return Result{}, err
	}
	d.Checkout = checkout.Of(ctx, service.dir)
	d.Render = service.taskserv.Renderer(d.Actions, chart.View{Server: chart.NewServer(ctx, d.Client), Adopt: d.Adopt})
	return d.Run(ctx, task)
}

// Preview is [Apply] as a dry run: the result holds what the operation would change.
func Preview(ctx context.Context, cluster *Cluster, service *Service, operation string, options Options) (Result, error) {
	options.DryRun = true
	return Apply(ctx, cluster, service, operation, options)
}

// Status examines an instance's health, drift and leftovers. It writes nothing, and needs no templates.
func Status(ctx context.Context, cluster *Cluster, instance Instance, options Options) (*InstanceStatus, error) {
	d, err := cluster.deployer(ctx, instance, options)
	if err != nil {
		return nil, err
	}
	return d.Status(ctx, bundle.Instance(instance))
}

// History returns an instance's recent runs, oldest first.
func History(ctx context.Context, cluster *Cluster, instance Instance, options Options) ([]Revision, error) {
	d, err := cluster.deployer(ctx, instance, options)
	if err != nil {
		return nil, err
	}
	return d.History(ctx, bundle.Instance(instance))
}

// Rollback puts back the objects of a revision, or with 0 those of the previous
// successful one. Keys, credentials and volumes are left alone.
func Rollback(ctx context.Context, cluster *Cluster, instance Instance, revision int, options Options) (Result, error) {
	d, err := cluster.writer(ctx, instance, options)
	if err != nil {
		return Result{}, err
	}
	return d.Rollback(ctx, bundle.Instance(instance), revision)
}

// Unprotect lets planrun delete the named claims, or all of the instance's. It deletes nothing.
func Unprotect(ctx context.Context, cluster *Cluster, instance Instance, options Options, claims ...string) (Result, error) {
	if options.DryRun || options.ReadOnly {
		return Result{}, &InputError{Err: errors.New("unprotect has no dry run")}
	}
	d, err := cluster.writer(ctx, instance, options)
	if err != nil {
		return Result{}, err
	}
	return d.Unprotect(ctx, bundle.Instance(instance), claims)
}

func (o Options) deployer(mask *secret.Mask, actionsFor func(*engine.Plan) engine.Actions) deploy.Deployer {
	d := deploy.Deployer{Mask: mask, Actions: actionsFor, Save: o.save, Options: deploy.Options{
		Options: pass.Options{Adopt: o.Adopt, ForceConflicts: o.ForceConflicts, Prune: o.Prune, NoResume: o.NoResume, FailAfter: o.FailAfter},
		DryRun:  o.DryRun || o.ReadOnly, ReadOnly: o.ReadOnly, NoPreflight: o.NoPreflight, RollbackOnFailure: o.RollbackOnFailure, HistoryMax: max(o.HistoryMax, 0),
		Timeout: cmp.Or(o.Timeout, engine.DefaultTimeout), LockTimeout: max(cmp.Or(o.LockTimeout, deploy.DefaultLockTimeout), 0),
		SSH: o.SSH.internal(), Note: o.Message, NoPlan: o.NoPlan,
	}}
	if o.Report != nil {
		var mu sync.Mutex
		d.Report = func(event engine.Event) {
			mu.Lock()
			defer mu.Unlock()
			o.Report(event)
		}
	}
	return d
}

func (o SSHOptions) internal() ssh.Options {
	return ssh.Options{ConfigFile: o.ConfigFile, AcceptNew: o.AcceptNewHostKeys}
}
