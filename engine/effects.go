package engine

// A Declarer is an [Action] that says what a step does, before anything runs.
// Pruning, resuming, drift and the guards go by that, never by an action's name.
// Effects may be called before [Action.Check], so it must put up with a faulty step.
type Declarer interface {
	Effects(plan *Plan, step *Step) Effects
}

// Effects are what one step does.
type Effects struct {
	// Objects holds the Kubernetes objects that the step acts on. It is usually
	// the step's file.
	Objects *File
	// Creates, Deletes, Restarts and Scales say what the step does to Objects.
	Creates, Deletes, Restarts, Scales bool
	// Replaces lets a step that creates an object delete the old one first.
	Replaces bool
	// Transient objects serve one run, as a chart's hooks do. They are never drift, nor part of a revision.
	Transient bool
	// OnConfigChange limits a restart to workloads whose configuration has changed.
	OnConfigChange bool
	// Waits means that the step waits for something to be ready. With
	// ReplacesStalePods, it deletes the pods that block a StatefulSet's rollout.
	Waits, ReplacesStalePods bool

	// Secret names the Secret in which the step keeps keys or credentials, and
	// Claim the claim that it protects. Repeating such a step must be harmless.
	Secret, Claim string

	// OnHost means that the step acts on a machine over SSH, and not on the cluster.
	OnHost bool

	// OneTime steps are not repeated when a run resumes.
	OneTime bool
	// Opaque steps may change things that they do not declare, as a program can.
	Opaque bool
	// Inputs are the paths of the local files that the step reads. A change to
	// one of them is a change to the plan.
	Inputs []string
}

// Effects returns what a step does. An action that is no [Declarer] is opaque.
func (a Actions) Effects(plan *Plan, step *Step) Effects {
	if declarer, ok := a[step.Action].(Declarer); ok {
		return declarer.Effects(plan, step)
	}
	return Effects{Opaque: true}
}

// A Target is what a plan runs on, such as an instance in a cluster or a set of
// hosts. The engine only hands it to the actions, in [Call.Target].
type Target interface {
	// String names the target for people.
	String() string
}
