// Package volumes protects an instance's claims, records on them which Secrets
// their data was written with, and notices when one has been lost.
package volumes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/kube"
)

const (
	// ProtectedAnnotation is "true" on a claim that planrun must never delete, and on its volume.
	ProtectedAnnotation = "planrun/protected"
	// secretsAnnotation lists, on a claim or volume, the Secrets that its data
	// was written with. namespaceLabel is their namespace, on a volume.
	secretsAnnotation = "planrun/secrets"
	namespaceLabel    = "planrun/namespace"
	protectManager    = kube.Manager + "-protect"
)

// IsProtected reports whether a claim or volume, which may be nil, is protected.
func IsProtected(object *kube.Object) bool {
	return kube.Annotation(object, ProtectedAnnotation) == "true"
}

// IsRetained reports whether a volume outlives its claim.
func IsRetained(volume *kube.Object) bool {
	return kube.Field[string](volume, "spec", "persistentVolumeReclaimPolicy") == "Retain"
}

// ClaimID names a claim itself, and for a volume the claim that it is or was bound to.
func ClaimID(object *kube.Object) kube.ID {
	if id := kube.IDOf(object); id.Is(kube.Claims) {
		return id
	}
	return kube.Claims.Ref(kube.Field[string](object, "spec", "claimRef", "namespace"), kube.Field[string](object, "spec", "claimRef", "name")).ID
}

// VolumeRef refers to a claim's volume. Its name is empty until the claim is bound.
func VolumeRef(claim *kube.Object) kube.Ref {
	return kube.Volumes.Ref("", kube.Field[string](claim, "spec", "volumeName"))
}

func findClaim(objects []*kube.Object, name string) *kube.Object {
	if i := slices.IndexFunc(objects, func(o *kube.Object) bool { return o.GetName() == name && kube.IDOf(o).Is(kube.Claims) }); i >= 0 {
		return objects[i]
	}
	return nil
}

// Advice words the commands that messages suggest.
type Advice struct {
	Instance string
	// WithClusterFlags, if set, adds to a command what makes it reach the cluster of this run.
	WithClusterFlags func(command string) string
	// OnService, if set, words a whole command on the instance as a service of planrun.ncl.
	OnService func(command string, args ...string) string
}

func (a Advice) command(command string) string {
	if a.WithClusterFlags != nil {
		command = a.WithClusterFlags(command)
	}
	return "`" + command + "`"
}

// Unprotect returns the command that unprotects some claims.
func (a Advice) Unprotect(namespace string, claims ...string) string {
	if a.OnService != nil {
		return a.OnService("unprotect", claims...)
	}
	return a.command(fmt.Sprintf("planrun unprotect %s %s -n %s", a.Instance, strings.Join(claims, " "), namespace))
}

// ToDelete says how to give up one claim's data. The instance may have others that must stay.
func (a Advice) ToDelete(claim kube.ID) string {
	return fmt.Sprintf("if its data may go, run %s first", a.Unprotect(claim.Namespace, claim.Name))
}
