package guard

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/kube"
)

// maxOwnerDepth ends the walk up a cycle of owners.
const maxOwnerDepth = 8

func (g Guard) isKeySecret(id kube.ID) bool {
	return id.Is(kube.Secrets) && id.Namespace == g.Task.Namespace && g.Task.IsKeySecret(id.Name)
}

func (g Guard) protectedStorage(_ context.Context, d deletion) error {
	if d.Is(kube.Claims, kube.Volumes) && volumes.IsProtected(d.live) {
		return d.refuse(Protected, "it is protected; %s", g.Advice.ToDelete(volumes.ClaimID(d.live)))
	}
	return nil
}

func (g Guard) dataGoesOnlyByStep(_ context.Context, d deletion) error {
	if d.cause != ByStep && (g.isKeySecret(d.ID) || d.Is(kube.Claims, kube.Volumes, kube.Namespaces, kube.CRDs)) {
		return d.refuse(HoldsData, "data would go with it, so %s never deletes it; only %s does", d.cause, ByStep)
	}
	return nil
}

// volumeOfProtectedClaim is needed because marking a volume takes a right that the user may have lacked.
func (g Guard) volumeOfProtectedClaim(ctx context.Context, d deletion) error {
	if !d.Is(kube.Volumes) {
		return nil
	}
	claim, err := g.View.BoundClaim(ctx, d.live)
	if volumes.IsProtected(claim) {
		return d.refuse(Protected, "it holds the protected %s; %s", kube.IDOf(claim), g.Advice.ToDelete(kube.IDOf(claim)))
	}
	return err
}

func (g Guard) keyInUse(ctx context.Context, d deletion) error {
	if !g.isKeySecret(d.ID) {
		return nil
	}
	return g.dataOutlivesKey(ctx, d, d.Name, g.willDelete)
}

// dataOutlivesKey looks for data that was written with a Secret, and does not go with it.
func (g Guard) dataOutlivesKey(ctx context.Context, d deletion, secret string, goes func(*kube.Object) bool) error {
	storage, err := g.View.Needing(ctx, secret)
	for _, object := range storage {
		if !goes(object) {
			return d.refuse(KeyInUse, "the data in %s was written with Secret/%s; %s", kube.IDOf(object), secret, g.Advice.ToDelete(volumes.ClaimID(object)))
		}
	}
	return err
}

// dependentClaims looks for a claim that the garbage collector would delete with the object.
func (g Guard) dependentClaims(ctx context.Context, d deletion) error {
	if d.cause == ByOrphaning || d.Is(kube.Namespaces, kube.CRDs, kube.Volumes) {
		return nil
	}
	return g.claimsOwnedBy(ctx, d, d.live)
}

func (g Guard) claimsOwnedBy(ctx context.Context, d deletion, owner *kube.Object) error {
	claims, err := g.View.Claims(ctx, owner.GetNamespace())
	if apierrors.IsForbidden(err) && owner.GetNamespace() == "" {
		claims, err = g.View.Claims(ctx, g.Task.Namespace)
	}
	takesClaims := retentionPolicy(owner, "whenDeleted") == "Delete"
	if apierrors.IsForbidden(err) && !takesClaims {
		return nil // a taskserv without volumes needs no right to see them
	}
	for _, claim := range claims {
		id := kube.IDOf(claim)
		if !volumes.IsProtected(claim) && (d.cause == ByStep || isEphemeral(claim)) {
			continue
		}
		owned, err := g.descendsFrom(ctx, claim, owner, maxOwnerDepth)
		// A StatefulSet's controller may have yet to mark the claims as its own.
		owned = owned || takesClaims && volumes.Makes(owner, id.Name)
		switch {
		case err != nil:
			return err
		case owned && volumes.IsProtected(claim):
			return d.refuse(Protected, "the protected %s would go with it; %s", id, g.Advice.ToDelete(id))
		case owned:
			return d.refuse(HoldsData, "%s would go with it, so %s never deletes it; only %s does", id, d.cause, ByStep)
		}
	}
	return err
}

// isEphemeral reports whether a claim lives only as long as one pod.
func isEphemeral(claim *kube.Object) bool {
	owners := claim.GetOwnerReferences()
	return len(owners) == 1 && owners[0].Kind == kube.Pods.Kind
}

// descendsFrom reports whether the garbage collector would reach an object from the ancestor.
func (g Guard) descendsFrom(ctx context.Context, object, ancestor *kube.Object, depth int) (bool, error) {
	for _, reference := range object.GetOwnerReferences() {
		if reference.UID == ancestor.GetUID() {
			return true, nil
		}
		owner, err := g.View.Owner(ctx, object.GetNamespace(), reference)
		descends := false
		if owner != nil && depth > 0 {
			descends, err = g.descendsFrom(ctx, owner, ancestor, depth-1)
		}
		if descends || err != nil {
			return descends, err
		}
	}
	return false, nil
}

func retentionPolicy(set *kube.Object, when string) string {
	return kube.Field[string](set, "spec", "persistentVolumeClaimRetentionPolicy", when)
}

// CheckScale refuses to change a StatefulSet so that it deletes a protected claim.
func (g Guard) CheckScale(ctx context.Context, wanted, live *kube.Object) error {
	claims, err := g.ClaimsScaledAway(ctx, wanted, live)
	for _, claim := range claims {
		if id := kube.IDOf(claim); volumes.IsProtected(claim) {
			detail := fmt.Sprintf("it is protected, and would go with its pod of %s; %s", kube.IDOf(live), g.Advice.ToDelete(id))
			return &Refusal{Object: id.String(), Reason: Protected, Detail: detail}
		}
	}
	return err
}

// ClaimsScaledAway lists the claims that a StatefulSet would delete on becoming as wanted.
func (g Guard) ClaimsScaledAway(ctx context.Context, wanted, live *kube.Object) (dropped []*kube.Object, err error) {
	policy := retentionPolicy(wanted, "whenScaled")
	if live == nil || policy != "Delete" && (policy != "" || retentionPolicy(live, "whenScaled") != "Delete") {
		return nil, nil
	}
	runs := func(set *kube.Object, ordinal int64) bool {
		count, sets := apply.ReplicasOf(set)
		if !sets {
			count, _ = apply.ReplicasOf(live)
		}
		first := kube.Field[int64](set, "spec", "ordinals", "start")
		return first <= ordinal && ordinal < first+count
	}
	claims, err := g.View.Claims(ctx, live.GetNamespace())
	for _, claim := range claims {
		if template, ordinal := volumes.TemplateOf(live, claim.GetName()); template != nil && runs(live, ordinal) && !runs(wanted, ordinal) {
			dropped = append(dropped, claim)
		}
	}
	return dropped, err
}
