package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Manager is the field manager of planrun's applies.
const Manager = "planrun"

// How many objects one request lists. A CRD may be a megabyte.
const pageSize, crdPageSize = 1000, 50

// A Write holds the options of a request that changes something.
type Write struct {
	// Manager defaults to [Manager].
	Manager     string
	Subresource string
	Force       bool
	DryRun      bool
}

func (w Write) patchOptions() metav1.PatchOptions {
	options := metav1.PatchOptions{FieldManager: w.Manager, FieldValidation: metav1.FieldValidationStrict}
	if w.Manager == "" {
		options.FieldManager = Manager
	}
	if w.Force {
		options.Force = &w.Force
	}
	if w.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return options
}

func (c *Client) dynamicFor(resource Resource, namespace string) dynamic.ResourceInterface {
	path := schema.GroupVersionResource{Group: resource.Group, Version: resource.Version, Resource: resource.Plural}
	return c.dynamic.Resource(path).Namespace(namespace)
}

// at directs a request to a resource.
func at(request *rest.Request, resource Resource, namespace string) *rest.Request {
	return request.AbsPath(apiPath(resource.Group, resource.Version)).NamespaceIfScoped(namespace, namespace != "").
		Resource(resource.Plural).SetHeader("Accept", "application/json")
}

// Get returns the object, or nil if the server says that there is none.
func (c *Client) Get(ctx context.Context, ref Ref) (*Object, error) {
	object, err := decodeObject(at(c.rest.Get(), ref.Resource, ref.Namespace).Name(ref.Name).Do(ctx))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, ref.wrap(err)
}

// Each visits the objects that match, a page at a time, and returns the
// resource version of the list.
func (c *Client) Each(ctx context.Context, resource Resource, namespace string, match metav1.ListOptions, visit func(*Object)) (string, error) {
	match.Limit = pageSize
	if resource.Kind == CRDs.Kind {
		match.Limit = crdPageSize
	}
	for {
		request := at(c.rest.Get(), resource, namespace).SpecificallyVersionedParams(&match, metav1.ParameterCodec, metav1.SchemeGroupVersion)
		page, err := decodeList(request.Do(ctx), resource, visit)
		if err != nil {
			return "", fmt.Errorf("listing %s: %w", resource.Plural, unwrapURLError(err))
		}
		match.Continue = page.GetContinue()
		if match.Continue == "" {
			return page.GetResourceVersion(), nil
		}
	}
}

// List returns the objects that match the label selector.
func (c *Client) List(ctx context.Context, resource Resource, namespace, selector string) ([]*Object, error) {
	var objects []*Object
	_, err := c.Each(ctx, resource, namespace, metav1.ListOptions{LabelSelector: selector}, func(object *Object) {
		objects = append(objects, object)
	})
	return objects, err
}

// Metadata returns only the metadata of the objects that match.
func (c *Client) Metadata(ctx context.Context, resource Resource, namespace string, match metav1.ListOptions) ([]metav1.PartialObjectMetadata, error) {
	body, err := c.rest.Get().AbsPath(apiPath(resource.Group, resource.Version)).
		NamespaceIfScoped(namespace, resource.Namespaced && namespace != "").Resource(resource.Plural).
		Param("labelSelector", match.LabelSelector).Param("fieldSelector", match.FieldSelector).
		SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json").
		Do(ctx).Raw()
	var list metav1.PartialObjectMetadataList
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", resource.Plural, unwrapURLError(err))
	}
	return list.Items, nil
}

// Create makes an object, and fails if it exists.
func (c *Client) Create(ctx context.Context, ref Ref, object *Object, write Write) (*Object, error) {
	options := write.patchOptions()
	created, err := c.dynamicFor(ref.Resource, ref.Namespace).Create(ctx, object,
		metav1.CreateOptions{FieldManager: options.FieldManager, DryRun: options.DryRun, FieldValidation: options.FieldValidation})
	return created, ref.wrap(err)
}

// Update replaces an object, if it is still at the resource version that it carries.
func (c *Client) Update(ctx context.Context, ref Ref, object *Object) (*Object, error) {
	updated, err := c.dynamicFor(ref.Resource, ref.Namespace).Update(ctx, object, metav1.UpdateOptions{FieldManager: Manager})
	return updated, ref.wrap(err)
}

// Apply is a server-side apply.
func (c *Client) Apply(ctx context.Context, ref Ref, object *Object, write Write) (*Object, error) {
	return c.patch(ctx, ref, types.ApplyPatchType, object.Object, write)
}

// Merge is a JSON merge patch.
func (c *Client) Merge(ctx context.Context, ref Ref, patch map[string]any, write Write) (*Object, error) {
	return c.patch(ctx, ref, types.MergePatchType, patch, write)
}

func (c *Client) patch(ctx context.Context, ref Ref, kind types.PatchType, body map[string]any, write Write) (*Object, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, ref.wrap(err)
	}
	var subresources []string
	if write.Subresource != "" {
		subresources = append(subresources, write.Subresource)
	}
	options := write.patchOptions()
	if kind == types.ApplyPatchType {
		// An apply refuses unknown fields regardless. Validation would only have the
		// server parse the body again, for duplicate keys that a map cannot hold.
		options.FieldValidation = metav1.FieldValidationIgnore
	}
	request := at(c.rest.Patch(kind), ref.Resource, ref.Namespace).Name(ref.Name).SubResource(subresources...).Body(encoded)
	patched, err := decodeObject(request.SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx))
	return patched, ref.wrap(err)
}

// Delete starts to delete an object. One that is absent is no error.
func (c *Client) Delete(ctx context.Context, ref Ref, options metav1.DeleteOptions) error {
	err := c.dynamicFor(ref.Resource, ref.Namespace).Delete(ctx, ref.Name, options)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return ref.wrap(err)
}

// CheckWatchAllowed returns an error if the user may not list or watch the object.
func (c *Client) CheckWatchAllowed(ctx context.Context, ref Ref) error {
	match := metav1.ListOptions{FieldSelector: "metadata.name=" + ref.Name, ResourceVersion: "0"}
	var group errgroup.Group
	group.Go(func() error {
		_, err := c.dynamicFor(ref.Resource, ref.Namespace).List(ctx, match)
		return err
	})
	group.Go(func() error {
		stream, err := c.dynamicFor(ref.Resource, ref.Namespace).Watch(ctx, match)
		if err == nil {
			stream.Stop()
		}
		return err
	})
	if err := group.Wait(); apierrors.IsForbidden(err) {
		return ref.wrap(err)
	}
	return nil
}

// wrap prefixes an error with the object's name.
func (r Ref) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", r.ID, unwrapURLError(err))
}

// unwrapURLError drops the method and URL that net/http puts before a transport's error.
func unwrapURLError(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
