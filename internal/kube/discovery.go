package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/suggest"
)

// An UnknownKindError says that the cluster has no such kind.
type UnknownKindError struct {
	Kind schema.GroupVersionKind
	// Served lists the kinds that the cluster has in the same group and version.
	Served []string
}

func (e *UnknownKindError) Error() string {
	hint := suggest.Hint(e.Kind.Kind, e.Served)
	if hint == "" {
		hint = "; check its apiVersion, and that its CRD is installed"
	}
	return fmt.Sprintf("the cluster has no kind %s in %s%s", e.Kind.Kind, e.Kind.GroupVersion(), hint)
}

// IsUnknownKind reports whether err is an [*UnknownKindError].
func IsUnknownKind(err error) bool {
	_, is := errors.AsType[*UnknownKindError](err)
	return is
}

// Resource looks a kind up. With no version, it takes the first that serves it.
func (c *Client) Resource(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	for _, known := range wellKnown {
		if known.Group == kind.Group && known.Kind == kind.Kind && (kind.Version == "" || kind.Version == known.Version) {
			return known, nil
		}
	}
	resource, err := c.findResource(ctx, kind, false)
	if IsUnknownKind(err) {
		// Its CRD may have been created since the group was read.
		return c.findResource(ctx, kind, true)
	}
	return resource, err
}

func (c *Client) findResource(ctx context.Context, kind schema.GroupVersionKind, refresh bool) (Resource, error) {
	versions := []string{kind.Version}
	if kind.Version == "" {
		var err error
		if versions, err = c.versions(ctx, kind.Group, refresh); err != nil {
			return Resource{}, err
		}
	}
	missing := &UnknownKindError{Kind: kind}
	for _, version := range versions {
		resources, err := c.resources(ctx, schema.GroupVersion{Group: kind.Group, Version: version}, refresh, "")
		if err != nil {
			return Resource{}, err
		}
		for _, resource := range resources {
			if resource.Kind == kind.Kind {
				return resource, nil
			}
			missing.Served = append(missing.Served, resource.Kind)
		}
	}
	return Resource{}, missing
}

// DeletableResources lists every resource whose objects can be deleted. It is slow, as it
// reads every API group.
func (c *Client) DeletableResources(ctx context.Context) ([]Resource, error) {
	found, err := c.discover(ctx, "/apis", true)
	if err != nil {
		return nil, err
	}
	versions := []schema.GroupVersion{{Version: "v1"}}
	for _, group := range found.Groups {
		for _, version := range group.Versions {
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
		}
	}
	lists := make([][]Resource, len(versions))
	group, ctx := errgroup.WithContext(ctx)
	for i, version := range versions {
		group.Go(func() (err error) {
			lists[i], err = c.resources(ctx, version, true, "delete")
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	seen := map[schema.GroupKind]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(r Resource) bool {
		kind := schema.GroupKind{Group: r.Group, Kind: r.Kind}
		repeated := seen[kind]
		seen[kind] = true
		return repeated
	}), nil
}

func (c *Client) versions(ctx context.Context, group string, refresh bool) ([]string, error) {
	if group == "" {
		return []string{"v1"}, nil
	}
	found, err := c.discover(ctx, "/apis/"+group, refresh)
	var versions []string
	for _, version := range found.Versions {
		versions = append(versions, version.Version)
	}
	return versions, err
}

// resources lists those of a group version that have the verb, if one is given.
func (c *Client) resources(ctx context.Context, version schema.GroupVersion, refresh bool, verb string) ([]Resource, error) {
	found, err := c.discover(ctx, apiPath(version.Group, version.Version), refresh)
	var resources []Resource
	for _, served := range found.Resources {
		if strings.Contains(served.Name, "/") || verb != "" && !slices.Contains(served.Verbs, verb) {
			continue
		}
		resources = append(resources, Resource{
			Group: version.Group, Version: version.Version, Kind: served.Kind, Plural: served.Name, Namespaced: served.Namespaced,
			HasStatus: slices.ContainsFunc(found.Resources, func(r metav1.APIResource) bool { return r.Name == served.Name+"/status" }),
		})
	}
	return resources, err
}

func apiPath(group, version string) string {
	if group == "" {
		return "/api/" + version
	}
	return "/apis/" + group + "/" + version
}

// A discoveryDocument is any of the three discovery documents; a missing one is empty.
type discoveryDocument struct {
	Groups    []metav1.APIGroup                 `json:"groups"`
	Versions  []metav1.GroupVersionForDiscovery `json:"versions"`
	Resources []metav1.APIResource              `json:"resources"`
}

// A discoveryEntry caches one document, and lets concurrent callers share its request.
type discoveryEntry struct {
	mu    sync.Mutex
	found *discoveryDocument
}

func (c *Client) discover(ctx context.Context, path string, refresh bool) (discoveryDocument, error) {
	entry, _ := c.discovery.LoadOrStore(path, &discoveryEntry{})
	cached := entry.(*discoveryEntry)
	cached.mu.Lock()
	defer cached.mu.Unlock()
	if cached.found != nil && !refresh {
		return *cached.found, nil
	}
	var found discoveryDocument
	body, err := c.rest.Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &found)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return discoveryDocument{}, fmt.Errorf("looking up %s: %w", path, unwrapURLError(err))
	}
	cached.found = &found
	return found, nil
}

// WaitForDiscovery waits until discovery lists the kind of an established CRD. It
// follows within moments, and cannot be watched.
func (c *Client) WaitForDiscovery(ctx context.Context, crd *Object) error {
	for _, kind := range servedKinds(crd) {
		for {
			_, err := c.findResource(ctx, kind, true)
			if err == nil {
				break
			}
			if !IsUnknownKind(err) {
				return err
			}
			if clock.Sleep(ctx, initialBackoff) != nil {
				return err
			}
		}
	}
	return nil
}
