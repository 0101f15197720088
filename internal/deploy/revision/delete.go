package revision

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/text"
)

// noteDelete keeps the delete plan, for when planrun.ncl no longer has the service.
func (b builder) noteDelete(ctx context.Context) error {
	if restored := b.restored(ctx); restored != nil {
		b.snapshot.Delete, b.snapshot.NoDelete = restored.Delete, restored.NoDelete
		b.snapshot.Secrets = text.Union(b.snapshot.Secrets, restored.Secrets)
		return nil
	}
	operation := b.Task.Task(bundle.Delete).Operation
	if b.snapshot.NoDelete = whyNotStorable(operation); b.snapshot.NoDelete != "" {
		return nil
	}
	plan := &engine.Plan{Name: b.Task.Name, Namespace: b.Task.Namespace, Operation: bundle.Delete, Steps: abridged(operation, operation.Plan.Steps)}
	saved, err := (&bundle.Bundle{Instance: b.Task.Instance, Operations: []*bundle.Operation{{Plan: plan}}, Unrendered: b.Task.Unrendered}).Save()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(saved)
	b.snapshot.Delete = string(encoded)
	b.snapshot.Secrets = text.Union(b.snapshot.Secrets, b.State.Mask.Within(b.snapshot.Delete))
	return err
}

func whyNotStorable(operation *bundle.Operation) string {
	if operation == nil {
		return "its delete plan did not render when it was deployed"
	}
	for _, step := range operation.Steps {
		if len(step.Inputs) > 0 || step.Secret != "" {
			return fmt.Sprintf("step %s (%s) of its delete plan needs a program or a file from the checkout", step.Number, step.Title())
		}
	}
	return ""
}

// abridged keeps only the names of the objects that steps delete, so that a revision does not double in size.
func abridged(operation *bundle.Operation, steps []engine.Step) []engine.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		step := &steps[i]
		step.Pre, step.Post = abridged(operation, step.Pre), abridged(operation, step.Post)
		if analysed := operation.Step(step); analysed == nil || !analysed.Deletes || analysed.Creates || analysed.Opaque || step.File == nil {
			continue
		}
		file := &engine.File{Name: step.File.Name, Path: step.File.Path}
		for _, document := range step.File.Documents {
			whole, named := &kube.Object{Object: document.Content}, &kube.Object{}
			named.SetGroupVersionKind(whole.GroupVersionKind())
			named.SetNamespace(whole.GetNamespace())
			named.SetName(whole.GetName())
			file.Documents = append(file.Documents, engine.Document{Line: document.Line, Content: named.Object})
		}
		step.File = file
	}
	return steps
}

// ErrNoDelete is the cause when an instance's revision has no delete plan that can be run.
var ErrNoDelete = errors.New("it cannot be deleted from its stored revision")

// StoredDelete returns the bundle of the latest successful revision, as far as its delete needs it.
func StoredDelete(ctx context.Context, s *pass.State, actionsFor ActionsFor) (*bundle.Bundle, error) {
	current := s.Record.Current()
	if current == nil {
		return nil, fmt.Errorf("%w: no successful revision is stored", ErrNoDelete)
	}
	snapshot, err := s.History.Load(ctx, *current.Snapshot)
	var b *bundle.Bundle
	if err == nil {
		b, err = openDelete(snapshot, actionsFor)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoDelete, err)
	}
	// The guards go by what else the taskserv declares.
	declared := InForce(s, actionsFor, snapshot).Operation
	declared.Plan.Operation = bundle.Init
	b.Operations, b.OtherObjects, b.Inputs, b.Origin = append(b.Operations, declared), snapshot.OtherObjects, current.Inputs, current.Origin
	return b, nil
}

func openDelete(snapshot *state.Snapshot, actionsFor ActionsFor) (*bundle.Bundle, error) {
	switch {
	case snapshot.NoDelete != "":
		return nil, errors.New(snapshot.NoDelete)
	case snapshot.Delete == "":
		return nil, errors.New("an older planrun deployed it, which did not store the delete plan")
	}
	var saved bundle.Saved
	if err := json.Unmarshal([]byte(snapshot.Delete), &saved); err != nil {
		return nil, err
	}
	b, err := saved.Open(actionsFor)
	if err != nil {
		return nil, err
	}
	task := b.Task(bundle.Delete)
	if task.Operation == nil {
		return nil, errors.New("its delete plan is damaged")
	}
	return b, actionsFor(task.Plan).Check(task.Plan)
}
