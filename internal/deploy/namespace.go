package deploy

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/kube"
)

// awaitOldNamespace waits for a namespace that is being deleted, as nothing can be created in it.
func (r *run) awaitOldNamespace(ctx context.Context) error {
	if !r.state.NamespaceTerminating || r.result.Operation == bundle.Delete {
		return nil
	}
	err := r.bounded(ctx, func(ctx context.Context) error {
		return r.Client.WaitUntil(ctx, []kube.Ref{r.instance.NamespaceRef()}, func(_ kube.Ref, live *kube.Object) (bool, string) {
			if live == nil || live.GetDeletionTimestamp() == nil {
				return true, ""
			}
			return false, kube.AwaitedDeletion(live)
		})
	})
	if err != nil {
		return err
	}
	return r.readState(ctx)
}

// createNamespace makes the place for the lock and the record. It uses the plan's
// own manifest, so that the namespace is as that step would have made it.
func (r *run) createNamespace(ctx context.Context) error {
	if !r.state.NamespaceMissing || r.task.Uninstalls() || len(r.task.Plan.Steps) == 0 && r.task.Plan.Operation != bundle.Init {
		return nil
	}
	ref := r.instance.NamespaceRef()
	manifest, step := ref.New(), r.task.Creator(ref.ID)
	if step != nil {
		manifest = step.Manifests[slices.IndexFunc(step.Manifests, func(m bundle.Manifest) bool { return m.ClusterWide() == ref.ID })].Object
	}
	var namespace *kube.Object
	err := r.bounded(ctx, func(ctx context.Context) (err error) {
		namespace, err = r.Client.Apply(ctx, ref, apply.IfAbsent(kube.With(r.instance.Mark(manifest), nil, "metadata", "namespace")), kube.Write{})
		return err
	})
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) { // another run was first
		r.state.NamespaceMissing, r.stale = false, true
		return nil
	}
	if err != nil {
		return err
	}
	if step == nil {
		r.say(engine.EventNote, "created the namespace %s, which no step does", r.instance.Namespace)
	}
	// Much that could not be checked now can.
	r.state, r.createdNamespace = r.state.WithNewNamespace(namespace), true
	return r.preflight(ctx)
}
