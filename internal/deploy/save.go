package deploy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/planfile"
)

// savePart passes on what a dry run has found, if a plan is being saved. outcome is how that ended.
func (r *run) savePart(ctx context.Context, outcome error) error {
	skip, idle := errors.AsType[skipped](outcome)
	if r.Save == nil || outcome != nil && !idle {
		return outcome
	}
	part := &planfile.Part{
		Service: r.Service, Owner: r.Owner, Namespace: r.instance.Namespace, Name: r.instance.Name,
		Summary: skip.reason, Revision: planfile.RevisionOf(r.state.Record), HeldBy: r.state.Record.Owner,
	}
	if !idle {
		if err := r.bounded(ctx, func(ctx context.Context) error { return r.fillPart(ctx, part) }); err != nil {
			return fmt.Errorf("saving the plan: %w", err)
		}
	}
	r.Save(part)
	return outcome
}

func (r *run) fillPart(ctx context.Context, part *planfile.Part) (err error) {
	part.Operation, part.Summary = r.task.Plan.Operation, r.result.Message
	part.Credentials, part.Files = r.Supplied.Answers(), planfile.FilesOf(r.task)
	if part.Bundle, err = r.task.Save(); err != nil {
		return err
	}
	part.Bundle.Origin, part.Note = r.origin(), r.Note
	for _, c := range r.result.Changes {
		if c.Verb != engine.Unchanged && c.Verb != engine.Absent {
			part.Changes = append(part.Changes, planfile.Change{
				Step: c.Step, Object: c.Object, Verb: c.Verb, Note: c.Note, Diff: c.Diff, Conflicts: c.Conflicts, Unchecked: c.Unchecked,
			})
		}
	}
	pruned := map[string]bool{}
	for _, change := range r.changes.Leftovers {
		pruned[change.Object] = change.Verb == engine.Deleted
	}
	for _, entry := range r.state.Record.Inventory {
		if pruned[entry.String()] {
			part.Prunes = append(part.Prunes, entry.ID)
		}
	}
	targets, err := r.targetsOf(ctx, r.task, part.Prunes)
	if err != nil {
		return err
	}
	if part.Objects, err = bind(ctx, r.state.Live, targets); err != nil {
		return err
	}

	encoded, err := json.Marshal(part)
	part.Secrets = r.Mask.Export(string(encoded))
	part.Confidential = r.isConfidential(part)
	return err
}

// isConfidential errs towards yes. What is made of a secret cannot always be told from
// other text, as a chart's checksum of one cannot, so it is enough that a secret was there.
func (r *run) isConfidential(part *planfile.Part) bool {
	hasSecret := slices.ContainsFunc(part.Objects, func(o planfile.Object) bool { return o.Is(kube.Secrets) && len(o.Fields) > 0 })
	for _, operation := range r.task.Operations {
		hasSecret = hasSecret || planfile.ReadsData(operation)
		for step := range operation.Plan.Active() {
			hasSecret = hasSecret || slices.ContainsFunc(bundle.ManifestsIn(step.File, ""), func(m bundle.Manifest) bool { return m.Is(kube.Secrets) })
		}
	}
	return hasSecret || len(part.Secrets)+len(part.Credentials)+len(r.Mask.Borrowed())+len(r.state.Record.Masked) > 0
}
