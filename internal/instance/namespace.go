package instance

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// censusTimeout keeps a dead aggregated API from holding a refusal back.
const censusTimeout = 20 * time.Second

// HomeStep returns the step that creates the instance's namespace, or nil.
func (s *Session) HomeStep() *engine.Step {
	if i := slices.IndexFunc(s.outline.uses[s.Home().ID], Creates); i >= 0 {
		return s.outline.uses[s.Home().ID][i]
	}
	return nil
}

// Found creates the instance's namespace, which the lock and the record need
// before any step runs. It uses the plan's own manifest, so that the namespace
// is as that step would have made it. It returns the new site, or nil if another run was first.
func (s *Session) Found(ctx context.Context) (*Site, error) {
	manifest := s.mark(s.Home().New().Object)
	if step := s.HomeStep(); step != nil {
		objects := s.outline.objectsOf(step)
		manifest = objects[slices.IndexFunc(objects, func(o *Object) bool { return o.ID == s.Home().ID })].Manifest
	}
	home, err := s.Client.Apply(ctx, s.Home(), onlyIfAbsent(manifest), kube.Write{})
	if isMoved(err) || len(conflictsIn(err)) > 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	store := &state.Store{Client: s.Client, Namespace: s.Namespace, Name: s.Name}
	return &Site{Store: store, Record: &state.Record{}, Founded: true, home: home, vacant: true}, nil
}

// leaveHome comes before the instance's own namespace is deleted. The record and
// the lock go with it, so nothing that needs them may remain.
func (s *Session) leaveHome(ctx context.Context) error {
	home := s.Home().ID
	if last := s.outline.lastWrite(home, len(s.outline.steps)); last != nil && Creates(last) {
		return &GuardError{Object: home, Why: fmt.Sprintf("it holds the state and the lock of this run, which step %s would need; run delete and then init", last.Number)}
	}
	if knowsLeftovers := s.Partial == nil; !knowsLeftovers {
		return nil
	}
	leftovers, err := s.Leftovers(ctx, s.Prune)
	for _, change := range leftovers {
		if s.real && change.Verb == engine.Deleted {
			engine.CallFrom(ctx).Changed(engine.Change{Object: change.Object, Verb: change.Verb, Note: "pruned"})
		}
	}
	for _, id := range s.inventoried() {
		if !s.Prune && id.Namespace != s.Namespace && !s.IsDeclared(id) && !s.deletes(id) {
			return &GuardError{Object: home, Why: fmt.Sprintf("it holds the only record of the leftover %s; use --prune", id)}
		}
	}
	return err
}

// objectionToNamespace looks at everything in a namespace, and objects to what
// is protected or is not this instance's. If it cannot look, it objects too.
func (s *Session) objectionToNamespace(ctx context.Context, namespace *kube.Object) (string, error) {
	if namespace.GetDeletionTimestamp() != nil {
		return "", nil
	}
	contents, clusterKinds, err := s.census(ctx, namespace.GetName())
	if err != nil {
		return fmt.Sprintf("what it holds cannot be checked (%v)", err), nil
	}
	var foreign []string
	for id, metadata := range contents {
		if id.Is(kube.Claims) && metadata.Annotations[ProtectedAnnotation] == "true" {
			if !s.accountsFor(id, metadata, clusterKinds) {
				return fmt.Sprintf("it holds the protected %s, which is not %s's", id, s), nil
			}
			return fmt.Sprintf("it holds the protected %s; %s", id, s.wayOut(kube.Claims.Ref(id.Namespace, id.Name).New())), nil
		}
		tenant := metadata.Labels[state.InstanceLabel]
		if !s.accountsFor(id, metadata, clusterKinds) && (tenant == "" || !s.hasLeft(ctx, id.Namespace, tenant)) {
			foreign = append(foreign, id.Kind+"/"+id.Name)
		}
	}
	for id := range contents {
		if id.Is(kube.Secrets) && id.Namespace == s.Namespace && s.IsKeySecret(id.Name) {
			goes := func(holder *kube.Object) bool { return kube.IDOf(holder).Is(kube.Claims) || s.deletesOwn(holder) }
			if why, err := s.objectionToKey(ctx, id.Name, goes); why != "" || err != nil {
				return why, err
			}
		}
	}
	return s.objectionToForeign(foreign), nil
}

// hasLeft reports whether another instance's state is only its history: the
// instance is deleted, and has nothing elsewhere that the record alone knows of.
func (s *Session) hasLeft(ctx context.Context, namespace, name string) bool {
	site, err := Survey(ctx, s.Client, namespace, name)
	return err == nil && !site.IsPresent() && site.Holder == "" &&
		!slices.ContainsFunc(site.Record.Leftovers, func(id kube.ID) bool { return id.Namespace != namespace })
}

// accountsFor reports whether an object may go with its namespace: it is this
// instance's, or Kubernetes made it, or it is judged by its owner.
func (s *Session) accountsFor(id kube.ID, metadata metav1.ObjectMeta, clusterKinds []string) bool {
	if owner := metadata.Annotations[OwnerAnnotation]; owner != "" && len(metadata.OwnerReferences) == 0 {
		return owner == s.String()
	}
	switch {
	case id.Kind == "Event", id.Kind == "Endpoints" && id.Group == "",
		id.Kind == "ServiceAccount" && id.Name == "default",
		id.Is(kube.ConfigMaps) && (id.Name == "kube-root-ca.crt" || id.Name == "openshift-service-ca.crt"),
		id.Namespace == s.Namespace && metadata.Labels[state.InstanceLabel] == s.Name,
		s.entry(id).UID == string(metadata.UID),
		s.deletes(id) && !s.outline.declared[id]:
		return true
	case len(metadata.OwnerReferences) > 0:
		return !slices.ContainsFunc(metadata.OwnerReferences, func(o metav1.OwnerReference) bool { return slices.Contains(clusterKinds, o.Kind) })
	case id.Is(kube.Claims):
		for set, manifest := range declaredBy(s.plans(), Creates) {
			if _, _, made := ClaimOf(manifest, id.Name); made && set.Namespace == id.Namespace {
				return true
			}
		}
	}
	return false
}

// census lists all that is in a namespace, and the kinds that are in none.
func (s *Session) census(ctx context.Context, namespace string) (contents map[kube.ID]metav1.ObjectMeta, clusterKinds []string, err error) {
	ctx, cancel := context.WithTimeout(kube.WithRequestOptions(ctx, func(h *kube.RequestOptions) { h.NoWarnings = true }), censusTimeout)
	defer cancel()
	resources, err := s.Client.DeletableResources(ctx)
	if err != nil {
		return nil, nil, err
	}
	contents = map[kube.ID]metav1.ObjectMeta{}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for _, resource := range resources {
		if !resource.Namespaced {
			clusterKinds = append(clusterKinds, resource.Kind)
			continue
		}
		group.Go(func() error {
			items, err := s.Client.Metadata(ctx, resource, namespace, metav1.ListOptions{})
			mu.Lock()
			defer mu.Unlock()
			for _, item := range items {
				contents[resource.Ref(namespace, item.Name).ID] = item.ObjectMeta
			}
			return err
		})
	}
	return contents, clusterKinds, group.Wait()
}
