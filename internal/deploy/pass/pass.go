// Package pass is what an action may do to the cluster for one instance. A plan
// is gone through twice: a [Preview] tries each write and returns a change set,
// and a [Run] then makes the writes. Each has its own writer and its own journal.
package pass

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/credentials"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/deploy/rollout"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/text"
)

// Options are the user's choices for a pass.
type Options struct {
	// Adopt takes over objects that no instance owns.
	Adopt bool
	// ForceConflicts takes fields from other managers.
	ForceConflicts bool
	// Prune removes leftovers.
	Prune bool
	// Spares, if set, says which leftovers stay all the same.
	Spares func(kube.ID) bool
	// NoResume repeats the one-time steps that an earlier run completed.
	NoResume bool
	// Awaits names, in a dry run of a workspace, a service that would have changed first.
	// An object that needs a kind or a namespace which may come with it is then unchecked.
	Awaits string
	// PurgedFirst lists, in a dry run of a workspace's purge, the instances that would have gone by now.
	PurgedFirst []bundle.Instance
	// FailAfter is how long a wait puts up with a fault such as a crash loop.
	FailAfter time.Duration
	// WithClusterFlags, if set, adds to a suggested command what makes it reach this cluster.
	WithClusterFlags func(command string) string
	// OnService, if set, words a suggested command for an instance that only its workspace may change.
	OnService func(command string, args ...string) string
	// Supplied, if set, keeps the credentials that were read for an earlier pass of the same run.
	Supplied *credentials.Memo
}

// A Pass is one task's access to the cluster, and the [engine.Target] of its
// steps. It is safe for concurrent use.
type Pass struct {
	Options
	Task  bundle.Task
	State *State
	// Client is for requests that no other field covers. A run's is fenced by its lock.
	Client  *kube.Client
	Live    *live.Reader
	Journal *journal.Journal
	Writer  apply.Writer

	Resolver    *apply.Resolver
	Applier     *Applier
	Deleter     *Deleter
	Guard       guard.Guard
	Volumes     *volumes.Protector
	Credentials credentials.Store
	Rollouts    rollout.Tracker
	// SSH, if set, has the connections for steps on hosts.
	SSH *ssh.Pool
	// Warn tells the user of something that does not stop the run.
	Warn func(ctx context.Context, format string, args ...any)

	mode     mode
	outdated atomic.Bool // see [ChangeSet.Outdated]
}

// A mode is what a preview and a run do differently, besides writing.
type mode interface {
	// apply deals with an object that is not there yet, or is on its way out.
	apply(ctx context.Context, step *bundle.Step, object *apply.Object, live *kube.Object) (engine.Change, error)
	// applyAll orders the work on the objects of one step.
	applyAll(ctx context.Context, step *bundle.Step, work Work) ([]engine.Change, error)
	fanOut(n int, work func(i int) error) error
	// pending returns the earlier steps that have yet to take effect.
	pending(step *bundle.Step) []*bundle.Step
	// excuse says why a refusal proves nothing, or is empty if it stands.
	excuse(step *bundle.Step, object *apply.Object, refusal error) string
}

// newPass wires the parts of a pass to its writer and its journal.
func newPass(s *State, task bundle.Task, options Options, client *kube.Client, j *journal.Journal, writer apply.Writer) *Pass {
	p := &Pass{Options: options, Task: task, State: s, Client: client, Live: s.Live, Journal: j, Writer: writer, Warn: notify}
	warn := func(ctx context.Context, format string, args ...any) { p.Warn(ctx, format, args...) }
	index := volumes.NewIndex(task, s.Live, j, volumes.Advice{Instance: s.Name, WithClusterFlags: options.WithClusterFlags, OnService: options.OnService})

	p.Resolver = &apply.Resolver{Client: client, Task: task}
	p.Guard = guard.Guard{View: view{s.Live, index, s}, Task: task, Inventory: j.Inventory, Advice: index.Advice, Adopt: options.Adopt}
	p.Volumes = &volumes.Protector{Index: index, Writer: writer, Warn: warn}
	p.Credentials = credentials.Store{Task: task, Inventory: j.Inventory, Volumes: index, Writer: writer, Mask: s.Mask}
	p.Rollouts = rollout.Tracker{Task: task, Live: s.Live, Journal: j}
	p.Deleter = &Deleter{pass: p}
	p.Applier = &Applier{
		pass:     p,
		server:   apply.Applier{Writer: writer, Inventory: j.Inventory, History: s.History, ForceConflicts: options.ForceConflicts, Warn: warn},
		replicas: apply.Replicas{Live: s.Live, Journal: j, ForceConflicts: options.ForceConflicts, Warn: warn},
	}

	j.Edit(func(record *state.Record) {
		for _, step := range task.Steps {
			if step.Secret != "" {
				record.Secrets = text.Union(record.Secrets, []string{step.Secret})
			}
		}
	})
	return p
}

func notify(ctx context.Context, format string, args ...any) {
	kube.Notify(ctx, engine.EventWarning, fmt.Sprintf(format, args...))
}

func (p *Pass) String() string { return p.Task.String() }

// Hosts returns the connections for steps on hosts, or nil.
func (p *Pass) Hosts() *ssh.Pool { return p.SSH }

// Cluster returns the client for steps on Nodes, which belong to no instance.
func (p *Pass) Cluster(context.Context) (*kube.Client, error) { return p.Client, nil }

// Pending returns the steps before this one whose effects the cluster does not
// show yet: all of them in a preview, and none in a run.
func (p *Pass) Pending(step *bundle.Step) []*bundle.Step { return p.mode.pending(step) }

// LostNamespace reports whether the task is a delete whose namespace has gone before it.
func (p *Pass) LostNamespace() bool { return p.Task.Uninstalls() && p.State.NamespaceGone() }

// resolve looks up the kinds of all steps' objects.
func (p *Pass) resolve(ctx context.Context) error {
	seen := map[*engine.File]bool{nil: true}
	steps := slices.DeleteFunc(slices.Clone(p.Task.Steps), func(step *bundle.Step) bool {
		repeated := seen[step.Objects]
		seen[step.Objects] = true
		return repeated
	})
	return fanout.First(fanout.UntilError(len(steps), live.Concurrency, func(i int) error {
		objects, err := p.Resolver.Objects(ctx, steps[i])
		if err != nil {
			return &engine.StepError{Step: steps[i].Step, Err: err}
		}
		for _, object := range objects {
			p.Live.Expect(object.ID, object.Manifest)
		}
		return nil
	}))
}

// A view is the cluster as the guards see it.
type view struct {
	*live.Reader
	*volumes.Index
	state *State
}

// IsUninstalled also requires that the instance's record is not all that knows of a leftover elsewhere.
func (v view) IsUninstalled(ctx context.Context, instance bundle.Instance) bool {
	other, err := ReadState(ctx, v.state.Client, &secret.Mask{}, instance)
	return err == nil && !other.Record.IsPresent() && other.Holder == "" &&
		!slices.ContainsFunc(other.Record.Leftovers, func(id kube.ID) bool { return id.Namespace != instance.Namespace })
}
