package deploy

import (
	"maps"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// driftSteps returns steps that hold in place what an instance's plans leave
// behind: first what update keeps, and then what only init does.
//
// A preview of update itself could not tell drift. A plan that runs a Job, or
// deletes an object and makes it again, always has something to do.
func driftSteps(record *state.Record, init, update bundle.Task) (byUpdate, byInit []engine.Step) {
	afterInit, afterUpdate := init.Outcome(), update.Outcome()
	inForce := afterUpdate
	if last := record.LastDeploy(); last != nil && last.Operation == bundle.Init {
		inForce = maps.Clone(afterInit)
		// What init would have skipped, or leaves to update, is held to update's manifest once it is ours.
		for _, entry := range record.Inventory {
			id := entry.In(init.Namespace)
			if step := afterUpdate[id]; step != nil && (afterInit[id] == nil || afterInit[id].Objects == step.Objects) {
				inForce[id] = step
			}
		}
	}

	for _, step := range slices.Concat(init.Steps, update.Steps) {
		byUpdate = appendApply(byUpdate, step, func(id kube.ID) bool { return afterUpdate[id] != nil && afterUpdate[id].Creates && inForce[id] == step })
	}
	for _, step := range init.Steps {
		byInit = appendApply(byInit, step, func(id kube.ID) bool {
			return afterInit[id] == step && (afterUpdate[id] == nil || afterUpdate[id].SkipIfExists)
		})
	}

	kept := map[[2]string]bool{{}: true}
	appendKeeping := func(steps []engine.Step, task bundle.Task) []engine.Step {
		for _, step := range task.Steps {
			if what := [2]string{step.Secret, step.Claim}; !kept[what] && !step.ReadsOutput() {
				kept[what], steps = true, append(steps, engine.Step{Action: step.Action, File: step.File, Params: step.Params})
			}
		}
		return steps
	}
	byUpdate = appendKeeping(byUpdate, update)
	return byUpdate, appendKeeping(byInit, init)
}

// appendApply adds an apply of the chosen objects that a step creates. Jobs are
// left out, as one that has finished may go.
func appendApply(steps []engine.Step, step *bundle.Step, chosen func(kube.ID) bool) []engine.Step {
	var documents []engine.Document
	for i, manifest := range step.Manifests {
		if step.Creates && chosen(manifest.ID) && !manifest.Is(kube.Jobs) {
			documents = append(documents, step.Objects.Documents[i])
		}
	}
	if documents == nil {
		return steps
	}
	file := &engine.File{Name: step.Objects.Name, Path: step.Objects.Path, Documents: documents}
	return append(steps, engine.Step{Action: "apply", File: file, SkipIfExists: step.SkipIfExists})
}
