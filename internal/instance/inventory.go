package instance

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// inventoried lists the inventory, in order.
func (s *Session) inventoried() []kube.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(s.inventory), kube.ID.Compare)
}

// Installed returns the objects of the inventory that match, under whichever
// version of their API the cluster serves today. Those whose kind is gone, are gone.
func (s *Session) Installed(ctx context.Context, matches func(kube.ID) bool) ([]*Object, error) {
	var objects []*Object
	for _, id := range s.inventoried() {
		if !matches(id) {
			continue
		}
		resource, err := s.Client.Resource(ctx, id.GroupKind().WithVersion(""))
		if err != nil && !kube.IsUnknownKind(err) {
			return nil, err
		}
		objects = append(objects, &Object{Ref: kube.Ref{ID: id, Resource: resource}, Unserved: err})
	}
	return objects, nil
}

// IsDeclared reports whether a step of some operation creates the object.
func (s *Session) IsDeclared(id kube.ID) bool { return s.outline.declared[id] }

// WasWritten reports whether the object is known to have been created.
func (s *Session) WasWritten(id kube.ID) bool { return s.entry(id).UID != "" }

func (s *Session) entry(id kube.ID) state.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inventory[id]
}

// foresee enters objects in the inventory, and reports whether any was new to it.
func (s *Session) foresee(ids ...kube.ID) (added bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if _, known := s.inventory[id]; !known {
			s.inventory[id], added = state.Entry{ID: id}, true
		}
	}
	return added
}

// noteApplied records the outcome of an apply, or of its dry run.
func (s *Session) noteApplied(id kube.ID, manifest, live, result *kube.Object, verb engine.Verb) {
	var entry state.Entry
	switch {
	case s.real:
		s.cache.put(id, result)
		entry = state.Entry{ID: id, UID: string(result.GetUID()), Digest: digest(manifest, result)}
	case verb == engine.Unchanged:
		entry = state.Entry{ID: id, UID: string(live.GetUID()), Digest: digest(manifest, live)}
	}
	rolls := !s.real && live != nil && id.HasRollout() &&
		!reflect.DeepEqual(kube.Field[any](live, "spec", "template"), kube.Field[any](result, "spec", "template"))

	s.mu.Lock()
	defer s.mu.Unlock()
	if entry.UID != "" {
		s.inventory[id] = entry
	}
	if s.real {
		delete(s.Record.ReplicaCounts, id.String())
	}
	if s.real && id.Is(kube.CRDs) && verb == engine.Updated {
		s.redefined[kube.DefinedBy(result)] = time.Now()
	}
	if rolls && !slices.Contains(s.run.RolledOut, id) {
		s.run.RolledOut = append(s.run.RolledOut, id)
	}
}

// noteExisting keeps an object that a step skipped in the inventory only if it
// is this instance's: skipping is not adopting.
func (s *Session) noteExisting(id kube.ID, live *kube.Object) {
	if !s.Owns(live) {
		s.drop(id)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inventory[id] = state.Entry{ID: id, UID: string(live.GetUID()), Digest: s.inventory[id].Digest}
}

func (s *Session) drop(id kube.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.inventory, id)
	delete(s.Record.ConfigDigests, id.String())
}
