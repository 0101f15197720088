package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/instance"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// Rollback puts back the objects of a revision: by default, the successful one
// before what is running now.
func (o Operator) Rollback(ctx context.Context, namespace, name string, revision int) error {
	return o.start(namespace, name, instance.RollbackOperation, o.restoring(revision)).perform(ctx)
}

// retreat rolls back after a failed run, without letting go of the lock.
func (r *run) retreat(ctx context.Context, cause error) error {
	current := r.site.Record.Current()
	if current == nil || !r.site.Record.Installed {
		return fmt.Errorf("%w\nthere is no earlier revision to roll back to", cause)
	}
	r.say(engine.EventNote, "the run failed; rolling back to revision %d", current.Number)
	failed, revision := r.operation, r.outcome.Revision
	r.retreating = true
	r.declare = r.restoring(current.Number)
	err := r.lookAgain(ctx)
	if err == nil {
		err = r.execute(ctx)
	}
	r.mu.Lock()
	r.operation, r.outcome.Revision = failed, revision
	r.mu.Unlock()
	if err != nil {
		return fmt.Errorf("%w\nthe rollback to revision %d failed too: %w", cause, current.Number, err)
	}
	return fmt.Errorf("%w\nrolled back to revision %d", cause, current.Number)
}

func (o Operator) restoring(number int) func(context.Context, *instance.Site) (instance.Declaration, error) {
	return func(ctx context.Context, site *instance.Site) (instance.Declaration, error) {
		target, err := rollbackTarget(site, number)
		if err != nil {
			return instance.Declaration{}, err
		}
		snapshot, err := site.LoadSnapshot(ctx, target.Snapshot)
		if err != nil {
			return instance.Declaration{}, fmt.Errorf("revision %d: %w", target.Number, err)
		}
		declaration := o.declarationOf(site, snapshot, instance.RollbackOperation, func(id kube.ID) bool {
			return !id.Is(kube.Claims, kube.Volumes, kube.CRDs) && (!id.Is(kube.Secrets) || !site.IsKeySecret(id.Name))
		})
		declaration.Inputs, declaration.Restores = target.Inputs, target.Number

		// An earlier schema would strip fields from every object of the kind, whoever's it is.
		plan, crds := declaration.Plan, fileOf("crds", snapshot, isCRD)
		if crds.Documents != nil {
			plan.Steps = slices.Insert(plan.Steps, 0, engine.Step{Action: "apply", File: crds, SkipIfExists: true})
		}
		if workloads := fileOf("workloads", snapshot, kube.ID.HasRollout); workloads.Documents != nil {
			plan.Steps = append(plan.Steps,
				engine.Step{Action: "rollout-restart", File: workloads, Params: map[string]any{"if_changed": true}},
				engine.Step{Action: "wait-ready", File: workloads, Params: map[string]any{"replace_stale_pods": snapshot.ReplaceStalePods}},
			)
		}
		engine.NumberSteps(plan.Steps)
		return declaration, nil
	}
}

func isCRD(id kube.ID) bool { return id.Is(kube.CRDs) }

// fileOf gathers the chosen objects of a snapshot.
func fileOf(name string, snapshot *state.Snapshot, chosen func(kube.ID) bool) *engine.File {
	gathered := &engine.File{Name: name, Path: name}
	for _, file := range snapshot.Files {
		for _, manifest := range file.Manifests() {
			if chosen(kube.IDOf(manifest)) {
				gathered.Documents = append(gathered.Documents, engine.Document{Content: manifest.Object})
			}
		}
	}
	return gathered
}

// declarationOf returns a plan that applies the chosen objects of a snapshot.
func (o Operator) declarationOf(site *instance.Site, snapshot *state.Snapshot, operation string, chosen func(kube.ID) bool) instance.Declaration {
	o.Mask.Add(snapshot.Secrets...)
	secrets := make([]any, len(snapshot.Secrets))
	for i, value := range snapshot.Secrets {
		secrets[i] = value
	}
	// As values, the secrets pass into the snapshot of the rollback itself.
	plan := &engine.Plan{Name: site.Name, Namespace: site.Namespace, Operation: operation, Values: map[string]any{"secrets": secrets}}
	declaration := instance.Declaration{Plan: plan, Given: snapshot.UserValues, Also: snapshot.OtherObjects, Replaceable: snapshot.Replaceable}
	for _, file := range snapshot.Files {
		// A later run may have replaced the object, to change an immutable field.
		step := engine.Step{Action: "recreate", File: &engine.File{Name: file.Name, Path: file.Name}}
		for _, manifest := range file.Manifests() {
			o.Mask.AddObject(manifest.Object)
			if id := kube.IDOf(manifest); chosen(id) {
				step.File.Documents = append(step.File.Documents, engine.Document{Content: manifest.Object})
			} else {
				declaration.Also = append(declaration.Also, id)
			}
		}
		if step.File.Documents != nil {
			plan.Steps = append(plan.Steps, step)
		}
	}
	engine.NumberSteps(plan.Steps)
	return declaration
}

func rollbackTarget(site *instance.Site, number int) (*state.Revision, error) {
	record := site.Record
	last, current := record.LastDeploy(), record.Current()
	switch {
	case current == nil:
		return nil, fmt.Errorf("%s has no successful revision to roll back to", site)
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
	return nil, fmt.Errorf("revision %d is not one that %s can roll back to; those are %s", number, site, strings.Join(kept, ", "))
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
