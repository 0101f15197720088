package live

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
)

// contentsTimeout keeps a dead aggregated API from holding a refusal back.
const contentsTimeout = 20 * time.Second

// IgnoreForbidden is for reads that a user without the right can do without.
func IgnoreForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// Claims lists the claims of a namespace, or of all if it is empty.
func (r *Reader) Claims(ctx context.Context, namespace string) ([]*kube.Object, error) {
	return r.List(ctx, kube.Claims, namespace, "")
}

// Owner follows an owner reference. It returns nil if the user cannot see the owner.
func (r *Reader) Owner(ctx context.Context, namespace string, reference metav1.OwnerReference) (*kube.Object, error) {
	resource, err := r.client.Resource(ctx, schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind))
	if kube.IsUnknownKind(err) {
		return nil, nil
	}
	var owner *kube.Object
	if err == nil {
		owner, err = r.Get(ctx, resource.Ref(namespace, reference.Name))
	}
	return owner, IgnoreForbidden(err)
}

// CustomResources lists the objects of a CRD, in all namespaces.
func (r *Reader) CustomResources(ctx context.Context, crd *kube.Object) (objects []*kube.Object, err error) {
	resource, err := r.client.Resource(ctx, kube.DefinedBy(crd).WithVersion(""))
	if err == nil {
		objects, err = r.client.List(ctx, resource, "", "")
	}
	if kube.IsUnknownKind(err) || apierrors.IsNotFound(err) {
		return nil, nil
	}
	return objects, err
}

// Contents is everything in a namespace.
type Contents struct {
	Objects map[kube.Ref]metav1.ObjectMeta
	// ClusterKinds are the kinds that belong to no namespace.
	ClusterKinds []string
}

// Contents lists a namespace's objects of every kind.
func (r *Reader) Contents(ctx context.Context, namespace string) (Contents, error) {
	ctx, cancel := context.WithTimeout(kube.WithRequestOptions(ctx, func(o *kube.RequestOptions) { o.NoWarnings = true }), contentsTimeout)
	defer cancel()
	contents := Contents{Objects: map[kube.Ref]metav1.ObjectMeta{}}
	resources, err := r.client.DeletableResources(ctx)
	if err != nil {
		return contents, err
	}
	var mu sync.Mutex
	err = fanout.UntilError(len(resources), len(resources), func(i int) (err error) {
		var items []metav1.PartialObjectMetadata
		if resources[i].Namespaced {
			items, err = r.client.Metadata(ctx, resources[i], namespace, metav1.ListOptions{})
		}
		mu.Lock()
		defer mu.Unlock()
		if !resources[i].Namespaced {
			contents.ClusterKinds = append(contents.ClusterKinds, resources[i].Kind)
		}
		for _, item := range items {
			contents.Objects[resources[i].Ref(namespace, item.Name)] = item.ObjectMeta
		}
		return err
	})
	return contents, fanout.First(err)
}
