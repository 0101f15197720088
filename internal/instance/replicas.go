package instance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

const (
	// ScaleManager is the field manager of the 'scale action.
	ScaleManager = kube.Manager + "-scale"
	// ScaledFrom is the annotation in which it leaves the count that it replaced.
	ScaledFrom = "planrun/scaled-from"
	// handOverManager holds a replica count that the template has let go of.
	handOverManager = kube.Manager + "-handover"
	// controllerManager writes for the autoscaler, among others.
	controllerManager = "kube-controller-manager"
	// unknownScaler stands for whoever scaled to zero: the server records no manager for that.
	unknownScaler = "another tool"
)

// replicasOf reads a count. In a custom resource the field may be anything.
func replicasOf(object *kube.Object) (count int64, has bool) {
	count, has = kube.Field[any](object, "spec", "replicas").(int64)
	return count, has
}

// replicaOwners returns the managers of spec.replicas, each with the
// subresource through which it wrote.
func replicaOwners(live *kube.Object) map[string]string {
	owners := map[string]string{}
	for _, item := range kube.Field[[]any](live, "metadata", "managedFields") {
		fields, _ := item.(map[string]any)
		if entry := (&kube.Object{Object: fields}); kube.Field[any](entry, "fieldsV1", "f:spec", "f:replicas") != nil {
			owners[kube.Field[string](entry, "manager")] = kube.Field[string](entry, "subresource")
		}
	}
	if count, has := replicasOf(live); has && count == 0 && len(owners) == 0 {
		owners[unknownScaler] = "scale"
	}
	return owners
}

// scalerOf names the manager whose count prevails over the template's, if any
// does. --force-conflicts takes the count back, but not from an autoscaler at work.
func (s *Session) scalerOf(ctx context.Context, step *engine.Step, live *kube.Object) string {
	for manager, subresource := range replicaOwners(live) {
		if manager == ScaleManager && s.scalesLater(step, kube.IDOf(live)) || subresource == "scale" && (!s.ForceConflicts || manager == controllerManager && s.isAutoscaled(ctx, live)) {
			return manager
		}
	}
	return ""
}

// isAutoscaled reports whether an autoscaler is known to target the object.
func (s *Session) isAutoscaled(ctx context.Context, live *kube.Object) bool {
	autoscalers, _ := s.list(ctx, listKey{resource: kube.Autoscalers, namespace: live.GetNamespace()}) // unseen, one yields to the flag
	return slices.ContainsFunc(autoscalers, func(autoscaler *kube.Object) bool {
		target := kube.Field[map[string]any](autoscaler, "spec", "scaleTargetRef")
		return target["kind"] == live.GetKind() && target["name"] == live.GetName()
	})
}

// yieldReplicas leaves the replica count out of the manifest if something has scaled the object.
func (s *Session) yieldReplicas(ctx context.Context, step *engine.Step, object *Object, live *kube.Object) (manifest *kube.Object, note string) {
	if carried, is := s.carried(object.ID, live); is {
		return edited(object.Manifest, "spec", "replicas", carried.Replicas), ""
	}
	wanted, sets := replicasOf(object.Manifest)
	running, has := replicasOf(live)
	if !sets && has && running == 0 {
		return s.restarting(step, object, live), ""
	}
	if !sets || !has || wanted == running {
		return object.Manifest, ""
	}
	scaler := s.scalerOf(ctx, step, live)
	if scaler == "" {
		return object.Manifest, ""
	}
	note = fmt.Sprintf("keeping the %d replicas that %q scaled it to, not the template's %d", running, scaler, wanted)
	if scaler != ScaleManager {
		s.Warn(ctx, "%s: %s; unless an autoscaler targets it, --force-conflicts resets that", object.ID, note)
	}
	return edited(object.Manifest, "spec", "replicas", nil), note
}

