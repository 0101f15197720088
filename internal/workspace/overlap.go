package workspace

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

// RefuseOverlap reports objects that two of the declared services would both
// have to own. The second to run would be refused, after the first had written.
func (s Services) RefuseOverlap() error {
	var faults []error
	owners, told := map[kube.ID]*Service{}, map[[2]*Service]bool{}
	for _, service := range s.Own() {
		owned := ownedAfter(service.Bundle.Task(bundle.Init).Operation)
		maps.Copy(owned, ownedAfter(service.Bundle.Task(bundle.Update).Operation))
		for _, id := range slices.SortedFunc(maps.Keys(owned), kube.ID.Compare) {
			switch pair := [2]*Service{owners[id], service}; {
			case owners[id] == nil:
				owners[id] = service
			case !told[pair]:
				told[pair] = true
				faults = append(faults, fmt.Errorf("service %s: %s: %s is declared by the service %s too; rename one, or give the step skip_if_exists",
					service.Name, owned[id], id, owners[id].Name))
			}
		}
	}
	return errors.Join(faults...)
}

// ownedAfter returns the objects that an operation must own and leaves in place,
// each with its file and line.
func ownedAfter(operation *bundle.Operation) map[kube.ID]string {
	owned := map[kube.ID]string{}
	for _, step := range operation.Steps {
		for _, manifest := range step.Manifests {
			id := manifest.ID
			if kube.LooksClusterScoped(id.GroupKind(), nil) {
				id = id.ClusterWide()
			}
			if step.Deletes {
				delete(owned, id)
			} else if bundle.Enforces(step) {
				owned[id] = fmt.Sprintf("%s:%d", step.Objects.Path, manifest.Line)
			}
		}
	}
	return owned
}
