// Package revision stores the manifests that a successful run leaves in force,
// and makes tasks of them again for a rollback or a status.
package revision

import (
	"context"
	"maps"
	"slices"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/text"
)

// IsIntact reports whether the instance has a latest revision whose manifests can be read.
func IsIntact(ctx context.Context, s *pass.State) bool {
	current := s.Record.Current()
	return current != nil && s.Store.CheckSnapshot(ctx, *current.Snapshot) == nil
}

// Save stores the manifests in force: the run's, and those that an earlier run
// applied and that are still declared. It returns nil if the quota leaves no room.
func Save(ctx context.Context, p *pass.Pass) (saved *state.SnapshotRef, err error) {
	b := builder{Pass: p, snapshot: &state.Snapshot{UserValues: p.Task.UserValues}, taken: map[kube.ID]bool{}}
	b.takeApplied(ctx)
	secrets := secretsOf(p)
	if b.leavesOut() {
		secrets = text.Union(secrets, b.takeEarlier(ctx))
	}
	slices.Reverse(b.snapshot.Files)
	b.snapshot.Secrets = heldBy(p.State.Mask, secrets, slices.Collect(maps.Values(b.snapshot.ByID())))
	b.noteOthers()
	b.noteValues(ctx)
	if err := b.noteDelete(ctx); err != nil {
		return nil, err
	}

	intact := IsIntact(ctx, p.State)
	err = p.Journal.WithRoom(ctx, 0, func() (err error) {
		var current *state.SnapshotRef
		if kept := journal.Read(p.Journal, (*state.Record).Snapshots); intact && len(kept) > 0 { // making room may have taken it
			current = &kept[0]
		}
		saved, err = p.State.Store.SaveSnapshot(ctx, b.snapshot, current)
		return err
	})
	if kube.IsOverQuota(err) {
		p.Warn(ctx, "this revision cannot be rolled back to, nor checked for drift: the namespace's quota has no room for its Secret")
		return nil, p.Journal.PruneSnapshots(ctx) // some of its parts may have fitted
	}
	return saved, err
}

// A builder gathers a snapshot, last step first, so that an object's last manifest is the one that it takes.
type builder struct {
	*pass.Pass
	snapshot *state.Snapshot
	taken    map[kube.ID]bool
}

func (b builder) isInstalled(id kube.ID) bool {
	return !id.Is(kube.Jobs) && b.Journal.Inventory.Get(id).UID != ""
}

func (b builder) take(name string, manifests []*kube.Object) {
	file := state.SnapshotFile{Name: name}
	for _, manifest := range manifests {
		if id := kube.IDOf(manifest); !b.taken[id] && b.Task.MayDeclare(id) && b.isInstalled(id) {
			b.taken[id], file.Objects = true, append(file.Objects, manifest.Object)
		}
	}
	if len(file.Objects) > 0 {
		b.snapshot.Files = append(b.snapshot.Files, file)
	}
}

func (b builder) takeApplied(ctx context.Context) {
	// What init makes under skip_if_exists, and update applies, has to go back too.
	enforced := map[kube.ID]bool{}
	for manifest := range b.Task.Manifests(bundle.Enforces) {
		enforced[manifest.ID] = true
	}
	for _, step := range slices.Backward(b.Task.Steps) {
		if !step.Creates || step.Objects == nil {
			continue
		}
		var manifests []*kube.Object
		for _, object := range b.Resolver.Resolved(step) {
			if bundle.Enforces(step) || enforced[object.In(b.Task.Namespace)] && b.isAsApplied(ctx, object.Ref, object.Manifest) {
				manifests = append(manifests, object.Manifest)
			}
		}
		b.take(step.Objects.Name, manifests)
	}
}

// leavesOut reports whether an installed object may be held to a manifest that the run did not apply.
func (b builder) leavesOut() bool {
	for manifest := range b.Task.Manifests(bundle.Enforces) {
		if slices.ContainsFunc([]kube.ID{manifest.ID, manifest.ClusterWide()}, func(id kube.ID) bool { return !b.taken[id] && b.isInstalled(id) }) {
			return true
		}
	}
	return b.Task.Restores != 0 || !b.Task.Complete()
}

// takeEarlier takes what the previous revision still has in force, and returns that revision's secrets.
func (b builder) takeEarlier(ctx context.Context) []string {
	earlier, err := b.State.History.Current(ctx)
	if err != nil {
		// An update must not depend on reading an old snapshot.
		b.Warn(ctx, "this revision holds only the objects that this run applied: %v", err)
		return nil
	}
	for _, file := range slices.Backward(earlier.Files) {
		b.take(file.Name, slices.DeleteFunc(file.Manifests(), func(manifest *kube.Object) bool { return b.staysAhead(ctx, manifest) }))
	}
	return earlier.Secrets
}

// isAsApplied reports whether an object was last written from this manifest.
// One with no digest was made by a run that did not finish.
func (b builder) isAsApplied(ctx context.Context, ref kube.Ref, manifest *kube.Object) bool {
	live, _ := b.Live.Get(ctx, ref) // what cannot be read is left out
	digest := b.Journal.Inventory.Get(ref.ID).Digest
	return live != nil && (digest == "" || digest == apply.Digest(manifest, live))
}

// staysAhead reports whether a rollback leaves a claim or a CRD as a failed run made it.
func (b builder) staysAhead(ctx context.Context, manifest *kube.Object) bool {
	for _, resource := range []kube.Resource{kube.Claims, kube.CRDs} {
		if id := kube.IDOf(manifest); b.Task.Restores != 0 && id.Is(resource) {
			return !b.isAsApplied(ctx, resource.Ref(id.Namespace, id.Name), manifest)
		}
	}
	return false
}

// noteOthers keeps what else the taskserv declares, and what its author allows, for a rollback to go by.
func (b builder) noteOthers() {
	others, replaceable := slices.Clone(b.Task.OtherObjects), slices.Clone(b.Task.Replaceable)
	for _, operation := range b.Task.Operations {
		for _, step := range operation.Steps {
			b.snapshot.ReplaceStalePods = b.snapshot.ReplaceStalePods || step.ReplacesStalePods
			for i := 0; i < len(step.Manifests) && step.Creates; i++ {
				id := step.Manifests[i].ID
				others = append(others, id)
				// A rollback's steps are not the author's.
				if step.Replaces && b.Task.Restores == 0 && (kube.Resource{Group: id.Group}).IsCustom() {
					replaceable = append(replaceable, id)
				}
			}
		}
	}
	b.snapshot.OtherObjects = sorted(slices.DeleteFunc(others, func(id kube.ID) bool { return b.taken[id] || b.taken[id.ClusterWide()] }))
	b.snapshot.Replaceable = sorted(replaceable)
}

func sorted(ids []kube.ID) []kube.ID {
	return slices.Compact(slices.SortedFunc(slices.Values(ids), kube.ID.Compare))
}
