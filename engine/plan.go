// Package engine is planrun's step interpreter.
//
// A [Plan] is a plain value: everything that can be known offline is already
// in it. A [Runner] walks its steps, hands each to an [Action] and reports
// [Event]s. The engine knows neither Kubernetes nor SSH; actions do.
package engine

import (
	"fmt"
	"iter"
	"time"
)

// A Plan is one operation of one taskserv, evaluated and rendered.
type Plan struct {
	// Name and Namespace identify the instance that the plan acts on.
	Name      string
	Namespace string
	// Operation is init, update, delete, restart or a name of the author's own.
	Operation string
	// Values is the evaluated taskserv record.
	Values map[string]any
	// Dir is the taskserv's folder, or empty if it has none on disk.
	Dir   string
	Steps []Step
}

// A Step is one action, with the steps that run before and after it.
type Step struct {
	// Number is the step's place in the plan, such as "3" or "10.post.1".
	// [NumberSteps] assigns it.
	Number string
	// ID is the name by which an [OutputRef] in a later step refers to this one.
	ID           string
	Action       string
	File         *File
	SkipIfExists bool
	// Delay is a pause between the action and the Post steps.
	Delay time.Duration
	// Timeout bounds the action. Zero means the runner's.
	Timeout time.Duration
	// Params are the action's options: JSON values, and [OutputRef]s at any depth.
	Params    map[string]any
	Pre, Post []Step
}

// A File is a rendered template. Steps may share one, so it is read-only.
type File struct {
	// Name is what the step called it, and Path is where its template is.
	Name, Path string
	Text       string
	// Blank marks a file with no content. Its step is skipped whole.
	Blank bool
	// Documents is Text parsed, if the template is YAML.
	Documents []Document
}

// A Document is one YAML document of a [File].
type Document struct {
	// Line is the line of the template at which the document starts.
	Line    int
	Content map[string]any
	// Path is where the document comes from, if its file gathers several.
	Path string
}

// NumberSteps assigns the Number of every step, nested ones included.
func NumberSteps(steps []Step) { number("", steps) }

func number(prefix string, steps []Step) {
	for i := range steps {
		step := &steps[i]
		step.Number = fmt.Sprintf("%s%d", prefix, i+1)
		number(step.Number+".pre.", step.Pre)
		number(step.Number+".post.", step.Post)
	}
}

// Active yields the steps that will run, in the order they run, each with its
// parent (nil at the top). Blank steps and all under them are left out.
func (p *Plan) Active() iter.Seq2[*Step, *Step] {
	return func(yield func(step, parent *Step) bool) { walk(p.Steps, nil, yield) }
}

func walk(steps []Step, parent *Step, yield func(step, parent *Step) bool) bool {
	for i := range steps {
		step := &steps[i]
		if step.Blank() {
			continue
		}
		if !walk(step.Pre, step, yield) || !yield(step, parent) || !walk(step.Post, step, yield) {
			return false
		}
	}
	return true
}

// Blank reports whether the step's template rendered to nothing.
func (s *Step) Blank() bool { return s.File != nil && s.File.Blank }

// Title is the action and its file, such as "apply deployment".
func (s *Step) Title() string {
	if s.File == nil || s.File.Name == "" {
		return s.Action
	}
	return s.Action + " " + s.File.Name
}

// A StepError says in which step a fault arose.
type StepError struct {
	Step *Step
	Err  error
}

func (e *StepError) Error() string {
	return fmt.Sprintf("step %s (%s): %v", e.Step.Number, e.Step.Title(), e.Err)
}

func (e *StepError) Unwrap() error { return e.Err }
