package pass

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/text"
)

// How many of a step's faults are shown, and how many more objects are named for one cause.
const faultsShown, objectsShown = 10, 3

// An ObjectError is a fault that concerns one object. Its cause names the object.
type ObjectError struct {
	Object kube.ID
	Err    error
}

func (e *ObjectError) Error() string { return e.Err.Error() }
func (e *ObjectError) Unwrap() error { return e.Err }

// A Fault is one of the errors that a pass has joined.
type Fault struct {
	// Step and Object say where it arose, if that is known.
	Step   *engine.Step
	Object kube.ID
	Err    error
}

// FaultsIn takes joined errors apart.
func FaultsIn(err error) (faults []Fault) {
	switch err := err.(type) { //nolint:errorlint // it walks the tree itself
	case nil:
		return nil
	case *ObjectError:
		return []Fault{{Object: err.Object, Err: err}}
	case *engine.StepError:
		faults = FaultsIn(err.Err)
		for i := range faults {
			faults[i].Step = err.Step
		}
		return faults
	case interface {
		error
		Unwrap() []error
	}:
		if parts := err.Unwrap(); errors.Join(parts...).Error() == err.Error() {
			for _, part := range parts {
				faults = append(faults, FaultsIn(part)...)
			}
			return faults
		}
	}
	return []Fault{{Err: err}}
}

// Summarize reports each cause among joined errors once, and bounds their number.
func Summarize(err error) error {
	var steps []*engine.Step
	byStep, alike := map[*engine.Step][]Fault{}, map[string][]kube.ID{}
	for _, fault := range FaultsIn(err) {
		cause := kube.CauseOf(fault.Err)
		if _, seen := alike[cause]; !seen {
			if byStep[fault.Step] == nil {
				steps = append(steps, fault.Step)
			}
			byStep[fault.Step] = append(byStep[fault.Step], fault)
		}
		if !slices.Contains(alike[cause], fault.Object) {
			alike[cause] = append(alike[cause], fault.Object)
		}
	}

	var summaries []error
	for _, step := range steps {
		var shown []error
		for _, fault := range byStep[step][:min(len(byStep[step]), faultsShown)] {
			shown = append(shown, withOthers(fault.Err, alike[kube.CauseOf(fault.Err)][1:]))
		}
		if more := len(byStep[step]) - faultsShown; more > 0 {
			shown = append(shown, fmt.Errorf("and %d more", more))
		}
		if step == nil {
			summaries = append(summaries, shown...)
		} else {
			summaries = append(summaries, &engine.StepError{Step: step, Err: errors.Join(shown...)})
		}
	}
	return errors.Join(summaries...)
}

// withOthers adds to an error the other objects that its cause stops.
func withOthers(err error, others []kube.ID) error {
	var names []string
	for _, id := range others {
		if id.Name != "" {
			names = append(names, id.String())
		}
	}
	if names == nil {
		return err
	}
	return fmt.Errorf("%w\nthe same goes for %s", err, strings.Join(text.FirstFew(names, objectsShown), ", "))
}
