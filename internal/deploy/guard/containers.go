package guard

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/text"
)

// othersShown bounds the objects that a refusal names.
const othersShown = 5

// customResources judges a CRD by its objects, in all namespaces: they go with it.
func (g Guard) customResources(ctx context.Context, d deletion) error {
	if !d.Is(kube.CRDs) {
		return nil
	}
	objects, err := g.View.CustomResources(ctx, d.live)
	if err != nil {
		return d.refuse(Unverifiable, "its objects cannot be checked (%v)", err)
	}
	var others []string
	for _, object := range objects {
		if err := g.claimsOwnedBy(ctx, d, object); err != nil {
			return err
		}
		id := kube.IDOf(object)
		mayGo := g.Adopt || len(object.GetOwnerReferences()) > 0 || g.Task.DeletesUndeclared(id)
		if !g.Inventory.Owns(object) && (g.Inventory.OwnerOf(object) != "" || !mayGo) {
			others = append(others, id.String())
		}
	}
	return g.refuseFor(d, others)
}

// namespaceContents judges a namespace by everything in it. If it cannot look, it refuses too.
func (g Guard) namespaceContents(ctx context.Context, d deletion) error {
	if !d.Is(kube.Namespaces) || d.live.GetDeletionTimestamp() != nil {
		return nil
	}
	contents, err := g.View.Contents(ctx, d.Name)
	if err != nil {
		return d.refuse(Unverifiable, "what it holds cannot be checked (%v)", err)
	}
	var others, keys []string
	for ref, metadata := range contents.Objects {
		mayGo := g.goesWithNamespace(ref.ID, metadata, contents.ClusterKinds)
		tenant := bundle.Instance{Namespace: d.Name, Name: metadata.Labels[state.InstanceLabel]}
		switch protected := ref.Is(kube.Claims) && metadata.Annotations[volumes.ProtectedAnnotation] == "true"; {
		case protected && !mayGo:
			return d.refuse(Protected, "it holds the protected %s, which is not %s's", ref.ID, g.Task.Instance)
		case protected:
			return d.refuse(Protected, "it holds the protected %s; %s", ref.ID, g.Advice.ToDelete(ref.ID))
		case g.isKeySecret(ref.ID):
			keys = append(keys, ref.Name)
		}
		if mayGo || tenant.Name != "" && g.View.IsUninstalled(ctx, tenant) || len(others) < othersShown && g.isInEveryNamespace(ctx, ref, metadata) {
			continue
		}
		others = append(others, ref.Kind+"/"+ref.Name)
	}
	for _, key := range keys {
		goes := func(object *kube.Object) bool { return kube.IDOf(object).Is(kube.Claims) || g.willDelete(object) }
		if err := g.dataOutlivesKey(ctx, d, key, goes); err != nil {
			return err
		}
	}
	return g.refuseFor(d, others)
}

// goesWithNamespace reports whether an object is this instance's, or was made by
// the platform, or is judged by its owner.
func (g Guard) goesWithNamespace(id kube.ID, metadata metav1.ObjectMeta, clusterKinds []string) bool {
	if owner := metadata.Annotations[bundle.OwnerAnnotation]; owner != "" && len(metadata.OwnerReferences) == 0 {
		return owner == g.Task.String()
	}
	switch {
	case isPlatformObject(id, metadata),
		id.Namespace == g.Task.Namespace && metadata.Labels[state.InstanceLabel] == g.Task.Name,
		g.Inventory.Get(id).UID == string(metadata.UID),
		g.Task.DeletesUndeclared(id):
		return true
	case len(metadata.OwnerReferences) > 0:
		return !slices.ContainsFunc(metadata.OwnerReferences, func(o metav1.OwnerReference) bool { return slices.Contains(clusterKinds, o.Kind) })
	case id.Is(kube.Claims):
		for set := range g.Task.Manifests(bundle.Creates) {
			if set.Namespace == id.Namespace && volumes.Makes(set.Object, id.Name) {
				return true
			}
		}
	}
	return false
}

// isPlatformObject knows what Kubernetes, OpenShift, meshes and replicators put in namespaces.
func isPlatformObject(id kube.ID, metadata metav1.ObjectMeta) bool {
	names := map[string][]string{
		"ConfigMap":      {"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert", "istio-ca-crl"},
		"ServiceAccount": {"default", "builder", "deployer"},
		"RoleBinding":    {"system:image-pullers", "system:image-builders", "system:deployers"},
	}
	marks := []string{
		"istio.io/config", "trust.cert-manager.io/bundle", "generate.kyverno.io/policy-name", "hnc.x-k8s.io/inherited-from",
		"reflector.v1.k8s.emberstack.com/reflected-version", "replicator.v1.mittwald.de/replicated-from-version",
		"kubernetes.io/service-account.name", "openshift.io/internal-registry-auth-token.service-account",
	}
	isCopy := slices.ContainsFunc(marks, func(key string) bool { return metadata.Labels[key]+metadata.Annotations[key] != "" })
	return id.Kind == "Event" || id.Kind == "Endpoints" && id.Group == "" || slices.Contains(names[id.Kind], id.Name) || isCopy && !id.Is(kube.Claims)
}

// isInEveryNamespace finds other platforms' objects. Nobody keeps anything in
// kube-node-lease, so what is there too was put into all namespaces.
func (g Guard) isInEveryNamespace(ctx context.Context, ref kube.Ref, metadata metav1.ObjectMeta) bool {
	if ref.Is(kube.Claims, kube.Leases) || metadata.Annotations[bundle.OwnerAnnotation] != "" {
		return false
	}
	twin, _ := g.View.Get(ctx, ref.Resource.Ref("kube-node-lease", ref.Name)) // if it cannot be read, keep the object
	return twin != nil
}

func (g Guard) refuseFor(d deletion, others []string) error {
	if len(others) == 0 {
		return nil
	}
	slices.Sort(others)
	advice := "remove them, or the 'delete step"
	if g.Task.Purges {
		advice = "it is left to them"
	}
	return d.refuse(HoldsOthers, "it holds objects that are not %s's: %s; %s", g.Task.Instance, strings.Join(text.FirstFew(others, othersShown), ", "), advice)
}

// CheckOwnNamespace comes before the instance's own namespace is deleted. The
// record and the lock go with it, so nothing that needs them may remain.
func (g Guard) CheckOwnNamespace(leftovers []kube.ID) error {
	d := deletion{ID: g.Task.NamespaceRef().ID}
	if last := g.Task.LastWrite(d.ID, len(g.Task.Steps)); last != nil && last.Creates {
		return d.refuse(HoldsState, "it holds the state and the lock of this run, which step %s would need; run delete and then init", last.Number)
	}
	for _, id := range leftovers {
		if id != d.ID && id.Namespace != g.Task.Namespace && !g.Task.Deletes(id) {
			return d.refuse(HoldsState, "it holds the only record of the leftover %s; use --prune", id)
		}
	}
	return nil
}
