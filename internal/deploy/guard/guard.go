// Package guard refuses deletions that would lose data or a key. Each rule looks
// at the cluster through a read-only view.
package guard

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/kube"
)

// A View is what the rules can see of the cluster.
type View interface {
	Get(ctx context.Context, ref kube.Ref) (*kube.Object, error)
	// Claims lists the claims of a namespace, or of all if it is empty.
	Claims(ctx context.Context, namespace string) ([]*kube.Object, error)
	// BoundClaim returns the claim that a volume is bound to, or nil.
	BoundClaim(ctx context.Context, volume *kube.Object) (*kube.Object, error)
	// Needing returns the claims and volumes whose data needs one of the instance's Secrets.
	Needing(ctx context.Context, secret string) ([]*kube.Object, error)
	// Owner follows an owner reference. It returns nil if the owner cannot be seen.
	Owner(ctx context.Context, namespace string, reference metav1.OwnerReference) (*kube.Object, error)
	CustomResources(ctx context.Context, crd *kube.Object) ([]*kube.Object, error)
	Contents(ctx context.Context, namespace string) (live.Contents, error)
	// IsUninstalled reports whether another instance's state is only its history.
	IsUninstalled(ctx context.Context, instance bundle.Instance) bool
}

// A Cause is why an object is to be deleted.
type Cause string

// The causes. Only a step may delete what holds data.
const (
	ByStep     Cause = "a 'delete step"
	ByPrune    Cause = "--prune"
	ByRecreate Cause = "'recreate"
	// ByOrphaning is a recreate that leaves what the object owns in place.
	ByOrphaning Cause = "'recreate of a StatefulSet"
	// ByRollout removes a stale pod, which its StatefulSet makes again.
	ByRollout Cause = "replace_stale_pods"
)

// A Reason is the kind of a [Refusal].
type Reason string

// The reasons.
const (
	// Protected means that a protected claim or volume would go.
	Protected Reason = "protected"
	// HoldsData means that data would go, by something other than a 'delete step.
	HoldsData Reason = "holds-data"
	// KeyInUse means that data which stays was written with the Secret.
	KeyInUse Reason = "key-in-use"
	// HoldsOthers means that objects of others would go too.
	HoldsOthers Reason = "holds-others"
	// HoldsState means that the instance's record would go while it is still needed.
	HoldsState Reason = "holds-state"
	// KeptByPolicy means that the object has Helm's annotation for being kept.
	KeptByPolicy Reason = "kept-by-policy"
	// Unverifiable means that what would go cannot be listed.
	Unverifiable Reason = "unverifiable"
)

// A Refusal is a guard's refusal to delete an object.
type Refusal struct {
	Object string
	Reason Reason
	// Detail says what would be lost, and what the user can do.
	Detail string
}

func (r *Refusal) Error() string { return fmt.Sprintf("refusing to delete %s: %s", r.Object, r.Detail) }

// A deletion is what a rule judges.
type deletion struct {
	kube.ID
	live  *kube.Object
	cause Cause
}

func (d deletion) refuse(reason Reason, format string, args ...any) error {
	return &Refusal{Object: d.String(), Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// A Guard judges the deletions of one task.
type Guard struct {
	View      View
	Task      bundle.Task
	Inventory *journal.Inventory
	Advice    volumes.Advice
	// Adopt lets the task delete objects that no instance owns.
	Adopt bool
}

// Check returns a [*Refusal] if deleting an object would lose data or a key.
func (g Guard) Check(ctx context.Context, object *kube.Object, cause Cause) error {
	rules := []func(Guard, context.Context, deletion) error{
		Guard.protectedStorage,
		Guard.dataGoesOnlyByStep,
		Guard.resourcePolicy,
		Guard.volumeOfProtectedClaim,
		Guard.keyInUse,
		Guard.namespaceContents,
		Guard.customResources,
		Guard.dependentClaims,
	}
	for _, rule := range rules {
		if err := rule(g, ctx, deletion{kube.IDOf(object), object, cause}); err != nil {
			return err
		}
	}
	return nil
}

// NotOwned says why an object is not the instance's to delete, or is empty if it
// is. One without an owner may go only if the taskserv certainly never creates it.
func (g Guard) NotOwned(object *kube.Object) string {
	switch owner := g.Inventory.OwnerOf(object); {
	case owner == g.Task.String():
	case owner != "":
		return "it belongs to the taskserv instance " + owner
	case g.Adopt, IsStrayHook(object):
	case g.Task.Declares(kube.IDOf(object)):
		return "planrun did not make it (--adopt would delete it)"
	case !g.Task.Complete():
		return fmt.Sprintf("planrun did not make it, and %s, which may use it, did not render (--adopt would delete it)", g.Task.Unrendered[0].Operation)
	}
	return ""
}

// willDelete reports whether the task really deletes an object.
func (g Guard) willDelete(object *kube.Object) bool {
	return g.Task.Deletes(kube.IDOf(object)) && g.NotOwned(object) == ""
}

// IsStrayHook reports whether an object that no instance owns is the Job, the pod or
// the rights of a hook that Helm ran. Helm marks those as nobody's, and replaces them freely.
func IsStrayHook(object *kube.Object) bool {
	return kube.IsHook(object) && !kube.IDOf(object).Is(kube.Claims, kube.Volumes, kube.Namespaces, kube.CRDs)
}

func (g Guard) resourcePolicy(_ context.Context, d deletion) error {
	if d.cause == ByPrune && kube.KeptByHelm(d.live) {
		return d.refuse(KeptByPolicy, "it has helm.sh/resource-policy: keep")
	}
	return nil
}
