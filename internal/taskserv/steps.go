package taskserv

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/planrun/planrun/engine"
)

// Limits on an operation.
const (
	maxNesting = 32
	maxPause   = 365 * 24 * time.Hour
)

// A stepRecord is a step as Nickel exports it. Its checks repeat a few of the
// contract's, because a plan is free not to apply the contract.
type stepRecord struct {
	ID           string         `json:"id"`
	Action       string         `json:"action"`
	File         *string        `json:"file"`
	Source       string         `json:"source"`
	SkipIfExists bool           `json:"skip_if_exists"`
	Delay        float64        `json:"delay"`
	Timeout      float64        `json:"timeout"`
	Params       map[string]any `json:"params"`
	Pre          []stepRecord   `json:"pre"`
	Post         []stepRecord   `json:"post"`
}

// decodeSteps returns numbered steps, whose files have only their names so far.
// It also returns those files that stand for a source.
func decodeSteps(exported json.RawMessage) ([]engine.Step, map[*engine.File]bool, error) {
	if exported == nil {
		return nil, nil, nil
	}
	var records []stepRecord
	if err := decodeStrictly(exported, &records); err != nil {
		return nil, nil, fmt.Errorf("not an array of steps; apply mp.ManifestPlan to see where: %w", err)
	}
	sourced := map[*engine.File]bool{}
	steps, err := toSteps(records, 1, sourced)
	engine.NumberSteps(steps)
	return steps, sourced, err
}

func toSteps(records []stepRecord, depth int, sourced map[*engine.File]bool) ([]engine.Step, error) {
	if len(records) > 0 && depth > maxNesting {
		return nil, fmt.Errorf("steps nest deeper than the limit of %d levels", maxNesting)
	}
	var steps []engine.Step
	for _, record := range records {
		if min(record.Delay, record.Timeout) < 0 || max(record.Delay, record.Timeout) > maxPause.Seconds() {
			return nil, fmt.Errorf("the delay and timeout of '%s must be from 0 seconds to a year", record.Action)
		}
		step := engine.Step{
			ID: record.ID, Action: record.Action, SkipIfExists: record.SkipIfExists,
			Delay:   time.Duration(record.Delay * float64(time.Second)),
			Timeout: time.Duration(record.Timeout * float64(time.Second)),
		}
		switch {
		case record.File != nil && record.Source != "":
			return nil, fmt.Errorf("'%s has both a `file` and a `source`; keep one", record.Action)
		case record.File != nil:
			step.File = &engine.File{Name: *record.File}
		case record.Source != "":
			step.File = &engine.File{Name: record.Source}
			sourced[step.File] = true
		}
		step.Params, _ = withRefs(record.Params).(map[string]any)
		var preErr, postErr error
		step.Pre, preErr = toSteps(record.Pre, depth+1, sourced)
		step.Post, postErr = toSteps(record.Post, depth+1, sourced)
		if err := errors.Join(preErr, postErr); err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// withRefs turns, in place, the records that mp.output makes into references.
func withRefs(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = withRefs(item)
		}
	case map[string]any:
		if ref, ok := value["$output"].(map[string]any); ok {
			return engine.OutputRef{Step: fmt.Sprint(ref["step"]), Key: fmt.Sprint(ref["key"])}
		}
		for key, field := range value {
			value[key] = withRefs(field)
		}
	}
	return value
}
