package deploy

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
)

// A drift is how one object compares with the step that holds it in place.
type drift struct {
	step   *bundle.Step
	object string
	change engine.Change
	// fault is why the object could not be compared, or put right.
	fault error
}

// findDrift previews steps that stand for what is installed. Both status and up go by it.
func (d Deployer) findDrift(ctx context.Context, s *pass.State, task bundle.Task) (p *pass.Preview, drifts []drift, err error) {
	if p, err = d.newPreview(ctx, s, task, pass.Drift); err != nil {
		return nil, nil, err
	}
	changes, faults := p.Steps(ctx, engine.Runner{Actions: d.Actions(task.Plan), Timeout: d.Timeout})
	if changes.Steps == nil && faults != nil {
		return nil, nil, faults
	}
	for _, preview := range changes.Steps {
		step := task.Step(preview.Step)
		for _, change := range preview.Changes {
			// A claim that is missing cannot be protected. That is the drift of whatever makes it.
			if step.Claim == "" || !change.Unchecked || change.Verb == engine.Unknown {
				drifts = append(drifts, drift{step: step, object: change.Object, change: change})
			}
		}
	}
	for _, fault := range pass.FaultsIn(faults) {
		if step := task.Step(fault.Step); step.Claim == "" {
			drifts = append(drifts, drift{step: step, object: fault.Object.String(), fault: fault.Err})
		}
	}
	slices.SortStableFunc(drifts, func(a, b drift) int { return a.step.Index - b.step.Index })
	return p, drifts, nil
}

func (d drift) differs() bool { return d.fault != nil || d.change.Verb.Differs() }

// reason says how the object differs, for a line that names it.
func (d drift) reason() string {
	switch {
	case !d.differs():
		return ""
	case apierrors.IsForbidden(d.fault):
		return "changed since planrun applied it; saying how takes the right to patch it"
	case d.fault != nil:
		return d.fault.Error()
	case d.change.Verb == engine.Created:
		return "missing"
	}
	return cmp.Or(d.change.Conflicts, d.change.Note, "fields were removed, or changed by an unfinished run")
}

func (d drift) String() string {
	switch {
	case d.fault != nil:
		return d.fault.Error()
	case d.change.Verb == engine.Created:
		return d.object + " is missing"
	case d.change.Conflicts != "":
		return d.object + " has drifted: " + d.change.Conflicts
	}
	return d.object + " is not as declared"
}
