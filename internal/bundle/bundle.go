// Package bundle holds a taskserv's rendered operations as a plain value, and
// answers what can be known of them offline. It has no client.
package bundle

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// A Bundle is all of one instance's operations.
type Bundle struct {
	Instance
	Operations []*Operation
	// Unrendered lists the operations that did not render. They may declare
	// anything, so every guard then errs towards keeping things.
	Unrendered []Unrendered
	// UserValues lists the paths of the values that the user set.
	UserValues []string
	// Inputs is the digest of the operations: see [Bundle.Digest].
	Inputs string
	// Provisional means that its charts have yet to be rendered for a cluster. It must not be run.
	Provisional bool
	Warnings    []string
	// NoDecrypt means that it was loaded without keys, and can only be previewed. Its credentials
	// are not read, and Placeholders lists what stands for the values of its SOPS file.
	NoDecrypt    bool
	Placeholders []string
	// CredentialDirs has, for a credential whose paths do not start at its plan's Dir, the folder that they start at.
	CredentialDirs map[string]string
	Origin         Origin

	// The bundle of a stored revision also has the OtherObjects that were declared
	// then, and the custom resources that were Replaceable.
	OtherObjects, Replaceable []kube.ID
}

// An Unrendered is an operation whose steps are unknown.
type Unrendered struct{ Operation, Reason string }

// New returns the bundle of an instance's plans, of which there must be at least one.
func New(actionsFor func(*engine.Plan) engine.Actions, plans ...*engine.Plan) *Bundle {
	b := &Bundle{Instance: Instance{Namespace: plans[0].Namespace, Name: plans[0].Name}}
	for _, plan := range plans {
		b.Operations = append(b.Operations, NewOperation(plan, actionsFor(plan)))
	}
	b.Inputs = b.Digest()
	return b
}

// Add enters an operation, unless it names an unknown action and so might do anything.
// The caller sets Inputs once all are there.
func (b *Bundle) Add(plan *engine.Plan, actions engine.Actions) error {
	for step := range plan.Active() {
		if actions[step.Action] == nil {
			return actions.Check(plan)
		}
	}
	b.Operations = append(b.Operations, NewOperation(plan, actions))
	return nil
}

// Complete reports whether every operation rendered.
func (b *Bundle) Complete() bool { return len(b.Unrendered) == 0 }

// RequireComplete returns the first operation's failure to render, if any failed.
func (b *Bundle) RequireComplete() error {
	if b.Complete() {
		return nil
	}
	return fmt.Errorf("%s: %s", b.Unrendered[0].Operation, b.Unrendered[0].Reason)
}

// Task selects an operation to run. Its Operation is nil if that did not render.
func (b *Bundle) Task(operation string) Task {
	i := slices.IndexFunc(b.Operations, func(o *Operation) bool { return o.Plan.Operation == operation })
	if i < 0 {
		return Task{Bundle: b}
	}
	return Task{Bundle: b, Operation: b.Operations[i]}
}

// Select is [Bundle.Task], with the reason if the operation did not render.
func (b *Bundle) Select(operation string) (Task, error) {
	if i := slices.IndexFunc(b.Unrendered, func(u Unrendered) bool { return u.Operation == operation }); i >= 0 {
		return Task{Bundle: b}, errors.New(b.Unrendered[i].Reason)
	}
	return b.Task(operation), nil
}

// Declares reports whether a step of a rendered operation creates the object.
func (b *Bundle) Declares(id kube.ID) bool {
	return slices.ContainsFunc(b.Operations, func(o *Operation) bool { return o.Creator(id) != nil }) ||
		slices.ContainsFunc(b.OtherObjects, func(other kube.ID) bool { return other == id || other.ClusterWide() == id })
}

// MayDeclare is [Bundle.Declares], but also true if an operation did not render.
func (b *Bundle) MayDeclare(id kube.ID) bool { return !b.Complete() || b.Declares(id) }

// Manifests yields the manifests of the matching steps of every operation.
func (b *Bundle) Manifests(matches func(*Step) bool) iter.Seq[Manifest] {
	return func(yield func(Manifest) bool) {
		for _, operation := range b.Operations {
			for manifest := range operation.ManifestsOf(matches) {
				if !yield(manifest) {
					return
				}
			}
		}
	}
}

// Creates selects the steps that create their objects.
func Creates(step *Step) bool { return step.Creates }

// Enforces selects the steps that also update their objects if those exist.
func Enforces(step *Step) bool { return step.Creates && !step.SkipIfExists && !step.Transient }

// A Task is the operation of a bundle that is to be run.
type Task struct {
	*Bundle
	*Operation
}

// DeletesUndeclared reports whether the task deletes an object that the taskserv
// certainly never creates. Such a step can only mean an object that others made.
func (t Task) DeletesUndeclared(id kube.ID) bool { return t.Deletes(id) && !t.MayDeclare(id) }
