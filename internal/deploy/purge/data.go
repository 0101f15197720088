package purge

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/kube"
)

// deleteData deletes claims, and the volumes that only planrun's protection would have outlive them.
func deleteData(marked []*kube.Object) action {
	return func(ctx context.Context, p *pass.Pass, objects []*apply.Object) (changes []engine.Change, err error) {
		// A refusal comes before the wait, and before any volume loses its policy.
		_, err = p.Each(ctx, objects, func(ctx context.Context, _ *apply.Object, live *kube.Object) (engine.Change, error) {
			if live == nil {
				return engine.Change{}, nil
			}
			return engine.Change{}, p.Guard.Check(ctx, live, guard.ByStep)
		})
		if err != nil {
			return nil, err
		}
		if err := p.Writer.Afterwards(func() error { return awaitUnused(ctx, p, objects) }); err != nil {
			return nil, err
		}
		var reclaimed []kube.Ref
		for _, volume := range marked {
			ref := kube.Volumes.Ref("", volume.GetName())
			change, err := reclaim(ctx, p, ref)
			if err != nil {
				return changes, err
			}
			if change.Verb == engine.Deleted {
				reclaimed = append(reclaimed, ref)
			}
			changes = append(changes, change)
		}
		deleted, err := deleteAll(ctx, p, objects)
		if err == nil {
			err = p.Writer.Afterwards(func() error { return awaitReclaimed(ctx, p, reclaimed) })
		}
		return append(deleted, changes...), err
	}
}

// reclaim leaves the deleting to the volume's provisioner, as only that removes the disk too.
func reclaim(ctx context.Context, p *pass.Pass, ref kube.Ref) (engine.Change, error) {
	volume, err := p.Live.Refresh(ctx, ref)
	if volume == nil || !volumes.IsRetained(volume) && !volumes.IsProtected(volume) {
		return engine.Change{Object: ref.String(), Verb: engine.Absent}, err
	}
	if err := p.Guard.Check(ctx, volume, guard.ByStep); err != nil {
		return engine.Change{}, err
	}
	if !volumes.WasSetToRetain(volume) {
		return engine.Change{Object: ref.String(), Verb: engine.Kept, Note: "its policy is Retain, and planrun did not set that"}, nil
	}
	change := engine.Change{Object: ref.String(), Verb: engine.Deleted, UID: string(volume.GetUID()), ResourceVersion: volume.GetResourceVersion()}
	return change, p.Volumes.Reclaim(ctx, volume)
}

func awaitReclaimed(ctx context.Context, p *pass.Pass, reclaimed []kube.Ref) error {
	defer p.Live.Invalidate()
	return live.IgnoreForbidden(p.Client.WaitUntil(ctx, reclaimed, func(ref kube.Ref, volume *kube.Object) (bool, string) {
		if kube.Field[string](volume, "status", "phase") == string(corev1.VolumeFailed) {
			p.Warn(ctx, "%s could not be deleted: %s", ref.ID, kube.Field[string](volume, "status", "message"))
			return true, ""
		}
		return volume == nil, fmt.Sprintf("the provisioner of %s to delete it", ref.ID)
	}))
}

// awaitUnused waits for the pods that mount the claims. The instance's own are on their way out.
// Another's would keep the claim only until it stopped, and then lose its data.
func awaitUnused(ctx context.Context, p *pass.Pass, claims []*apply.Object) error {
	var users []kube.Ref
	uses := map[kube.Ref]kube.ID{}
	for _, claim := range apply.Only(claims, func(id kube.ID) bool { return id.Is(kube.Claims) }) {
		pods, err := p.Live.List(ctx, kube.Pods, claim.Namespace, "")
		if err != nil {
			return fmt.Errorf("checking that no pod uses %s: %w", claim.ID, err)
		}
		for _, pod := range pods {
			if slices.ContainsFunc(kube.PodSpec(pod).Volumes, func(volume corev1.Volume) bool {
				return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim.Name
			}) {
				ref := kube.Pods.Ref(claim.Namespace, pod.GetName())
				users, uses[ref] = append(users, ref), claim.ID
			}
		}
	}
	if len(users) == 0 {
		return nil
	}
	err := p.Client.WaitUntil(ctx, users, func(ref kube.Ref, pod *kube.Object) (bool, string) {
		return pod == nil, fmt.Sprintf("%s to go, as it uses %s", ref.ID, uses[ref])
	})
	if p.Live.Invalidate(); err != nil {
		return err
	}
	return awaitUnused(ctx, p, claims) // a controller may have replaced them
}
