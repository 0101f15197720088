package apply

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/patch"
)

// A Footprint is what a run does to one object, as far as the fields that it touches go.
type Footprint struct {
	// Manifests are those that it applies.
	Manifests []*kube.Object
	// TakesAll means that it deletes or adopts the object, and so also removes what kubectl or Helm set.
	TakesAll       bool
	ForceConflicts bool
}

// An Observation is the live fields within a footprint, at one moment. A status is
// never among them, nor is a field that the run leaves to a controller.
type Observation struct {
	// Fields holds a digest of each, by path.
	Fields map[string]string

	// yielded holds the paths that a manifest sets, and that the run would leave as they are.
	yielded map[string]bool
	// planned holds a digest of what the manifests set, and changedBy the other manager that has a field.
	planned, changedBy map[string]string
	// scaled means that someone has scaled the workload, and the run would keep that count.
	scaled bool
}

// Observe looks at a live object.
func (f Footprint) Observe(live *kube.Object) Observation {
	o := Observation{Fields: map[string]string{}, yielded: map[string]bool{}, planned: map[string]string{}, changedBy: map[string]string{}}
	managers := managersOf(live, func(m manager) bool { return m.Subresource != "status" })
	those := func(matches func(manager) bool) []manager {
		return slices.DeleteFunc(slices.Clone(managers), func(m manager) bool { return !matches(m) })
	}
	foreign := those(manager.isForeign)
	dropped := fieldsOf(those(func(m manager) bool {
		return m.isApplier() || f.TakesAll && m.isForeign() && (m.isDeployer() || m.isKubectl())
	}))
	var fitted []*kube.Object
	for _, manifest := range f.Manifests {
		manifest = withoutPlaceholders(patch.YieldIgnored(manifest, live), live, foreign)
		manifest, _ = (&takeover{fields: fieldpath.NewSet()}).fitSize(manifest, live, fieldsOf(foreign))
		fitted = append(fitted, manifest)
	}

	for path := range fieldsOf(managers).Leaves().All() {
		name, touched := path.String(), dropped.Has(path) && !path.Equals(replicasPath)
		for i, manifest := range f.Manifests {
			if declared, depth := lookup(manifest, path); depth == len(path) {
				touched, o.planned[name], o.yielded[name] = true, Sum(declared), !reflect.DeepEqual(declared, valueAt(fitted[i], path))
				// Others may fill an empty record, and the apply leaves what they put there.
				if record, isRecord := declared.(map[string]any); isRecord && len(record) == 0 && dropped.Has(path) {
					o.yielded[name] = true
				}
			}
		}
		if touched && !o.yielded[name] {
			o.Fields[name] = Sum(valueAt(live, path))
		}
		if i := slices.IndexFunc(foreign, func(m manager) bool { return m.fields.Has(path) }); i >= 0 {
			o.changedBy[name] = foreign[i].Manager
		}
	}
	o.observeReplicas(f, live)
	return o
}

// observeReplicas follows [Replicas.Fit]: an autoscaler's count always stands, and another's unless the run forces its own.
func (o *Observation) observeReplicas(f Footprint, live *kube.Object) {
	name := replicasPath.String()
	for _, manifest := range f.Manifests {
		if count, sets := ReplicasOf(manifest); sets {
			o.planned[name] = Sum(count)
		}
	}
	for manager, subresource := range replicaManagers(live) {
		switch {
		case subresource != "scale":
		case manager == controllerManager:
			o.yielded[name] = true
			delete(o.Fields, name)
		case !f.ForceConflicts:
			o.scaled, o.changedBy[name] = true, manager
			delete(o.Fields, name)
		}
	}
}

// Moved describes the fields that are not as an earlier observation had them. Once
// the run has begun, it may have changed any itself, so only those of other managers count.
func (o Observation) Moved(then map[string]string, begun bool) (moved []string) {
	paths := maps.Clone(o.Fields)
	maps.Copy(paths, then)
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		was, now, by := then[path], o.Fields[path], o.changedBy[path]
		isReplicas := path == replicasPath.String()
		switch {
		case was == now, o.yielded[path], begun && (by == "" || isReplicas && o.scaled):
		case was == "" && now == o.planned[path]: // it is what the run would set
		case isReplicas && o.scaled && was == o.planned[path]: // the plan would not have changed it
		case by != "":
			moved = append(moved, fmt.Sprintf("%s was changed by %q", path, by))
		case now == "":
			moved = append(moved, path+" was removed")
		default:
			moved = append(moved, path+" was changed")
		}
	}
	return moved
}
