package instance

import (
	"context"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// keepsInStep reports whether a step holds its objects to their manifests.
func keepsInStep(step *engine.Step) bool {
	return Creates(step) && !step.SkipIfExists
}

// saveSnapshot stores the manifests in force: this run's, and those that an
// earlier run applied and that are still declared.
func (s *Session) saveSnapshot(ctx context.Context) (*state.SnapshotRef, error) {
	snapshot := &state.Snapshot{UserValues: s.Given, Secrets: s.secretValues()}
	taken := map[kube.ID]bool{}
	take := func(name string, manifests []*kube.Object) {
		file := state.SnapshotFile{Name: name}
		for _, manifest := range manifests {
			if id := kube.IDOf(manifest); !taken[id] && !id.Is(kube.Jobs) && s.outline.declared[id] && s.entry(id).UID != "" {
				taken[id], file.Objects = true, append(file.Objects, manifest.Object)
			}
		}
		if len(file.Objects) > 0 {
			snapshot.Files = append(snapshot.Files, file)
		}
	}

	// What init makes under skip_if_exists, and update applies, has to go back too.
	held := map[kube.ID]bool{}
	for id := range declaredBy(s.plans(), keepsInStep) {
		held[id] = true
	}
	// Backwards, so that an object's last manifest is the one that is taken.
	for _, step := range slices.Backward(s.outline.steps) {
		if !Creates(step) {
			continue
		}
		var manifests []*kube.Object
		for _, object := range s.outline.objectsOf(step) {
			if keepsInStep(step) || held[object.In(s.Namespace)] && s.isAsMade(ctx, object) {
				manifests = append(manifests, object.Manifest)
			}
		}
		take(step.File.Name, manifests)
	}
	s.mu.Lock()
	current := s.Record.Current()
	var last *state.SnapshotRef
	if current != nil {
		last = current.Snapshot
	}
	s.mu.Unlock()
	if last != nil && s.leavesOut(taken) {
		// An update must not depend on reading an old snapshot.
		earlier, err := s.LoadSnapshot(ctx, last)
		if err != nil {
			s.Warn(ctx, "this revision holds only the objects that this run applied: %v", err)
			earlier = &state.Snapshot{}
		}
		snapshot.Secrets = union(snapshot.Secrets, earlier.Secrets)
		for _, file := range slices.Backward(earlier.Files) {
			take(file.Name, slices.DeleteFunc(file.Manifests(), func(manifest *kube.Object) bool { return s.staysAhead(ctx, manifest) }))
		}
	}
	slices.Reverse(snapshot.Files)

	others := slices.Clone(s.Also)
	for id := range declaredBy(s.plans(), Creates) {
		others = append(others, id)
	}
	snapshot.OtherObjects = sorted(slices.DeleteFunc(others, func(id kube.ID) bool { return taken[id] || taken[id.ClusterWide()] }))
	s.noteConsents(snapshot)
	return s.SaveSnapshot(ctx, snapshot, last)
}

// noteConsents keeps what the author allows, in any operation, for a rollback to go by.
func (s *Session) noteConsents(snapshot *state.Snapshot) {
	for _, plan := range s.plans() {
		for step := range plan.Active() {
			snapshot.ReplaceStalePods = snapshot.ReplaceStalePods || step.Params["replace_stale_pods"] == true
		}
	}
	if snapshot.Replaceable = s.Replaceable; s.Restores != 0 {
		return // a rollback's steps are not the author's
	}
	for id := range declaredBy(s.plans(), func(step *engine.Step) bool { return step.Action == "recreate" }) {
		if (kube.Resource{Group: id.Group}).IsCustom() {
			snapshot.Replaceable = append(snapshot.Replaceable, id)
		}
	}
	snapshot.Replaceable = sorted(snapshot.Replaceable)
}

func sorted(ids []kube.ID) []kube.ID {
	return slices.Compact(slices.SortedFunc(slices.Values(ids), kube.ID.Compare))
}

// isAsMade reports whether an object was last written from this manifest.
// One with no digest was made by a run that did not finish.
func (s *Session) isAsMade(ctx context.Context, object *Object) bool {
	live, _ := s.LiveOne(ctx, object.Ref) // what cannot be read is left out
	made := s.entry(object.ID).Digest
	return live != nil && (made == "" || made == digest(object.Manifest, live))
}

// staysAhead reports whether a rollback leaves a claim or a CRD as a failed run made it.
func (s *Session) staysAhead(ctx context.Context, manifest *kube.Object) bool {
	for _, resource := range []kube.Resource{kube.Claims, kube.CRDs} {
		if id := kube.IDOf(manifest); s.Restores != 0 && id.Is(resource) {
			return !s.isAsMade(ctx, &Object{Ref: resource.Ref(id.Namespace, id.Name), Manifest: manifest})
		}
	}
	return false
}

// leavesOut reports whether an installed object is held to a manifest that is not among those taken.
func (s *Session) leavesOut(taken map[kube.ID]bool) bool {
	if s.Restores != 0 {
		return true // a rollback leaves volumes as they are
	}
	for id := range declaredBy(s.plans(), keepsInStep) {
		for _, id := range []kube.ID{id, id.ClusterWide()} {
			if !taken[id] && !id.Is(kube.Jobs) && s.entry(id).UID != "" {
				return true
			}
		}
	}
	return false
}
