package engine

import "fmt"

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
	var visit func(value any) any
	visit = func(value any) any {
		switch value := value.(type) {
		case OutputRef:
			text, err := resolve(value)
			if firstErr == nil {
				firstErr = err
			}
			return text
		case []any:
			items := make([]any, len(value))
			for i, item := range value {
				items[i] = visit(item)
			}
			return items
		case map[string]any:
			fields := make(map[string]any, len(value))
			for key, field := range value {
				fields[key] = visit(field)
			}
			return fields
		}
		return value
	}
	resolved, _ := visit(params).(map[string]any)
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
