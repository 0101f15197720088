package taskserv

import (
	"context"
	"errors"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
)

// Bundle renders every operation. A fault in one does not stand in the way of
// the others: it is entered as unrendered.
func (t *Taskserv) Bundle(ctx context.Context, actionsFor func(*engine.Plan) engine.Actions) *bundle.Bundle {
	b := &bundle.Bundle{Instance: t.Instance(), UserValues: t.Given}
	for _, operation := range t.Operations() {
		plan, err := t.Plan(ctx, operation)
		if err == nil {
			err = b.Add(plan, actionsFor(plan))
		}
		if err != nil {
			b.Unrendered = append(b.Unrendered, bundle.Unrendered{Operation: operation, Reason: t.Mask.Text(err.Error())})
		}
	}
	b.Inputs = b.Digest()
	return b
}

// Task selects an operation of the taskserv's bundle, or says why it cannot run.
func (t *Taskserv) Task(ctx context.Context, b *bundle.Bundle, operation string) (bundle.Task, error) {
	task := b.Task(operation)
	if task.Operation != nil {
		return task, nil
	}
	if i := slices.IndexFunc(b.Unrendered, func(u bundle.Unrendered) bool { return u.Operation == operation }); i >= 0 {
		return task, errors.New(b.Unrendered[i].Reason)
	}
	_, err := t.Plan(ctx, operation) // it names the operations that there are
	return task, err
}

// Instance names the taskserv's installation.
func (t *Taskserv) Instance() bundle.Instance {
	return bundle.Instance{Namespace: t.Namespace, Name: t.Name}
}
