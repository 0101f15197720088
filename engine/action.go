package engine

import (
	"context"
	"fmt"
)

// An Action is what a step does.
type Action interface {
	// Check reports what is wrong with a step, using nothing but the step.
	Check(step *Step) error
	// Run does the step's work. ctx ends at the step's timeout.
	Run(ctx context.Context, call *Call) (Result, error)
}

// A Previewer is an [Action] that can tell what it would do without doing it.
// The steps of a plan are previewed concurrently, before any of them runs.
type Previewer interface {
	Preview(ctx context.Context, call *Call) ([]Change, error)
}

// A Producer is an [Action] whose results carry outputs for later steps.
type Producer interface {
	// Outputs names the keys of [Result.Outputs] for this step.
	Outputs(step *Step) []string
}

// Actions maps the names that plans use to their implementations.
type Actions map[string]Action

// A Result is what a successful action has to say.
type Result struct {
	// Skipped means that the action found nothing to do.
	Skipped bool
	// Summary is a few words for the step's line in the report.
	Summary string
	Outputs map[string]string
}

// A Change is what a step did, or would do, to one object.
type Change struct {
	Object string
	Verb   Verb
	// Note adds what the verb does not say, such as why an object was kept.
	Note string
	// Diff is a unified diff. Previews fill it when asked to.
	Diff string
	// Unchecked marks a change that a preview could not try out. Note says why.
	Unchecked bool
	// Conflicts names the fields that the change takes from other managers.
	Conflicts string
	// UID and ResourceVersion identify the live object that the change was
	// decided on. They are empty if there was none.
	UID, ResourceVersion string
}

// Unchecked returns a change that a preview cannot try out, for the given reason.
func Unchecked(object string, verb Verb, reason string) Change {
	return Change{Object: object, Verb: verb, Note: "unchecked: " + reason, Unchecked: true}
}

func (c Change) String() string {
	if c.Note == "" {
		return fmt.Sprintf("%s %s", c.Object, c.Verb)
	}
	return fmt.Sprintf("%s %s (%s)", c.Object, c.Verb, c.Note)
}

// A Verb is the kind of a [Change].
type Verb string

// The verbs. Ran is for a Job or a command, and Unknown for an object that a read-only preview cannot compare.
const (
	Created   Verb = "created"
	Updated   Verb = "updated"
	Replaced  Verb = "replaced"
	Deleted   Verb = "deleted"
	Restarted Verb = "restarted"
	Scaled    Verb = "scaled"
	Ran       Verb = "ran"
	Unchanged Verb = "unchanged"
	Kept      Verb = "kept"
	Absent    Verb = "absent"
	Unknown   Verb = "unknown"
)

// Differs reports whether the verb closes a gap between declared and live state.
func (v Verb) Differs() bool {
	return v == Created || v == Updated || v == Replaced || v == Deleted
}

// A Call is one step as its action sees it. Its methods are safe for concurrent use.
type Call struct {
	Plan *Plan
	Step *Step
	// Parent is the step whose Pre or Post holds Step, or nil.
	Parent *Step
	// Params is Step.Params, with references resolved when the step runs.
	Params map[string]any
	// Target is the runner's. It may be nil.
	Target Target

	emit func(Event)
}

// Waiting says what the step is waiting for now.
func (c *Call) Waiting(format string, args ...any) { c.say(EventWaiting, format, args) }

// Warn reports something that the user should know, and that does not stop the run.
func (c *Call) Warn(format string, args ...any) { c.say(EventWarning, format, args) }

// Retrying reports a fault that is being retried.
func (c *Call) Retrying(format string, args ...any) { c.say(EventRetry, format, args) }

// Log passes on a line of output from a program that the step runs.
func (c *Call) Log(line string) { c.emit(Event{Type: EventLog, Message: line}) }

// Changed reports what the step did to an object.
func (c *Call) Changed(change Change) {
	c.emit(Event{Type: EventObject, Object: change.Object, Change: change.Verb, Message: change.Note, Diff: change.Diff})
}

func (c *Call) say(kind EventType, format string, args []any) {
	c.emit(Event{Type: kind, Message: fmt.Sprintf(format, args...)})
}

type callKey struct{}

// CallFrom returns the call that ctx was made for, or nil outside a step. It
// lets code far below an action, such as a transport that retries, report.
func CallFrom(ctx context.Context) *Call {
	call, _ := ctx.Value(callKey{}).(*Call)
	return call
}
