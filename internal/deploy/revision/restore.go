package revision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// Rollback is the operation that puts a revision back.
const Rollback = "rollback"

// ActionsFor gives the actions that a plan may name. They must include the built-in ones.
type ActionsFor = func(*engine.Plan) engine.Actions

// Restore returns the task that puts back a revision: by default, the successful
// one before what is running now.
func Restore(ctx context.Context, s *pass.State, actionsFor ActionsFor, number int) (bundle.Task, error) {
	target, err := target(s.Instance, s.Record, number)
	if err != nil {
		return bundle.Task{}, err
	}
	snapshot, err := s.History.Load(ctx, *target.Snapshot)
	if err != nil {
		return bundle.Task{}, fmt.Errorf("revision %d: %w", target.Number, err)
	}

	// An earlier schema would strip fields from every object of the kind, whoever's it is.
	isCRD := func(id kube.ID) bool { return id.Is(kube.CRDs) }
	steps := appendStep(nil, engine.Step{Action: "apply", SkipIfExists: true}, "crds", snapshot.Files, isCRD)
	holdsData := func(id kube.ID) bool {
		return id.Is(kube.Claims, kube.Volumes) || id.Is(kube.Secrets) && s.IsKeySecret(id.Name)
	}
	for i, file := range snapshot.Files {
		// A later run may have replaced the object, to change an immutable field.
		steps = appendStep(steps, engine.Step{Action: "recreate"}, file.Name, snapshot.Files[i:i+1], func(id kube.ID) bool { return !isCRD(id) && !holdsData(id) })
	}
	for _, step := range []engine.Step{
		{Action: "rollout-restart", Params: map[string]any{"if_changed": true}},
		{Action: "wait-ready", Params: map[string]any{"replace_stale_pods": snapshot.ReplaceStalePods}},
	} {
		steps = appendStep(steps, step, "workloads", snapshot.Files, kube.ID.HasRollout)
	}

	task := taskOf(s, actionsFor, snapshot, Rollback, steps)
	task.Inputs, task.Origin, task.Restores = target.Inputs, target.Origin, target.Number
	for id := range snapshot.ByID() {
		if holdsData(id) {
			task.OtherObjects = append(task.OtherObjects, id)
		}
	}
	return task, nil
}

// InForce returns a task that applies all of a snapshot, for comparing it with the cluster.
func InForce(s *pass.State, actionsFor ActionsFor, snapshot *state.Snapshot) bundle.Task {
	steps := appendStep(nil, engine.Step{Action: "apply"}, "revision", snapshot.Files, func(kube.ID) bool { return true })
	return taskOf(s, actionsFor, snapshot, "status", steps)
}

// appendStep adds a step for the chosen objects of some files, if there are any.
func appendStep(steps []engine.Step, step engine.Step, name string, files []state.SnapshotFile, chosen func(kube.ID) bool) []engine.Step {
	step.File = &engine.File{Name: name, Path: name}
	for _, file := range files {
		for _, manifest := range file.Manifests() {
			if chosen(kube.IDOf(manifest)) {
				step.File.Documents = append(step.File.Documents, engine.Document{Content: manifest.Object})
			}
		}
	}
	if step.File.Documents == nil {
		return steps
	}
	return append(steps, step)
}

func taskOf(s *pass.State, actionsFor ActionsFor, snapshot *state.Snapshot, operation string, steps []engine.Step) bundle.Task {
	for _, manifest := range snapshot.ByID() {
		s.Mask.AddObject(manifest.Object)
	}
	// As values, the secrets pass into the snapshot of the rollback itself.
	var secrets []any
	for _, value := range snapshot.Secrets {
		secrets = append(secrets, value)
	}
	plan := &engine.Plan{Name: s.Name, Namespace: s.Namespace, Operation: operation, Values: map[string]any{"secrets": secrets}, Steps: steps}
	b := &bundle.Bundle{
		Instance: s.Instance, Operations: []*bundle.Operation{bundle.NewOperation(plan, actionsFor(plan))},
		UserValues: snapshot.UserValues, OtherObjects: slices.Clone(snapshot.OtherObjects), Replaceable: snapshot.Replaceable,
	}
	return b.Task(operation)
}

func target(instance bundle.Instance, record *state.Record, number int) (*state.Revision, error) {
	last, current := record.LastDeploy(), record.Current()
	switch {
	case current == nil:
		return nil, fmt.Errorf("%s has no successful revision to roll back to", instance)
	case number != 0:
	case last.Status != engine.Done && last.Restores != 0:
		number = last.Restores // carry on with it
	case last != current:
		return current, nil // the latest attempt failed, or deleted the instance
	default:
		return previous(record, current)
	}
	if found := record.Find(func(r *state.Revision) bool { return r.Number == number && r.Snapshot != nil }); found != nil {
		return found, nil
	}
	var kept []string
	for _, revision := range record.History {
		if revision.Snapshot != nil {
			kept = append(kept, strconv.Itoa(revision.Number))
		}
	}
	return nil, fmt.Errorf("revision %d is not one that %s can roll back to; those are %s", number, instance, strings.Join(kept, ", "))
}

// previous prefers a revision that differs from the current one.
func previous(record *state.Record, current *state.Revision) (*state.Revision, error) {
	earlier := func(r *state.Revision) bool { return r.Snapshot != nil && r != current }
	found := cmp.Or(record.Find(func(r *state.Revision) bool { return earlier(r) && r.Inputs != current.Inputs }), record.Find(earlier))
	if found == nil {
		return nil, errors.New("there is no earlier revision to roll back to")
	}
	return found, nil
}
