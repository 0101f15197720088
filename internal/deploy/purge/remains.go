// Package purge removes what a delete has kept of an instance: objects, data, keys, and
// last the state, so that a purge which is cut short can find the rest.
package purge

import (
	"context"
	"maps"
	"slices"

	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/kube"
)

// remains are what the cluster still has of an instance.
type remains struct {
	// owned have the instance's mark, and setClaims were made by its StatefulSets.
	owned, setClaims []kube.Ref
	// volumes hold or held its claims, and planrun has protected them at some time.
	volumes []*kube.Object
}

// A search knows the names that an instance's objects may have.
type search struct {
	*pass.State
	inventory *journal.Inventory
	named     map[kube.ID]bool
	series    []kube.ID
}

func find(ctx context.Context, s *pass.State) (found remains, err error) {
	if s.Record.LastDeploy() == nil {
		return found, nil // nothing says that it has been deleted
	}
	q := newSearch(ctx, s)
	if found.owned, err = q.owned(ctx); err != nil {
		return found, err
	}
	if found.setClaims, err = q.setClaims(ctx); err != nil {
		return found, err
	}
	found.volumes, err = q.volumes(ctx, slices.Concat(found.owned, found.setClaims))
	return found, err
}

func newSearch(ctx context.Context, s *pass.State) search {
	q := search{State: s, inventory: journal.NewInventory(s.Instance, s.Record.Inventory), named: map[kube.ID]bool{}, series: slices.Clone(s.Record.ClaimSeries)}
	for _, entry := range s.Record.Inventory {
		q.named[entry.ID] = true
	}
	for _, name := range s.Record.Secrets {
		q.named[kube.Secrets.Ref(s.Namespace, name).ID] = true
	}
	// The inventory leaves out a chart's hooks, and a record of an older planrun has no series.
	// An earlier purge may have taken the snapshot, but only once all that it names had gone.
	if snapshot, err := s.History.Current(ctx); err == nil {
		for _, id := range snapshot.OtherObjects {
			q.named[id] = true
		}
		for id, manifest := range snapshot.ByID() {
			q.named[id], q.series = true, append(q.series, volumes.ClaimSeries(manifest, s.Namespace)...)
		}
	}
	return q
}

func (q search) owned(ctx context.Context) ([]kube.Ref, error) {
	resolver, refs := apply.Resolver{Client: q.Client}, map[kube.Ref]bool{}
	for id := range q.named {
		object, err := resolver.ByID(ctx, id)
		if err != nil {
			return nil, err
		}
		if object.UnknownKind == nil && object.ID != q.NamespaceRef().ID {
			refs[object.Ref] = true
		}
	}
	sorted := slices.SortedFunc(maps.Keys(refs), func(a, b kube.Ref) int { return a.Compare(b.ID) })
	found, err := q.Live.GetAll(ctx, sorted)
	return slices.DeleteFunc(sorted, func(ref kube.Ref) bool { return found[ref.ID] == nil || !q.inventory.Owns(found[ref.ID]) }), err
}

// setClaims leaves out those that somebody's StatefulSet of the same name has taken over.
func (q search) setClaims(ctx context.Context) (found []kube.Ref, err error) {
	namespaces := map[string]bool{}
	for _, id := range q.series {
		namespaces[id.Namespace] = true
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		claims, err := q.Live.Claims(ctx, namespace)
		if err != nil {
			return nil, err
		}
		sets, err := q.Live.List(ctx, kube.StatefulSets, namespace, "")
		if live.IgnoreForbidden(err) != nil {
			return nil, err
		}
		for _, claim := range claims {
			takenOver := slices.ContainsFunc(sets, func(set *kube.Object) bool { return volumes.Makes(set, claim.GetName()) && !q.inventory.Owns(set) })
			if volumes.InSeries(kube.IDOf(claim), q.series) && q.inventory.OwnerOf(claim) == "" && !takenOver {
				found = append(found, kube.Claims.Ref(namespace, claim.GetName()))
			}
		}
	}
	return found, nil
}

// volumes finds those whose claim is to go, or was the instance's and has gone.
func (q search) volumes(ctx context.Context, going []kube.Ref) (found []*kube.Object, err error) {
	marked, err := volumes.Marked(ctx, q.Live, q.Namespace)
	for _, volume := range marked {
		id := volumes.ClaimID(volume)
		if !q.named[id] && !volumes.InSeries(id, q.series) || q.inventory.OwnerOf(volume) != "" {
			continue
		}
		ref := kube.Claims.Ref(id.Namespace, id.Name)
		claim, err := q.Live.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		if claim == nil || slices.Contains(going, ref) {
			found = append(found, volume)
		}
	}
	return found, err
}
