// Package live reads objects from the cluster, in few requests. It never writes.
package live

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
)

const (
	// Concurrency is how many objects are read or written at once.
	Concurrency = 48
	// maxAge lets a quick run act on what its preview read. Writes carry the
	// resource version that they were decided on, so none rests on a stale read.
	maxAge = 2 * time.Second
	// From this many objects of a kind, one list is cheaper than a get of each.
	listFrom = 8
)

// A Reader reads objects through a short-lived cache, and adds the Secrets among
// them to a mask. It is safe for concurrent use.
type Reader struct {
	client *kube.Client
	mask   *secret.Mask

	mu      sync.Mutex
	objects map[kube.ID]cached
	lists   map[listKey]cachedList
	empty   map[string]time.Time // when each namespace was known to be empty
	assumed map[kube.ID]*kube.Object
	// manifests holds, by ID, what objects are likely to equal.
	manifests sync.Map
}

type cached struct {
	object *kube.Object // nil if absent
	at     time.Time
}

type listKey struct {
	resource            kube.Resource
	namespace, selector string
}

type cachedList struct {
	list func() ([]*kube.Object, error)
	at   time.Time
}

// NewReader returns a reader with an empty cache.
func NewReader(client *kube.Client, mask *secret.Mask) *Reader {
	r := &Reader{client: client, mask: mask, assumed: map[kube.ID]*kube.Object{}}
	r.Invalidate()
	return r
}

// Invalidate empties the cache, after something that may have changed any object.
func (r *Reader) Invalidate() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.objects, r.lists, r.empty = map[kube.ID]cached{}, map[listKey]cachedList{}, map[string]time.Time{}
}

// Renew counts the cached objects as just read, however long the preview took to go through them.
func (r *Reader) Renew() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, entry := range r.objects {
		r.objects[id] = cached{entry.object, time.Now()}
	}
}

// Expect lets the object of this ID, once it is read, share memory with its manifest.
func (r *Reader) Expect(id kube.ID, manifest *kube.Object) { r.manifests.Store(id, manifest) }

// Shrink is for an object that has just come from the server, and that nothing else holds yet.
func (r *Reader) Shrink(id kube.ID, object *kube.Object) {
	if manifest, expected := r.manifests.Load(id); expected {
		kube.Share(object, manifest.(*kube.Object))
	}
}

// Put caches an object that was just read or written, or nil for an absent one.
func (r *Reader) Put(id kube.ID, object *kube.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.objects[id] = cached{object, time.Now()}
	maps.DeleteFunc(r.lists, func(key listKey, _ cachedList) bool { return id.Is(key.resource) })
}

// AssumeEmpty saves the reads in a namespace that is missing or new. If it is
// wrong the server says so, as an object that seems absent is written only if it is.
func (r *Reader) AssumeEmpty(namespace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.empty[namespace] = time.Now()
}

// AssumeExists stands in for an object that the user may not read.
func (r *Reader) AssumeExists(ref kube.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.assumed[ref.ID] = ref.New()
}

// LastSeen returns an object as it was last read, however long ago.
func (r *Reader) LastSeen(id kube.ID) (object *kube.Object, seen bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry, seen := r.objects[id]
	return entry.object, seen
}

// Cached returns an object if it was read or written a moment ago.
func (r *Reader) Cached(ref kube.Ref) (object *kube.Object, fresh bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if assumed := r.assumed[ref.ID]; assumed != nil {
		return assumed, true
	}
	entry, seen := r.objects[ref.ID]
	if !seen {
		return nil, time.Since(r.empty[ref.Namespace]) < maxAge
	}
	if time.Since(entry.at) >= maxAge || entry.object != nil && entry.object.GetAPIVersion() != ref.Resource.APIVersion() {
		return nil, false
	}
	return entry.object, true
}

// Get returns an object, or nil if there is none.
func (r *Reader) Get(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	if object, fresh := r.Cached(ref); fresh {
		return object, nil
	}
	return r.Refresh(ctx, ref)
}

// Refresh reads an object from the server, whatever is cached.
func (r *Reader) Refresh(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	object, err := r.client.Get(ctx, ref)
	if err == nil {
		r.observe(ref.ID, object)
	}
	return object, err
}

func (r *Reader) observe(id kube.ID, object *kube.Object) {
	r.Put(id, object)
	if object != nil {
		r.mask.AddObject(object.Object)
	}
}

// GetAll returns each object that it could read, as nil if it is absent. One
// refusal does not cancel the other reads.
func (r *Reader) GetAll(ctx context.Context, refs []kube.Ref) (map[kube.ID]*kube.Object, error) {
	found := make(map[kube.ID]*kube.Object, len(refs))
	batches := kube.Batches(slices.DeleteFunc(slices.Clone(refs), func(ref kube.Ref) bool {
		object, fresh := r.Cached(ref)
		if fresh {
			found[ref.ID] = object
		}
		return fresh
	}))
	var mu sync.Mutex
	return found, fanout.All(len(batches), len(batches), func(i int) error {
		return r.readBatch(ctx, batches[i], func(id kube.ID, object *kube.Object) {
			r.observe(id, object)
			mu.Lock()
			defer mu.Unlock()
			found[id] = object
		})
	})
}

// readBatch reads objects of one kind and namespace.
func (r *Reader) readBatch(ctx context.Context, batch []kube.Ref, found func(kube.ID, *kube.Object)) error {
	if len(batch) >= listFrom {
		listed := make(map[string]*kube.Object, len(batch))
		for _, ref := range batch {
			listed[ref.Name] = nil
		}
		_, err := r.client.Each(ctx, batch[0].Resource, batch[0].Namespace, metav1.ListOptions{}, func(object *kube.Object) {
			if _, wanted := listed[object.GetName()]; wanted {
				r.Shrink(kube.IDOf(object), object)
				listed[object.GetName()] = object
			}
		})
		for i := 0; i < len(batch) && err == nil; i++ {
			found(batch[i].ID, listed[batch[i].Name])
		}
		if !apierrors.IsForbidden(err) {
			return err
		}
	}
	return fanout.UntilError(len(batch), Concurrency, func(i int) error {
		object, err := r.client.Get(ctx, batch[i])
		if err == nil {
			found(batch[i].ID, object)
		}
		return err
	})
}

// List returns the objects that match a label selector. Callers share the slice.
func (r *Reader) List(ctx context.Context, resource kube.Resource, namespace, selector string) ([]*kube.Object, error) {
	key := listKey{resource, namespace, selector}
	r.mu.Lock()
	if time.Since(r.lists[key].at) > maxAge {
		r.lists[key] = cachedList{at: time.Now(), list: sync.OnceValues(func() ([]*kube.Object, error) {
			return r.client.List(ctx, resource, namespace, selector)
		})}
	}
	list := r.lists[key].list
	r.mu.Unlock()
	return list()
}
