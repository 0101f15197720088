package pass

import (
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/journal"
)

// A ChangeSet is what a preview expects a run to do.
type ChangeSet struct {
	// Steps has the changes of each step, in order.
	Steps []engine.Preview
	// Leftovers are pruned, or else kept.
	Leftovers []engine.Change
	// Outdated means that an unfinished run completed one-time steps with a
	// credential or a configuration that has changed since. It must not be resumed.
	Outdated bool

	intent journal.Intent
	// repeated marks an init that changes nothing, and so skips its one-time steps.
	repeated bool
}

// NewChangeSet lists as unchecked each step whose action cannot be previewed.
func NewChangeSet(actions engine.Actions, steps []engine.Preview) *ChangeSet {
	for i, preview := range steps {
		if _, ok := actions[preview.Step.Action].(engine.Previewer); !ok {
			steps[i].Changes = []engine.Change{engine.Unchecked(preview.Step.Title(), engine.Ran, "only running it shows what it does")}
		}
	}
	return &ChangeSet{Steps: steps}
}

// Count counts the changes that match.
func (c *ChangeSet) Count(matches func(engine.Change) bool) (n int) {
	for _, preview := range append([]engine.Preview{{Changes: c.Leftovers}}, c.Steps...) {
		for _, change := range preview.Changes {
			if matches(change) {
				n++
			}
		}
	}
	return n
}

// Differences counts the changes that close a gap between declared and live state.
func (c *ChangeSet) Differences() int { return c.Count(differs) }

func differs(change engine.Change) bool { return change.Verb.Differs() }
