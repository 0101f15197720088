package journal

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// An Inventory lists the objects that an instance made or was about to make, and
// so tells whose a live object is. It is safe for concurrent use.
type Inventory struct {
	instance bundle.Instance
	mu       sync.Mutex
	entries  map[kube.ID]state.Entry
}

// NewInventory returns an instance's inventory.
func NewInventory(instance bundle.Instance, entries []state.Entry) *Inventory {
	v := &Inventory{instance: instance, entries: make(map[kube.ID]state.Entry, len(entries))}
	for _, entry := range entries {
		v.entries[entry.ID] = entry
	}
	return v
}

// Entries returns the inventory, in order.
func (v *Inventory) Entries() []state.Entry {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.SortedFunc(maps.Values(v.entries), func(a, b state.Entry) int { return a.Compare(b.ID) })
}

// IDs returns the objects that match, in order.
func (v *Inventory) IDs(matches func(kube.ID) bool) []kube.ID {
	v.mu.Lock()
	ids := slices.Collect(maps.Keys(v.entries))
	v.mu.Unlock()
	ids = slices.DeleteFunc(ids, func(id kube.ID) bool { return !matches(id) })
	slices.SortFunc(ids, kube.ID.Compare)
	return ids
}

// Get returns an object's entry. Its UID is empty until a write is known to have landed.
func (v *Inventory) Get(id kube.ID) state.Entry {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.entries[id]
}

// Add enters objects that are about to be written, and reports whether any was new.
func (v *Inventory) Add(ids ...kube.ID) (added bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, id := range ids {
		if _, known := v.entries[id]; !known {
			v.entries[id], added = state.Entry{ID: id}, true
		}
	}
	return added
}

// Put sets an object's entry.
func (v *Inventory) Put(entry state.Entry) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.entries[entry.ID] = entry
}

// Remove forgets an object.
func (v *Inventory) Remove(id kube.ID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.entries, id)
}

// OwnerOf names the instance that owns an object, or is empty if none does.
func (v *Inventory) OwnerOf(live *kube.Object) string {
	if owner := kube.Annotation(live, bundle.OwnerAnnotation); owner != "" {
		return owner
	}
	// A `kubectl replace` strips the annotation, but leaves the UID.
	if uid := v.Get(kube.IDOf(live)).UID; uid != "" && uid == string(live.GetUID()) {
		return v.instance.String()
	}
	return ""
}

// Owns reports whether an object is this instance's.
func (v *Inventory) Owns(live *kube.Object) bool { return v.OwnerOf(live) == v.instance.String() }

// RefuseOthers returns an error if an object belongs to another instance.
func (v *Inventory) RefuseOthers(live *kube.Object) error {
	if owner := v.OwnerOf(live); owner != "" && owner != v.instance.String() {
		return fmt.Errorf("%s belongs to the taskserv instance %s, not to %s; give one of them another name", kube.IDOf(live), owner, v.instance)
	}
	return nil
}
