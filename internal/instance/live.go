package instance

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/kube"
)

const (
	// freshFor lets a quick run act on what its preview read. Writes carry the
	// resource version that they were decided on, so none rests on a stale read.
	freshFor = 2 * time.Second
	// From this many objects of a kind, one list is cheaper than a get of each.
	listFrom = 8
)

// A cache holds the objects that were read or written a moment ago.
type cache struct {
	mu      sync.Mutex
	objects map[kube.ID]sighting
	lists   map[listKey]*listing
}

type sighting struct {
	object *kube.Object // nil if absent
	at     time.Time
}

type listKey struct {
	resource            kube.Resource
	namespace, selector string
}

type listing struct {
	at   time.Time
	list func() ([]*kube.Object, error)
}

func (c *cache) put(id kube.ID, object *kube.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.objects == nil {
		c.objects = map[kube.ID]sighting{}
	}
	c.objects[id] = sighting{object, time.Now()}
	maps.DeleteFunc(c.lists, func(key listKey, _ *listing) bool { return id.Is(key.resource) })
}

func (c *cache) get(ref kube.Ref) (object *kube.Object, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	seen := c.objects[ref.ID]
	sameVersion := seen.object == nil || seen.object.GetAPIVersion() == ref.Resource.APIVersion()
	return seen.object, sameVersion && time.Since(seen.at) < freshFor
}

// Forget drops what was read, after something that may have changed any of it.
func (s *Session) Forget() {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	s.cache.objects, s.cache.lists = nil, nil
}

// Live returns the objects that exist, by ID.
func (s *Session) Live(ctx context.Context, refs ...kube.Ref) (map[kube.ID]*kube.Object, error) {
	live := make(map[kube.ID]*kube.Object, len(refs))
	var unknown []kube.Ref
	for _, ref := range refs {
		if object, fresh := s.cache.get(ref); fresh {
			live[ref.ID] = object
		} else if s.vacant && !s.real && ref.Namespace == s.Namespace {
			s.cache.put(ref.ID, nil)
		} else if !s.Homeless || ref.Namespace != s.Namespace {
			unknown = append(unknown, ref)
		}
	}
	var mu sync.Mutex
	found := func(id kube.ID, object *kube.Object) {
		s.sight(id, object)
		mu.Lock()
		defer mu.Unlock()
		live[id] = object
	}
	// One refusal must not cancel the other reads: prefetch keeps what it can get.
	var group errgroup.Group
	for _, batch := range kube.Batches(unknown) {
		group.Go(func() error { return s.read(ctx, batch, found) })
	}
	return live, group.Wait()
}

// LiveOne returns the object, or nil.
func (s *Session) LiveOne(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	live, err := s.Live(ctx, ref)
	return live[ref.ID], err
}

// Refresh reads the object now.
func (s *Session) Refresh(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	object, err := s.Client.Get(ctx, ref)
	if err == nil {
		s.sight(ref.ID, object)
	}
	return object, err
}

func (s *Session) sight(id kube.ID, object *kube.Object) {
	if s.cache.put(id, object); object != nil {
		s.Mask.AddObject(object.Object)
	}
}

// read fetches objects of one kind and namespace.
func (s *Session) read(ctx context.Context, batch []kube.Ref, found func(kube.ID, *kube.Object)) error {
	if len(batch) >= listFrom {
		listed := make(map[string]*kube.Object, len(batch))
		for _, ref := range batch {
			listed[ref.Name] = nil
		}
		_, err := s.Client.Each(ctx, batch[0].Resource, batch[0].Namespace, metav1.ListOptions{}, func(object *kube.Object) {
			if _, wanted := listed[object.GetName()]; wanted {
				listed[object.GetName()] = object
			}
		})
		if err == nil {
			for _, ref := range batch {
				found(ref.ID, listed[ref.Name])
			}
		}
		if !apierrors.IsForbidden(err) {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, ref := range batch {
		group.Go(func() error {
			object, err := s.Client.Get(ctx, ref)
			if err == nil {
				found(ref.ID, object)
			}
			return err
		})
	}
	return group.Wait()
}

// prefetch reads, at once, what the steps will ask for one by one. A fault is
// left for the step that it concerns to meet, to retry and to report.
func (s *Session) prefetch(ctx context.Context) {
	if !s.homeHidden {
		s.cache.put(s.Home().ID, s.home)
	}
	wanted := map[kube.Ref]bool{}
	for _, objects := range s.outline.files {
		for _, ref := range Refs(objects) {
			wanted[ref] = true
		}
	}
	for _, name := range s.Record.Secrets {
		wanted[kube.Secrets.Ref(s.Namespace, name)] = true
	}
	_, _ = s.Live(kube.WithRequestOptions(ctx, func(h *kube.RequestOptions) { h.NoRetry = true }), slices.Collect(maps.Keys(wanted))...)
}

func (s *Session) claimsIn(ctx context.Context, namespace string) ([]*kube.Object, error) {
	return s.list(ctx, listKey{resource: kube.Claims, namespace: namespace})
}

// list has callers at the same moment share one request.
func (s *Session) list(ctx context.Context, key listKey) ([]*kube.Object, error) {
	s.cache.mu.Lock()
	shared := s.cache.lists[key]
	if shared == nil || time.Since(shared.at) > freshFor {
		shared = &listing{at: time.Now(), list: sync.OnceValues(func() ([]*kube.Object, error) {
			return s.Client.List(ctx, key.resource, key.namespace, key.selector)
		})}
		if s.cache.lists == nil {
			s.cache.lists = map[listKey]*listing{}
		}
		s.cache.lists[key] = shared
	}
	s.cache.mu.Unlock()
	return shared.list()
}

// JustSeen returns the object if it was read or written a moment ago, or else nil.
func (s *Session) JustSeen(ref kube.Ref) *kube.Object {
	if object, fresh := s.cache.get(ref); fresh {
		return object
	}
	return nil
}
