package kube

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Defines reports whether an object is the CRD of a kind.
func Defines(crd *Object, kind schema.GroupKind) bool {
	return DefinedBy(crd) == kind && IDOf(crd).Is(CRDs)
}

// DefinedBy returns the kind that a CRD defines.
func DefinedBy(crd *Object) schema.GroupKind {
	return schema.GroupKind{Group: Field[string](crd, "spec", "group"), Kind: Field[string](crd, "spec", "names", "kind")}
}

// LooksClusterScoped guesses a kind's scope without a cluster: from its CRD if
// that is among the objects, and otherwise from its name. A wrong guess of
// namespaced is safe, as the server ignores a namespace that does not apply.
func LooksClusterScoped(kind schema.GroupKind, objects []*Object) bool {
	if i := slices.IndexFunc(objects, func(crd *Object) bool { return Defines(crd, kind) }); i >= 0 {
		return Field[string](objects[i], "spec", "scope") == "Cluster"
	}
	if strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io") {
		// Another project's kind may share a name with one of these, as Longhorn's Node does.
		return slices.Contains([]string{"CiliumLoadBalancerIPPool.cilium.io", "ClusterIssuer.cert-manager.io"}, kind.String())
	}
	const kinds = " APIService CSIDriver CSINode CertificateSigningRequest ClusterRole" +
		" ClusterRoleBinding CustomResourceDefinition DeviceClass FlowSchema GatewayClass IngressClass MutatingAdmissionPolicy" +
		" MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume PriorityClass" +
		" PriorityLevelConfiguration RuntimeClass StorageClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding" +
		" ValidatingWebhookConfiguration VolumeAttributesClass VolumeSnapshotClass "
	return strings.Contains(kinds, " "+kind.Kind+" ")
}
