package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/clock"
)

// relistInterval prevents a busy loop when every watch is closed at once.
const relistInterval = 100 * time.Millisecond

// A Watcher keeps caches of live objects, until it is closed.
type Watcher struct {
	client  *Client
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	changed chan struct{}
}

// Watch returns a watcher with no caches yet.
func (c *Client) Watch(ctx context.Context) *Watcher {
	ctx, cancel := context.WithCancel(ctx)
	return &Watcher{client: c, ctx: ctx, cancel: cancel, changed: make(chan struct{}, 1)}
}

// Changed receives after any cache has changed.
func (w *Watcher) Changed() <-chan struct{} { return w.changed }

// Close ends the watches.
func (w *Watcher) Close() {
	w.cancel()
	w.running.Wait()
}

// A Cache is a live copy of the objects that match a selector.
type Cache struct {
	mu      sync.Mutex
	objects map[string]*Object // by name; nil until the first list
	deleted map[string]*Object // the last state of those that were deleted
	err     error
}

// Cache starts to list and watch the objects that match. Whenever the watch ends, it does both again.
func (w *Watcher) Cache(resource Resource, namespace string, match metav1.ListOptions) *Cache {
	cache := &Cache{deleted: map[string]*Object{}}
	update := func(edit func()) {
		cache.mu.Lock()
		edit()
		cache.mu.Unlock()
		select {
		case w.changed <- struct{}{}:
		default:
		}
	}
	w.running.Go(func() {
		for {
			err := w.listAndWatch(resource, namespace, match, cache, update)
			if err != nil && w.ctx.Err() == nil && !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
				update(func() { cache.err = err })
				return
			}
			if clock.Sleep(w.ctx, relistInterval) != nil {
				return
			}
		}
	})
	return cache
}

func (w *Watcher) listAndWatch(resource Resource, namespace string, match metav1.ListOptions, cache *Cache, update func(func())) error {
	listed := map[string]*Object{}
	version, err := w.client.Each(w.ctx, resource, namespace, match, func(object *Object) { listed[object.GetName()] = object })
	if err != nil && !apierrors.IsNotFound(err) { // a kind whose CRD is gone has no objects
		return err
	}
	update(func() { cache.objects = listed })
	if err != nil {
		return nil
	}

	match.ResourceVersion = version
	stream, err := w.client.dynamicFor(resource, namespace).Watch(w.ctx, match)
	if apierrors.IsForbidden(err) {
		return err
	}
	if err != nil {
		return nil // the next list tells whether the error persists
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		object, isObject := event.Object.(*Object)
		switch {
		case !isObject || event.Type == watch.Error:
			return nil
		case event.Type == watch.Deleted:
			update(func() {
				delete(cache.objects, object.GetName())
				cache.deleted[object.GetName()] = object
			})
		case event.Type != watch.Bookmark:
			update(func() { cache.objects[object.GetName()] = object })
		}
	}
	return nil
}

// CacheEach returns a cache that holds each of the objects, with one watch
// for each kind in each namespace.
func (w *Watcher) CacheEach(refs []Ref) map[ID]*Cache {
	caches := map[ID]*Cache{}
	for _, batch := range Batches(refs) {
		var match metav1.ListOptions
		if len(batch) == 1 {
			match.FieldSelector = fields.OneTermEqualSelector("metadata.name", batch[0].Name).String()
		}
		cache := w.Cache(batch[0].Resource, batch[0].Namespace, match)
		for _, ref := range batch {
			caches[ref.ID] = cache
		}
	}
	return caches
}

// Get returns the object, or nil. The result means nothing until synced is true.
func (m *Cache) Get(name string) (object *Object, synced bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.objects[name], m.objects != nil, m.err
}

// Deleted returns the last state of an object that was seen to be deleted, or nil.
func (m *Cache) Deleted(name string) *Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.deleted[name]
}

// All returns the objects seen so far, by name.
func (m *Cache) All() []*Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Values(m.objects), func(a, b *Object) int { return strings.Compare(a.GetName(), b.GetName()) })
}

// Batches groups references by what one list can return: a kind in a namespace.
func Batches(refs []Ref) [][]Ref {
	var batches [][]Ref
	index := map[Ref]int{}
	for _, ref := range refs {
		key := ref.Resource.Ref(ref.Namespace, "")
		if _, started := index[key]; !started {
			index[key], batches = len(batches), append(batches, nil)
		}
		batches[index[key]] = append(batches[index[key]], ref)
	}
	return batches
}

// WaitUntil watches objects until done holds for each. done gets nil for an absent
// object, and otherwise says what is still awaited, which is reported.
func (c *Client) WaitUntil(ctx context.Context, refs []Ref, done func(Ref, *Object) (ok bool, awaited string)) error {
	watcher := c.Watch(ctx)
	defer watcher.Close()
	caches := watcher.CacheEach(refs)
	for last := "the server to answer"; len(refs) > 0; {
		object, synced, err := caches[refs[0].ID].Get(refs[0].Name)
		if err != nil {
			return refs[0].wrap(err)
		}
		if synced {
			ok, awaited := done(refs[0], object)
			if ok {
				refs = refs[1:]
				continue
			}
			if awaited != last {
				last = awaited
				Notify(ctx, engine.EventWaiting, awaited)
			}
		}
		select {
		case <-watcher.Changed():
		case <-ctx.Done():
			return fmt.Errorf("still waiting for %s", last)
		}
	}
	return nil
}
