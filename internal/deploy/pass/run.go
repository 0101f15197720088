package pass

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/kube"
)

// The server judges custom resources by their old CRD for a moment, which cannot be watched.
const crdLag, crdRetry = 5 * time.Second, 100 * time.Millisecond

// A Run is a pass that writes to the cluster, and stores its journal there.
type Run struct {
	*Pass
	repeated bool
}

// NewRun starts a run. Each write first has to pass the fence, unless the lock
// has gone with the namespace. changes is nil if there was no preview.
func NewRun(ctx context.Context, s *State, task bundle.Task, options Options, changes *ChangeSet, fence kube.Fence) (*Run, error) {
	j := journal.Open(s.Store, s.Record, task, !options.NoResume)
	client, err := s.Client.Fenced(func(ctx context.Context) error {
		if j.Detached() {
			return nil
		}
		return fence(ctx)
	})
	if err != nil {
		return nil, err
	}
	s.Store.Client = client
	if s.NamespaceGone() {
		j.Detach()
	}
	r := &Run{Pass: newPass(s, task, options, client, j, apply.Server{Client: client, Live: s.Live, Journal: j})}
	r.mode, r.repeated, j.BeforeFirstWrite = r, isRepeatedInit(r.Pass), r.Rollouts.Begin
	if changes != nil {
		r.repeated = changes.repeated
		j.Expect(changes.intent)
		s.Live.Renew()
	}
	return r, r.resolve(ctx)
}

// Steps runs the steps in order.
func (r *Run) Steps(ctx context.Context, runner engine.Runner) error {
	runner.Actions, runner.Target = wrap(runner.Actions, r.Pass, r), r.Pass
	return runner.Run(ctx, r.Task.Plan)
}

func (r *Run) apply(ctx context.Context, step *bundle.Step, object *apply.Object, live *kube.Object) (engine.Change, error) {
	if live != nil && live.GetDeletionTimestamp() != nil {
		if err := r.Deleter.awaitGone(ctx, map[kube.Ref]*kube.Object{object.Ref: live}); err != nil {
			return engine.Change{}, err
		}
		live = nil
	}
	for {
		change, err := r.Applier.write(ctx, step, object, live)
		redefined, ok := r.Applier.redefined.Load(object.GroupKind())
		if err == nil || !ok || time.Since(redefined.(time.Time)) > crdLag || clock.Sleep(ctx, crdRetry) != nil {
			return change, err
		}
	}
}

// applyAll applies in waves, each concurrently. Admission may need an order that
// only the author knows, so after a refusal the rest go one by one, as with kubectl.
func (r *Run) applyAll(ctx context.Context, step *bundle.Step, work Work) (changes []engine.Change, err error) {
	done := map[string]bool{}
	// It looks the objects up again each time, as a CRD may have brought a kind.
	inBatches := func(split func([]*apply.Object) [][]*apply.Object) error {
		for {
			objects, err := r.Resolver.Objects(ctx, step)
			rest := apply.Only(objects, func(id kube.ID) bool { return !done[id.String()] })
			if err != nil || len(rest) == 0 {
				changes = inOrderOf(objects, changes)
				return err
			}
			batch := split(rest)[0]
			applied, err := r.Each(ctx, batch, work)
			changes = append(changes, applied...)
			for _, change := range applied {
				done[change.Object] = true
			}
			if err = cmp.Or(err, r.awaitCRDs(ctx, batch, applied)); err != nil {
				return err
			}
			for _, object := range batch {
				done[object.String()] = true
			}
		}
	}
	err = inBatches(apply.Waves)
	if len(step.Manifests) > 1 && (kube.IsMissingReference(err) || kube.IsDeniedByAdmission(err) || kube.IsAllocated(err)) {
		err = inBatches(func(rest []*apply.Object) [][]*apply.Object { return [][]*apply.Object{rest[:1]} })
	}
	return changes, err
}

// awaitCRDs waits until the cluster serves the kinds that the applied objects define.
func (r *Run) awaitCRDs(ctx context.Context, objects []*apply.Object, applied []engine.Change) error {
	crds := apply.Only(objects, func(id kube.ID) bool {
		if !id.Is(kube.CRDs) {
			return false
		}
		i := slices.IndexFunc(applied, func(change engine.Change) bool { return change.Object == id.String() })
		live, _ := r.Live.LastSeen(id)
		return i >= 0 && (applied[i].Verb.Differs() || !health.StatusOf(kube.CRDs.Ref("", id.Name), live, "").Ready)
	})
	err := r.Await(ctx, health.Waiter{}, apply.Refs(crds)...)
	for i := 0; i < len(crds) && err == nil; i++ {
		err = r.Client.WaitForDiscovery(ctx, crds[i].Manifest)
	}
	return err
}

func (*Run) fanOut(n int, work func(int) error) error {
	return fanout.UntilError(n, live.Concurrency, work)
}

func (*Run) pending(*bundle.Step) []*bundle.Step { return nil }

func (*Run) excuse(*bundle.Step, *apply.Object, error) string { return "" }
