package engine

import (
	"cmp"
	"fmt"

	"github.com/planrun/planrun/internal/text"
)

// An OutputRef stands in a step's params for a value that only the run can
// know: the output Key of the earlier step whose ID is Step.
type OutputRef struct {
	Step, Key string
}

// String is the placeholder that stands for the value until the run knows it.
func (r OutputRef) String() string { return fmt.Sprintf("<output %s.%s>", r.Step, r.Key) }

// MarshalText encodes the reference as its placeholder.
func (r OutputRef) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// substitute copies params, putting what resolve returns in place of each reference.
func substitute(params map[string]any, resolve func(OutputRef) (string, error)) (map[string]any, error) {
	var firstErr error
	resolved, _ := text.MapScalars(params, func(value any) any {
		ref, isRef := value.(OutputRef)
		if !isRef {
			return value
		}
		output, err := resolve(ref)
		firstErr = cmp.Or(firstErr, err)
		return output
	}).(map[string]any)
	return resolved, firstErr
}

// ReadsOutput reports whether a step's params refer to the output of an earlier step.
func (s *Step) ReadsOutput() (reads bool) {
	_, _ = substitute(s.Params, func(OutputRef) (string, error) {
		reads = true
		return "", nil
	})
	return reads
}
