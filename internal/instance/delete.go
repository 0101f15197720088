package instance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// A Cause is why an object is to be deleted.
type Cause string

// The causes. Only a step may delete what holds data.
const (
	ByStep     Cause = "a 'delete step"
	ByPrune    Cause = "--prune"
	ByRecreate Cause = "'recreate"
	// ByOrphaning is a recreate that leaves what the object owns in place.
	ByOrphaning Cause = "'recreate of a StatefulSet"
)

// Delete starts to delete an object. Every deletion passes through here, and so
// through the guard. An object that is not this instance's is kept.
func (s *Session) Delete(ctx context.Context, ref kube.Ref, live *kube.Object, cause Cause) (engine.Change, error) {
	return s.untilStill(ctx, ref, live, func(live *kube.Object) (engine.Change, error) {
		if live == nil {
			if s.real {
				s.drop(ref.ID)
			}
			return engine.Change{Verb: engine.Absent}, nil
		}
		if err := s.guard(ctx, ref, live, cause); err != nil {
			return engine.Change{}, err
		}
		if why := s.notOursToDelete(ref.ID, live); why != "" {
			s.Warn(ctx, "%s was not deleted: %s", ref.ID, why)
			return engine.Change{Verb: engine.Kept, Note: why}, nil
		}
		if ref.ID == s.Home().ID {
			if err := s.leaveHome(ctx); err != nil {
				return engine.Change{}, err
			}
		}
		return engine.Change{Verb: engine.Deleted}, s.remove(ctx, ref, live, cause)
	})
}

// notOursToDelete lets an unowned object go only if the taskserv never creates
// it: a step that names such an object can mean nothing else.
func (s *Session) notOursToDelete(id kube.ID, live *kube.Object) string {
	switch owner := s.owner(live); {
	case owner == s.String():
	case owner != "":
		return "it belongs to the taskserv instance " + owner
	case s.outline.declared[id] && !s.Adopt:
		return "planrun did not make it (--adopt would delete it)"
	}
	return ""
}

func (s *Session) remove(ctx context.Context, ref kube.Ref, live *kube.Object, cause Cause) error {
	if err := s.intend(ctx); err != nil {
		return err
	}
	uid, version, propagation := live.GetUID(), live.GetResourceVersion(), metav1.DeletePropagationBackground
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: &propagation}
	if ref.Is(kube.Claims) {
		options.Preconditions.ResourceVersion = &version // it may be protected in the meantime
	}
	if cause == ByOrphaning {
		propagation = metav1.DeletePropagationOrphan
	}
	if !s.real {
		options.DryRun = []string{metav1.DryRunAll}
	}
	if live.GetDeletionTimestamp() == nil {
		if err := s.Client.Delete(ctx, ref, options); err != nil {
			return err
		}
	}
	if s.real && ref.ID == s.Home().ID {
		s.Detach() // the record and the lock go with the namespace
	}
	return nil
}

// AwaitGone waits until the given objects no longer exist.
func (s *Session) AwaitGone(ctx context.Context, doomed map[kube.Ref]*kube.Object) error {
	if !s.real || len(doomed) == 0 {
		return nil
	}
	defer s.Forget()
	gone := func(ref kube.Ref, live *kube.Object) (bool, string) {
		if live == nil || live.GetUID() != doomed[ref].GetUID() {
			s.drop(ref.ID)
			return true, ""
		}
		if finalizers := live.GetFinalizers(); len(finalizers) > 0 {
			return false, fmt.Sprintf("%s to go: it is held by %s", ref.ID, strings.Join(finalizers, ", "))
		}
		return false, fmt.Sprintf("%s to go", ref.ID)
	}
	return s.Client.WaitUntil(ctx, slices.Collect(maps.Keys(doomed)), gone)
}

// DeleteAll deletes objects concurrently, and waits until they are gone.
func (s *Session) DeleteAll(ctx context.Context, objects []*Object, work Work) ([]engine.Change, error) {
	var mu sync.Mutex
	doomed := map[kube.Ref]*kube.Object{}
	changes, err := s.Each(ctx, objects, func(ctx context.Context, object *Object, live *kube.Object) (engine.Change, error) {
		change, err := work(ctx, object, live)
		if err == nil && change.Verb == engine.Deleted {
			mu.Lock()
			defer mu.Unlock()
			doomed[object.Ref] = live
		}
		return change, err
	})
	if err != nil {
		return changes, err
	}
	return changes, s.AwaitGone(ctx, doomed)
}

// HasRemains reports whether the plan would delete an object of the instance's.
func (s *Session) HasRemains(ctx context.Context) (bool, error) {
	var refs []kube.Ref
	for step, objects := range s.outline.between(0, len(s.outline.steps)) {
		if Deletes(step) {
			refs = append(refs, Refs(objects)...)
		}
	}
	live, err := s.Live(ctx, refs...)
	return slices.ContainsFunc(slices.Collect(maps.Values(live)), func(object *kube.Object) bool { return object != nil && s.Owns(object) }), err
}
