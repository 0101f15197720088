package validate

import (
	"errors"
	"fmt"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

// An object is a manifest, and where it is from.
type object struct {
	*kube.Object
	// id has the taskserv's namespace if the manifest has none, whatever the kind's scope.
	id   kube.ID
	step *engine.Step
	// place is its file and line.
	place string
}

func objectsOf(plan *engine.Plan, step *engine.Step) []object {
	var objects []object
	for i, manifest := range bundle.ManifestsIn(step.File, plan.Namespace) {
		if manifest.Kind != "" && manifest.Name != "" { // the step's own check reports the others
			objects = append(objects, object{Object: manifest.Object, id: manifest.ID, step: step, place: bundle.Where(step.File, step.File.Documents[i])})
		}
	}
	return objects
}

func effectsOf(plan *engine.Plan, step *engine.Step) engine.Effects {
	return actions.Builtin().Effects(plan, step)
}

// declaredBy returns the objects that the plans create, listing each file once.
func declaredBy(plans ...*engine.Plan) []object {
	var objects []object
	seen := map[*engine.File]bool{}
	for _, plan := range plans {
		for step := range plan.Active() {
			if effectsOf(plan, step).Creates && !seen[step.File] {
				seen[step.File], objects = true, append(objects, objectsOf(plan, step)...)
			}
		}
	}
	return objects
}

// fault puts the object's file and line before each problem that is not empty. It
// leaves out the name, so that a fault reads the same with any values.
func (o object) fault(problems ...string) error {
	var faults []error
	for _, problem := range problems {
		if problem != "" {
			faults = append(faults, fmt.Errorf("%s: %s: %s", o.place, o.id.Kind, problem))
		}
	}
	return errors.Join(faults...)
}

// forgotten reports what init creates and delete leaves behind. Objects that hold
// data may stay, and so may those that init applies with skip_if_exists.
// A source's own delete decides which of its objects stay.
func forgotten(install, remove *engine.Plan, sourceOf func(*engine.File) string) error {
	deleted := map[kube.ID]bool{}
	emptied, uninstalled := map[string]bool{}, map[string]bool{}
	for step := range remove.Active() {
		if !effectsOf(remove, step).Deletes {
			continue
		}
		for _, o := range objectsOf(remove, step) {
			deleted[o.id], uninstalled[sourceOf(step.File)] = true, true
			if o.id.Is(kube.Namespaces) {
				emptied[o.id.Name] = true
			}
		}
	}
	objects := declaredBy(install)
	var crds []*kube.Object
	for _, o := range objects {
		if o.id.Is(kube.CRDs) {
			crds = append(crds, o.Object)
		}
	}
	var faults []error
	for _, o := range objects {
		kept := o.step.SkipIfExists || kube.KeptByHelm(o.Object) || o.id.Is(kube.Namespaces, kube.Claims, kube.Volumes, kube.CRDs)
		expires := o.id.Is(kube.Jobs) && kube.Field[any](o.Object, "spec", "ttlSecondsAfterFinished") != nil
		goes := deleted[o.id] || emptied[o.id.Namespace] && !kube.LooksClusterScoped(o.id.GroupKind(), crds)
		field := fmt.Sprintf("file = %q", o.step.File.Name)
		if source := sourceOf(o.step.File); source != "" {
			field, kept = fmt.Sprintf("source = %q", source), kept || uninstalled[source] || kube.IsHook(o.Object)
		}
		if !kept && !expires && !goes {
			faults = append(faults, o.fault(fmt.Sprintf(
				"init creates it and delete forgets it; add { action = 'delete, %s }, or skip_if_exists if it is to stay", field)))
		}
	}
	return errors.Join(faults...)
}
