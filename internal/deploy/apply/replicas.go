package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

const (
	// ScaleManager is the field manager of the 'scale action.
	ScaleManager = kube.Manager + "-scale"
	// ScaledFrom is the annotation in which it leaves the count that it replaced.
	ScaledFrom = "planrun/scaled-from"
	// handOverManager holds a replica count that the template no longer sets.
	handOverManager = kube.Manager + "-handover"
	// unknownScaler stands for whoever scaled to zero: the server records no manager for that.
	unknownScaler = "another tool"
)

// ReplicasOf reads a count. In a custom resource the field may be anything.
func ReplicasOf(object *kube.Object) (count int64, has bool) {
	count, has = kube.Field[any](object, "spec", "replicas").(int64)
	return count, has
}

// replicaManagers returns the managers of spec.replicas, each with the subresource that it used.
func replicaManagers(live *kube.Object) map[string]string {
	count, has := ReplicasOf(live)
	if !has {
		return nil
	}
	managers := map[string]string{}
	for _, m := range managersOf(live, anyManager) {
		if m.fields.Has(replicasPath) {
			managers[m.Manager] = m.Subresource
		}
	}
	if count == 0 && len(managers) == 0 {
		managers[unknownScaler] = "scale"
	}
	return managers
}

// dropsReplicas reports whether the template stops setting a count that only
// planrun manages. The server would then reset it, and scale the workload to one.
func (r Request) dropsReplicas() bool {
	if valueAt(r.Manifest, replicasPath) != nil {
		return false
	}
	managers := replicaManagers(r.Live)
	_, ours := managers[kube.Manager]
	return ours && len(managers) == 1
}

// keepingReplicas returns a manifest that has the effect of handing the count over.
func (r Request) keepingReplicas() *kube.Object {
	if !r.dropsReplicas() {
		return r.Manifest
	}
	return kube.With(r.Manifest, valueAt(r.Live, replicasPath), "spec", "replicas")
}

// Replicas decides whose replica count prevails: the template's, or that of
// whatever has scaled the workload.
type Replicas struct {
	Live    *live.Reader
	Journal *journal.Journal
	// ForceConflicts takes the count back, but not from an autoscaler at work.
	ForceConflicts bool
	Warn           func(ctx context.Context, format string, args ...any)
}

// Fit sets the count in a request. scaledLater says that the plan has its own count for the object.
func (c Replicas) Fit(ctx context.Context, r *Request, scaledLater bool) {
	carried := journal.Read(c.Journal, func(record *state.Record) state.ReplicaCount { return record.ReplicaCounts[r.String()] })
	wanted, sets := ReplicasOf(r.Manifest)
	running, has := ReplicasOf(r.Live)
	switch {
	case carried.UID != "" && carried.UID != kube.Field[string](r.Live, "metadata", "uid"):
		r.Manifest = kube.With(r.Manifest, carried.Replicas, "spec", "replicas")
		if carried.Scaler != ScaleManager {
			r.Scaler = carried.Scaler
		}
	case !sets && has && running == 0:
		// Nothing else would undo a 'scale step to zero: an autoscaler leaves zero alone.
		_, stopped := replicaManagers(r.Live)[ScaleManager]
		if before, err := strconv.ParseInt(kube.Annotation(r.Live, ScaledFrom), 10, 64); stopped && err == nil && !scaledLater {
			r.Manifest = kube.With(r.Manifest, before, "spec", "replicas")
		}
	case sets && has && wanted != running:
		scaler := c.scalerOf(ctx, r.Live, scaledLater)
		if scaler == "" {
			return
		}
		r.Manifest = kube.With(r.Manifest, nil, "spec", "replicas")
		r.Note = fmt.Sprintf("keeping the %d replicas that %q scaled it to, not the template's %d", running, scaler, wanted)
		if scaler != ScaleManager {
			c.Warn(ctx, "%s: %s; unless an autoscaler targets it, --force-conflicts resets that", r.ID, r.Note)
		}
	}
}

// scalerOf names the manager whose count prevails over the template's, if any does.
func (c Replicas) scalerOf(ctx context.Context, live *kube.Object, scaledLater bool) string {
	for manager, subresource := range replicaManagers(live) {
		if manager == ScaleManager && scaledLater || subresource == "scale" && (!c.ForceConflicts || manager == controllerManager && c.isAutoscaled(ctx, live)) {
			return manager
		}
	}
	return ""
}

func (c Replicas) isAutoscaled(ctx context.Context, live *kube.Object) bool {
	// If autoscalers cannot be listed, assume none, so --force-conflicts applies.
	autoscalers, _ := c.Live.List(ctx, kube.Autoscalers, live.GetNamespace(), "")
	return slices.ContainsFunc(autoscalers, func(autoscaler *kube.Object) bool {
		target := kube.Field[map[string]any](autoscaler, "spec", "scaleTargetRef")
		return target["kind"] == live.GetKind() && target["name"] == live.GetName()
	})
}

// Carry stores the count of a workload that is about to be replaced, unless the
// template decides it. The count must outlast a crash, and the live object will not.
func (c Replicas) Carry(ctx context.Context, template *kube.Object, fitted Request, scaledLater bool) error {
	running, has := ReplicasOf(fitted.Live)
	declared, _ := ReplicasOf(template)
	wanted, sets := ReplicasOf(fitted.Manifest)
	if !has || sets && wanted == declared {
		return nil
	}
	if err := c.Journal.Intend(ctx); err != nil {
		return err
	}
	count := state.ReplicaCount{UID: string(fitted.Live.GetUID()), Replicas: cmp.Or(wanted, running), Scaler: c.scalerOf(ctx, fitted.Live, scaledLater)}
	c.Journal.Edit(func(record *state.Record) { record.ReplicaCounts[fitted.String()] = count })
	return c.Journal.Save(ctx)
}
