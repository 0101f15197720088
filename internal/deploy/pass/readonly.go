package pass

import (
	"context"
	"errors"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// This file is what a read-only preview does about the rights that its user lacks.

const (
	mayNotRead   = "this user may not read it"
	needsRights  = "that takes rights which this user lacks"
	holdsUnknown = "it holds secrets that this run does not know"
)

// excuses reports whether a read-only preview has to do without what err is about.
func (p *Pass) excuses(err error) bool {
	refusal, refused := errors.AsType[*guard.Refusal](err)
	return p.Client.Excuses(err) || p.Client.IsReadOnly() && refused && refusal.Reason == guard.Unverifiable
}

// Excuse turns such an error into a warning that something was not checked.
func (p *Pass) Excuse(ctx context.Context, what string, err error) error {
	if !p.excuses(err) {
		return err
	}
	notify(ctx, "not checked: %s; %s", what, needsRights)
	return nil
}

// withUnknown marks a change to an object whose secrets could not be compared.
func withUnknown(change engine.Change) engine.Change {
	if change.Verb == engine.Unchanged {
		return engine.Unchecked("", engine.Unknown, holdsUnknown)
	}
	if change.Note == "" {
		change.Note = "unchecked in part: " + holdsUnknown
	}
	return change
}

// inferRecord stands in for a record that the user may not read, going by the objects that name the instance as their owner.
func (s *State) inferRecord(ctx context.Context) error {
	ctx = kube.WithRequestOptions(ctx, func(o *kube.RequestOptions) { o.NoWarnings = true })
	// An API that is down would otherwise be retried until the timeout.
	resources, err := s.Client.DeletableResources(kube.WithRequestOptions(ctx, func(o *kube.RequestOptions) { o.NoRetry = true }))
	if err != nil {
		resources = []kube.Resource{kube.Deployments, kube.StatefulSets, kube.DaemonSets, kube.Services, kube.ConfigMaps, kube.Claims, kube.Jobs}
	}
	resources = slices.DeleteFunc(resources, func(r kube.Resource) bool { return r.Kind == "Event" })
	s.Record, s.RecordInferred = &state.Record{}, true
	var mu sync.Mutex
	return fanout.First(fanout.UntilError(len(resources), live.Concurrency, func(i int) error {
		items, err := s.Client.Metadata(ctx, resources[i], s.Namespace, metav1.ListOptions{})
		mu.Lock()
		defer mu.Unlock()
		for _, item := range items {
			// A controller may copy the annotation, as from a Deployment to its ReplicaSets.
			applied := slices.ContainsFunc(item.ManagedFields, func(m metav1.ManagedFieldsEntry) bool { return m.Manager == kube.Manager })
			id := resources[i].Ref(s.Namespace, item.Name).ID
			// The instance's own namespace has its mark even if no step made it, and then is in no inventory.
			if applied && item.Annotations[bundle.OwnerAnnotation] == s.String() && id != s.NamespaceRef().ID {
				s.Record.Inventory = append(s.Record.Inventory, state.Entry{ID: id, UID: string(item.UID)})
				s.Record.Installed = s.Record.Installed || !id.Is(kube.Namespaces, kube.Claims, kube.Volumes, kube.CRDs) // a delete keeps those
			}
		}
		return live.IgnoreForbidden(err)
	}))
}
