package instance

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
)

// An Object is one manifest of a plan, bound to the cluster.
type Object struct {
	kube.Ref
	// Manifest has its namespace and the owner's mark filled in.
	Manifest *kube.Object
	// Unserved is set while the cluster does not know the kind.
	Unserved error
}

// CheckFile reports what keeps a file's documents from being Kubernetes objects.
func CheckFile(file *engine.File) error {
	if file.Documents == nil {
		return fmt.Errorf("%s holds no manifests; a manifest's name ends in .yaml.j2 or .yaml", file.Path)
	}
	var faults []error
	lines := map[kube.ID]int{}
	for _, document := range file.Documents {
		object := &kube.Object{Object: document.Content}
		err := checkObject(object)
		if line, repeated := lines[kube.IDOf(object)]; err == nil && repeated {
			err = fmt.Errorf("%s is in this file already, from line %d", kube.IDOf(object), line)
		}
		if lines[kube.IDOf(object)] = document.Line; err != nil {
			faults = append(faults, fmt.Errorf("%s:%d: %w", file.Path, document.Line, err))
		}
	}
	return errors.Join(faults[:min(len(faults), 10)]...)
}

func checkObject(object *kube.Object) error {
	if _, err := schema.ParseGroupVersion(object.GetAPIVersion()); err != nil || object.GetAPIVersion() == "" || object.GetKind() == "" {
		return errors.New("an object needs an apiVersion and a kind")
	}
	if object.GetName() == "" {
		return fmt.Errorf("this %s needs a metadata.name that is a string", object.GetKind())
	}
	if namespace := kube.Field[any](object, "metadata", "namespace"); namespace != nil && namespace != object.GetNamespace() {
		return fmt.Errorf("%s: metadata.namespace must be a string; quote it", kube.IDOf(object))
	}
	stringMaps := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	if secret.IsSecret(object.Object) {
		// The server's message for these would quote the secret.
		stringMaps = append(stringMaps, []string{"data"}, []string{"stringData"})
	}
	for _, path := range stringMaps {
		entries, isMap := kube.Field[any](object, path...).(map[string]any)
		if !isMap && kube.Field[any](object, path...) != nil {
			return fmt.Errorf("%s: %s must be a mapping", kube.IDOf(object), path[len(path)-1])
		}
		for key, value := range entries {
			text, isText := value.(string)
			if !isText && value != nil {
				return fmt.Errorf("%s: %s.%s must be a string; quote it", kube.IDOf(object), path[len(path)-1], key)
			}
			if _, err := base64.StdEncoding.DecodeString(text); path[0] == "data" && err != nil {
				return fmt.Errorf("%s: data.%s is not base64; use stringData, or the b64encode filter", kube.IDOf(object), key)
			}
		}
	}
	return nil
}

// bind looks up the kinds of a file's objects.
func (s *Session) bind(ctx context.Context, file *engine.File) ([]*Object, error) {
	type lookup struct {
		resource kube.Resource
		err      error
	}
	kinds := map[schema.GroupVersionKind]lookup{}
	objects := make([]*Object, len(file.Documents))
	for i, document := range file.Documents {
		manifest := s.mark(document.Content)
		kind := manifest.GroupVersionKind()
		found, known := kinds[kind]
		if !known {
			if found.resource, found.err = s.Client.Resource(ctx, kind); kube.IsUnknownKind(found.err) {
				found.resource = kube.Resource{Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Namespaced: !s.looksClusterScoped(kind)}
			} else if found.err != nil {
				return nil, found.err
			}
			kinds[kind] = found
		}
		object := &Object{Ref: found.resource.Ref(cmp.Or(manifest.GetNamespace(), s.Namespace), manifest.GetName()), Manifest: manifest}
		manifest.SetNamespace(object.Namespace)
		if found.err != nil {
			object.Unserved = fmt.Errorf("%s:%d: %s: %w", file.Path, document.Line, object.ID, found.err)
		}
		objects[i] = object
	}
	return objects, nil
}

// mark returns a manifest that carries the owner's mark, and shares the rest
// with content. It drops what only the server may set, as in a saved `kubectl get`.
func (s *Session) mark(content map[string]any) *kube.Object {
	manifest := &kube.Object{Object: maps.Clone(content)}
	metadata := maps.Clone(kube.Field[map[string]any](manifest, "metadata"))
	for _, field := range serverMetadata {
		delete(metadata, field)
	}
	annotations := map[string]any{}
	maps.Copy(annotations, kube.Field[map[string]any](manifest, "metadata", "annotations"))
	annotations[OwnerAnnotation] = s.String()
	metadata["annotations"] = annotations
	manifest.Object["metadata"] = metadata

	// An apply of stringData would own that field and not the data, so a key
	// that the template drops would stay for ever.
	if plain := kube.Field[map[string]any](manifest, "stringData"); secret.IsSecret(content) && plain != nil {
		data := map[string]any{}
		maps.Copy(data, kube.Field[map[string]any](manifest, "data"))
		for key := range plain {
			data[key] = base64.StdEncoding.EncodeToString([]byte(kube.Field[string](manifest, "stringData", key)))
		}
		manifest.Object["data"] = data
		delete(manifest.Object, "stringData")
	}
	return manifest
}

var serverMetadata = []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields", "selfLink"}

// looksClusterScoped guesses the scope of a kind that the cluster does not have yet.
func (s *Session) looksClusterScoped(kind schema.GroupVersionKind) bool {
	var manifests []*kube.Object
	for step := range s.Plan.Active() {
		manifests = append(manifests, Manifests(step)...)
	}
	return kube.LooksClusterScoped(kind.GroupKind(), manifests)
}

// Manifests returns a step's documents as they were written.
func Manifests(step *engine.Step) []*kube.Object {
	if step.File == nil {
		return nil
	}
	manifests := make([]*kube.Object, len(step.File.Documents))
	for i, document := range step.File.Documents {
		manifests[i] = &kube.Object{Object: document.Content}
	}
	return manifests
}

// Annotated returns a copy of the object with one more annotation.
func (o *Object) Annotated(key, value string) *Object {
	annotations := maps.Clone(kube.Field[map[string]any](o.Manifest, "metadata", "annotations"))
	annotations[key] = value
	return &Object{Ref: o.Ref, Manifest: edited(o.Manifest, "metadata", "annotations", annotations), Unserved: o.Unserved}
}

// Refs returns the references of the objects whose kinds the cluster has.
func Refs(objects []*Object) []kube.Ref {
	refs := make([]kube.Ref, 0, len(objects))
	for _, object := range objects {
		if object.Unserved == nil {
			refs = append(refs, object.Ref)
		}
	}
	return refs
}

// ObjectsInAnyVersion is [Session.Objects] for a step that needs only names. An
// object is not gone just because the version in its manifest is.
func (s *Session) ObjectsInAnyVersion(ctx context.Context, step *engine.Step) ([]*Object, error) {
	objects, err := s.Objects(ctx, step)
	objects = slices.Clone(objects)
	for i, object := range objects {
		if object.Unserved == nil {
			continue
		}
		resource, err := s.Client.Resource(ctx, object.GroupKind().WithVersion(""))
		if err == nil {
			objects[i] = &Object{Ref: resource.Ref(object.Namespace, object.Name), Manifest: object.Manifest}
		} else if !kube.IsUnknownKind(err) {
			return nil, err
		}
	}
	return objects, err
}