// restarting gives a manifest without a count the one that a 'scale step took
// to zero. Nothing else would bring the pods back: an autoscaler leaves zero alone.
func (s *Session) restarting(step *engine.Step, object *Object, live *kube.Object) *kube.Object {
	_, stopped := replicaOwners(live)[ScaleManager]
	before, err := strconv.ParseInt(kube.Annotation(live, ScaledFrom), 10, 64)
	if !stopped || err != nil || s.scalesLater(step, object.ID) {
		return object.Manifest
	}
	return edited(object.Manifest, "spec", "replicas", before)
}

// scalesLater reports whether the plan has its own count for the object. The
// plan of a status check stands for any, unless a deployment stopped halfway.
func (s *Session) scalesLater(step *engine.Step, id kube.ID) bool {
	if s.Plan.Operation == StatusOperation {
		last := s.Record.LastDeploy()
		return last == nil || last.Status == engine.Done
	}
	return slices.ContainsFunc(s.outline.uses[id], func(other *engine.Step) bool {
		return other.Action == "scale" && s.outline.position[other] > s.outline.position[step]
	})
}

// handOverReplicas keeps the count when the template stops setting it. A field
// that its only manager drops is reset, which would scale the workload to one.
func (s *Session) handOverReplicas(ctx context.Context, ref kube.Ref, manifest, live *kube.Object) (_, _ *kube.Object, err error) {
	running, has := replicasOf(live)
	owners := replicaOwners(live)
	if _, ours := owners[kube.Manager]; !has || !ours || len(owners) > 1 || kube.Field[any](manifest, "spec", "replicas") != nil {
		return manifest, live, nil
	}
	if !s.real {
		return edited(manifest, "spec", "replicas", running), live, nil
	}
	count := edited(ref.New(), "spec", "replicas", running)
	count.SetResourceVersion(live.GetResourceVersion())
	live, err = s.Client.Apply(ctx, ref, count, kube.Write{Manager: handOverManager})
	return manifest, live, err
}

// carryReplicas stores the count of a workload that is about to be replaced, if
// its manifest does not decide that. It must outlast a crash: the live object will not.
func (s *Session) carryReplicas(ctx context.Context, step *engine.Step, object *Object, live *kube.Object) error {
	running, has := replicasOf(live)
	if !has || !s.real {
		return nil
	}
	manifest, _ := s.yieldReplicas(ctx, step, object, live)
	manifest, err := s.sparingClaims(ctx, manifest, live)
	declared, _ := replicasOf(object.Manifest)
	wanted, sets := replicasOf(manifest)
	if err != nil || sets && wanted == declared {
		return err
	}
	if err := s.intend(ctx); err != nil {
		return err
	}
	count := state.ReplicaCount{UID: string(live.GetUID()), Replicas: cmp.Or(wanted, running), Scaler: s.scalerOf(ctx, step, live)}
	s.mu.Lock()
	if s.Record.ReplicaCounts == nil {
		s.Record.ReplicaCounts = map[string]state.ReplicaCount{}
	}
	s.Record.ReplicaCounts[object.String()] = count
	s.mu.Unlock()
	return s.save(ctx)
}

// carried returns the count that awaits the successor of a replaced workload.
func (s *Session) carried(id kube.ID, live *kube.Object) (state.ReplicaCount, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	count, stored := s.Record.ReplicaCounts[id.String()]
	return count, stored && count.UID != kube.Field[string](live, "metadata", "uid")
}

// restoreScaler gives a carried count back to the manager that had set it.
func (s *Session) restoreScaler(ctx context.Context, ref kube.Ref, successor *kube.Object) (*kube.Object, error) {
	count, is := s.carried(ref.ID, successor)
	if _, restored := replicaOwners(successor)[count.Scaler]; !is || !s.real || count.Scaler == "" || count.Scaler == ScaleManager || restored {
		return successor, nil
	}
	return s.saveManagers(ctx, ref, withManager(successor, count.Scaler, "scale", `{"f:replicas":{}}`))
}
