package bundle

import (
	"iter"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// The operations that set what is installed.
const (
	Init   = "init"
	Update = "update"
	Delete = "delete"
)

// Purge names the run that removes what a delete has kept.
const Purge = "purge"

// An Operation is a plan, with what each of its steps does to which object.
type Operation struct {
	Plan *engine.Plan
	// Steps are those that will run, in order.
	Steps []*Step
	// Restores is the revision that a rollback goes back to.
	Restores int
	// Purges tells planrun's own purge from an author's operation of that name.
	Purges bool

	byNumber map[string]*Step
	byObject map[kube.ID][]*Step
}

// A Step is a step of a plan, with its effects.
type Step struct {
	*engine.Step
	engine.Effects
	// Index is its place in [Operation.Steps].
	Index     int
	Manifests []Manifest
}

// ActsOnObjects reports whether the step declares any effect on Kubernetes objects.
func (s *Step) ActsOnObjects() bool { return s.Objects != nil || s.Secret != "" || s.Claim != "" }

// A Manifest is one object of a step, as it was written. The scope of its kind is
// unknown offline, so its ID has the instance's namespace unless it names another.
type Manifest struct {
	kube.ID
	Object *kube.Object
	Line   int
}

// NewOperation analyses a plan. It numbers a copy of the steps, as the journal
// tells steps apart by their numbers.
func NewOperation(plan *engine.Plan, actions engine.Actions) *Operation {
	numbered := *plan
	numbered.Steps = cloneSteps(plan.Steps)
	engine.NumberSteps(numbered.Steps)
	o := &Operation{Plan: &numbered, byNumber: map[string]*Step{}, byObject: map[kube.ID][]*Step{}}
	for active := range o.Plan.Active() {
		step := &Step{Step: active, Effects: actions.Effects(o.Plan, active), Index: len(o.Steps)}
		step.Manifests = ManifestsIn(step.Objects, plan.Namespace)
		o.Steps, o.byNumber[step.Number] = append(o.Steps, step), step
		for _, manifest := range step.Manifests {
			for _, id := range []kube.ID{manifest.ID, manifest.ClusterWide()} {
				o.byObject[id] = append(o.byObject[id], step)
			}
		}
	}
	return o
}

func cloneSteps(steps []engine.Step) []engine.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Pre, steps[i].Post = cloneSteps(steps[i].Pre), cloneSteps(steps[i].Post)
	}
	return steps
}

// ManifestsIn returns the objects of a file, which may be nil.
func ManifestsIn(file *engine.File, namespace string) (manifests []Manifest) {
	if file == nil {
		return nil
	}
	for _, document := range file.Documents {
		object := &kube.Object{Object: document.Content}
		manifests = append(manifests, Manifest{ID: kube.IDOf(object).In(namespace), Object: object, Line: document.Line})
	}
	return manifests
}

// Deploys reports whether the operation sets what is installed.
func (o *Operation) Deploys() bool {
	return o.Restores != 0 || slices.Contains([]string{Init, Update, Delete}, o.Plan.Operation)
}

// Installs reports whether the operation leaves the instance installed: an init, an update or a rollback.
func (o *Operation) Installs() bool { return o.Deploys() && !o.Uninstalls() }

// Uninstalls reports whether the operation removes the instance.
func (o *Operation) Uninstalls() bool { return o.Plan.Operation == Delete || o.Purges }

// Step finds the step that the engine is running.
func (o *Operation) Step(step *engine.Step) *Step { return o.byNumber[step.Number] }

// StepsFor returns the steps that name an object, in order.
func (o *Operation) StepsFor(id kube.ID) []*Step { return o.byObject[id] }

// Creator returns the first step that creates an object, or nil.
func (o *Operation) Creator(id kube.ID) *Step {
	if i := slices.IndexFunc(o.byObject[id], Creates); i >= 0 {
		return o.byObject[id][i]
	}
	return nil
}

// Deletes reports whether a step deletes the object.
func (o *Operation) Deletes(id kube.ID) bool { return o.DeletesFrom(id, 0) }

// DeletesFrom reports whether a step at or after the index deletes the object.
func (o *Operation) DeletesFrom(id kube.ID, index int) bool {
	return slices.ContainsFunc(o.byObject[id], func(step *Step) bool { return step.Deletes && step.Index >= index })
}

// LastWrite returns the last step before the index that creates or deletes the object, or nil.
func (o *Operation) LastWrite(id kube.ID, before int) *Step {
	for _, step := range slices.Backward(o.byObject[id]) {
		if step.Index < before && (step.Creates || step.Deletes) {
			return step
		}
	}
	return nil
}

// CreatedBefore reports whether the steps before the index leave the object created.
func (o *Operation) CreatedBefore(id kube.ID, index int) bool {
	last := o.LastWrite(id, index)
	return last != nil && last.Creates
}

// DeletedBefore reports whether the steps before the index leave the object deleted.
func (o *Operation) DeletedBefore(id kube.ID, index int) bool {
	last := o.LastWrite(id, index)
	return last != nil && last.Deletes
}

// ManifestsOf yields the manifests of the matching steps.
func (o *Operation) ManifestsOf(matches func(*Step) bool) iter.Seq[Manifest] {
	return func(yield func(Manifest) bool) {
		for _, step := range o.Steps {
			for i := 0; i < len(step.Manifests) && matches(step); i++ {
				if !yield(step.Manifests[i]) {
					return
				}
			}
		}
	}
}

// AnyCreates reports whether one of the steps creates an object that matches.
func AnyCreates(steps []*Step, matches func(Manifest) bool) bool {
	return slices.ContainsFunc(steps, func(step *Step) bool { return step.Creates && slices.ContainsFunc(step.Manifests, matches) })
}

// AnyOpaque reports whether one of the steps may change anything.
func AnyOpaque(steps []*Step) bool {
	return slices.ContainsFunc(steps, func(step *Step) bool { return step.Opaque })
}

// Outcome returns, for each object that the operation creates or deletes, the step that decides how it ends up.
func (o *Operation) Outcome() map[kube.ID]*Step {
	last := map[kube.ID]*Step{}
	for _, step := range o.Steps {
		for i := 0; i < len(step.Manifests) && (step.Creates || step.Deletes) && !step.Transient; i++ {
			id := step.Manifests[i].ID
			if earlier := last[id]; earlier == nil || earlier.Deletes || step.Deletes || !step.SkipIfExists {
				last[id] = step
			}
		}
	}
	return last
}
