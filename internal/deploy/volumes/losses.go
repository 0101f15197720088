package volumes

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// A Loss is something that has happened to a protected claim.
type Loss struct {
	Claim   kube.ID
	Message string
	// Recoverable means that the service would start empty, while its data can still be had back.
	Recoverable bool
	// InUse means that the pods have the data for as long as they run.
	InUse bool
}

// Losses examines the claims that the instance has protected.
func (x *Index) Losses(ctx context.Context) (losses []Loss, err error) {
	protected, err := x.protectedVolumes(ctx)
	if len(protected) == 0 || err != nil {
		return nil, err
	}
	claims, err := x.live.Claims(ctx, x.task.Namespace)
	if err != nil {
		return nil, live.IgnoreForbidden(err)
	}
	for _, name := range slices.Sorted(maps.Keys(protected)) {
		loss, err := x.lossOf(ctx, kube.Claims.Ref(x.task.Namespace, name).ID, findClaim(claims, name), protected[name])
		if err != nil {
			return nil, err
		}
		if loss.Message != "" {
			losses = append(losses, loss)
		}
	}
	return losses, nil
}

// protectedVolumes names the volume of each protected claim. Until the instance is
// installed, the volumes' marks count too: its namespace may have been deleted and made again.
func (x *Index) protectedVolumes(ctx context.Context) (map[string]string, error) {
	protected := x.protected()
	if !x.declaresAny() || journal.Read(x.journal, func(record *state.Record) bool { return record.Installed }) {
		return protected, nil
	}
	storage, err := x.storage(ctx)
	newestFirst := func(a, b *kube.Object) int { return b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time) }
	for _, volume := range slices.SortedStableFunc(slices.Values(storage), newestFirst) {
		claim := ClaimID(volume).Name
		if protected[claim] == "" && IsProtected(volume) && x.Declares(claim) && findClaim(storage, claim) == nil {
			protected[claim] = volume.GetName()
		}
	}
	return protected, err
}

func (x *Index) lossOf(ctx context.Context, id kube.ID, claim *kube.Object, volumeName string) (Loss, error) {
	volume := kube.Volumes.Ref("", volumeName).ID
	recoverable := func(format string, args ...any) Loss {
		return Loss{Claim: id, Recoverable: true, Message: fmt.Sprintf(format, args...) + "; or, to give that data up, " + x.Advice.Unprotect(id.Namespace, id.Name)}
	}
	switch stranded, err := x.isStranded(ctx, volumeName, id, claim); {
	case apierrors.IsForbidden(err) && IsProtected(claim): // restored from a backup, with its mark
	case apierrors.IsForbidden(err):
		return recoverable("the protected %s has gone, and its data may still be on %s, which this user may not see. "+
			"Have an administrator run init", id, volume), nil
	case err != nil:
		return Loss{}, err
	case stranded && claim != nil:
		return recoverable("%s is not the claim that was protected, whose data is still on %s. "+
			"To use that again, run delete, remove the new claim with kubectl, and run init", id, volume), nil
	case stranded:
		rebind := x.Advice.command(fmt.Sprintf(`kubectl patch pv %s -p '{"spec":{"claimRef":{"uid":null}}}'`, volumeName))
		return recoverable("the protected %s is gone, and a new one would be empty, but %s still holds its data. "+
			"To use that again, run %s and then init", id, volume, rebind), nil
	}
	switch {
	case claim == nil:
		return Loss{Claim: id, Message: fmt.Sprintf("the protected %s is gone", id)}, nil
	case !IsProtected(claim):
		return Loss{Claim: id, Message: fmt.Sprintf("%s has lost its protection", id)}, nil
	case claim.GetDeletionTimestamp() != nil:
		loss := recoverable("the protected %s is being deleted, and goes when its pods stop. "+
			"To keep its data, take a backup, see that its volume is set to Retain, and run delete and then init", id)
		loss.InUse = true
		return loss, nil
	}
	return Loss{}, nil
}

// isStranded reports whether a volume is still reserved for an earlier claim of this name.
func (x *Index) isStranded(ctx context.Context, volumeName string, id kube.ID, claim *kube.Object) (bool, error) {
	if volumeName == "" || volumeName == VolumeRef(claim).Name {
		return false, nil
	}
	volume, err := x.live.Get(ctx, kube.Volumes.Ref("", volumeName))
	uid := kube.Field[string](volume, "spec", "claimRef", "uid")
	return uid != "" && uid != kube.Field[string](claim, "metadata", "uid") && ClaimID(volume) == id, err
}
