package journal

import (
	"context"
	"slices"
	"time"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

// Stamp is unique to one step of one run, and is the same when the run resumes.
// A write that carries it can be repeated without happening twice.
func (j *Journal) Stamp(step *bundle.Step) string {
	return j.run.Started.Add(time.Duration(step.Index)).Format(time.RFC3339Nano)
}

// Completed returns the outputs of a one-time step, if the run has completed it.
func (j *Journal) Completed(step *bundle.Step) (outputs map[string]string, done bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	outputs, done = j.run.Completed[step.Number]
	return outputs, done
}

// Complete stores that a one-time step is done.
func (j *Journal) Complete(ctx context.Context, step *bundle.Step, outputs map[string]string) error {
	j.mu.Lock()
	if j.run.Completed == nil {
		j.run.Completed = map[string]map[string]string{}
	}
	j.run.Completed[step.Number], j.run.LastProgress = outputs, time.Now().UTC()
	j.mu.Unlock()
	return j.Save(ctx)
}

// RolledOut reports whether the run changes a workload's pod template.
func (j *Journal) RolledOut(id kube.ID) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Contains(j.run.RolledOut, id)
}

// SetRolledOut sets what [Journal.RolledOut] reports.
func (j *Journal) SetRolledOut(id kube.ID, rolled bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.run.RolledOut = slices.DeleteFunc(slices.Clone(j.run.RolledOut), func(other kube.ID) bool { return other == id })
	if rolled {
		j.run.RolledOut = append(j.run.RolledOut, id)
	}
}
