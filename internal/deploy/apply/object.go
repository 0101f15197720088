// Package apply makes one live object match its manifest, by server-side apply.
// It also mends what such an apply gets wrong when others share the object.
package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

// An Object is a manifest whose kind has been looked up in the cluster.
type Object struct {
	kube.Ref
	// Manifest has its namespace and the owner annotation filled in.
	Manifest *kube.Object
	// UnknownKind is set while the cluster does not serve the kind.
	UnknownKind error
}

// Refs returns the references of the objects whose kinds the cluster serves.
func Refs(objects []*Object) []kube.Ref {
	refs := make([]kube.Ref, 0, len(objects))
	for _, object := range objects {
		if object.UnknownKind == nil {
			refs = append(refs, object.Ref)
		}
	}
	return refs
}

// Only returns the objects whose IDs match.
func Only(objects []*Object, matches func(kube.ID) bool) []*Object {
	return slices.DeleteFunc(slices.Clone(objects), func(object *Object) bool { return !matches(object.ID) })
}

// A Resolver turns a task's files into objects. It is safe for concurrent use.
type Resolver struct {
	Client *kube.Client
	Task   bundle.Task
	files  sync.Map // of *engine.File to []*Object
}

// Resolved returns a step's objects as they were last resolved.
func (r *Resolver) Resolved(step *bundle.Step) []*Object {
	found, _ := r.files.Load(step.Objects)
	objects, _ := found.([]*Object)
	return objects
}

// Objects returns a step's objects. It looks again for kinds that were missing.
func (r *Resolver) Objects(ctx context.Context, step *bundle.Step) ([]*Object, error) {
	objects := r.Resolved(step)
	if step.Objects == nil || objects != nil && len(Refs(objects)) == len(objects) {
		return objects, nil
	}
	objects, err := r.File(ctx, step.Objects)
	if err == nil {
		r.files.Store(step.Objects, objects)
	}
	return objects, err
}

// File resolves the objects of any file.
func (r *Resolver) File(ctx context.Context, file *engine.File) ([]*Object, error) {
	resources, unknown := map[schema.GroupVersionKind]kube.Resource{}, map[schema.GroupVersionKind]error{}
	objects := make([]*Object, len(file.Documents))
	for i, document := range file.Documents {
		manifest := r.Task.Mark(&kube.Object{Object: document.Content})
		kind := manifest.GroupVersionKind()
		if _, known := resources[kind]; !known {
			resources[kind], unknown[kind] = r.Client.Resource(ctx, kind)
			if kube.IsUnknownKind(unknown[kind]) {
				resources[kind] = r.guess(kind)
			} else if unknown[kind] != nil {
				return nil, unknown[kind]
			}
		}
		objects[i] = &Object{Ref: resources[kind].Ref(cmp.Or(manifest.GetNamespace(), r.Task.Namespace), manifest.GetName()), Manifest: manifest}
		manifest.SetNamespace(objects[i].Namespace)
		if unknown[kind] != nil {
			objects[i].UnknownKind = fmt.Errorf("%s: %s: %w", bundle.Where(file, document), objects[i].ID, unknown[kind])
		}
	}
	return objects, nil
}

// guess stands in for the resource of a kind that the cluster does not have yet.
func (r *Resolver) guess(kind schema.GroupVersionKind) kube.Resource {
	var manifests []*kube.Object
	for manifest := range r.Task.ManifestsOf(func(*bundle.Step) bool { return true }) {
		manifests = append(manifests, manifest.Object)
	}
	return kube.Resource{Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Namespaced: !kube.LooksClusterScoped(kind.GroupKind(), manifests)}
}

// ByID finds an object under whichever version of its API the cluster serves today.
func (r *Resolver) ByID(ctx context.Context, id kube.ID) (*Object, error) {
	resource, err := r.Client.Resource(ctx, id.GroupKind().WithVersion(""))
	if kube.IsUnknownKind(err) {
		return &Object{Ref: kube.Ref{ID: id}, UnknownKind: err}, nil
	}
	return &Object{Ref: resource.Ref(id.Namespace, id.Name)}, err
}
