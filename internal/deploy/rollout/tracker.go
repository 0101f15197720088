// Package rollout tracks the configuration that workloads' pods started with, so
// that a change to it restarts them exactly once, even across a crash.
package rollout

import (
	"context"
	"maps"
	"slices"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// A Tracker follows the workloads that a step restarts only on a change of configuration.
type Tracker struct {
	Task    bundle.Task
	Live    *live.Reader
	Journal *journal.Journal
}

// RolledBefore reports whether the run has changed a workload's pod template before
// the step at this index, and no configuration since. A restart would roll it out twice.
func (t Tracker) RolledBefore(id kube.ID, index int) bool {
	write := t.Task.LastWrite(id, index)
	if write == nil || !t.Journal.RolledOut(id) {
		return false
	}
	// Within one step, configuration is applied before workloads.
	since := t.Task.Steps[write.Index+1 : index]
	return !write.Opaque && !bundle.AnyOpaque(since) && !slices.ContainsFunc(since, func(step *bundle.Step) bool { return step.Secret != "" }) &&
		!bundle.AnyCreates(since, func(manifest bundle.Manifest) bool { return manifest.Is(kube.ConfigMaps, kube.Secrets) })
}

// ConfigChanged reports whether a ConfigMap or Secret that a workload uses differs from when its pods started.
func (t Tracker) ConfigChanged(ctx context.Context, workload *kube.Object) (bool, error) {
	started := t.startedWith(kube.IDOf(workload))
	if started == nil {
		return false, nil
	}
	now, err := t.configurationOf(ctx, workload)
	return now.differsFrom(started), err
}

// RestartIsDue reports whether an operation would restart a workload for a change that has already happened.
func (t Tracker) RestartIsDue(ctx context.Context, operation *bundle.Operation) (due bool, err error) {
	err = t.eachTracked(ctx, slices.Collect(operation.ManifestsOf(isTracked)), func(id kube.ID, now configuration) {
		due = due || now.differsFrom(t.startedWith(id))
	})
	return due, err
}

// Restarted notes that a workload's pods start with the present configuration.
func (t Tracker) Restarted(ctx context.Context, workload *kube.Object) error {
	if t.startedWith(kube.IDOf(workload)) == nil {
		return nil
	}
	now, err := t.configurationOf(ctx, workload)
	if err == nil {
		t.setStartedWith(kube.IDOf(workload), now)
	}
	return err
}

// CountAsRestart stores that this run's rollout of a workload took the place of a
// restart. A resumed run must not count it again, for a later configuration.
func (t Tracker) CountAsRestart(ctx context.Context, workload *kube.Object) error {
	if err := t.Restarted(ctx, workload); err != nil {
		return err
	}
	t.Journal.SetRolledOut(kube.IDOf(workload), false)
	return t.Journal.Save(ctx)
}

// Begin comes before the first write, so that after a crash a change of
// configuration is still known to need a restart.
func (t Tracker) Begin(ctx context.Context) error {
	return t.eachTracked(ctx, slices.Collect(t.Task.Manifests(isTracked)), func(id kube.ID, now configuration) {
		t.setStartedWith(id, now.since(t.startedWith(id)))
	})
}

// Finish notes the configuration of the workloads that the run has created or rolled out.
func (t Tracker) Finish(ctx context.Context) error {
	tracked := map[string]bool{}
	err := t.eachTracked(ctx, slices.Collect(t.Task.Manifests(isTracked)), func(id kube.ID, now configuration) {
		tracked[id.String()] = true
		if t.startedWith(id) == nil || t.RolledBefore(id, len(t.Task.Steps)) {
			t.setStartedWith(id, now)
		}
	})
	if err == nil && t.Task.Complete() {
		t.Journal.Edit(func(record *state.Record) {
			maps.DeleteFunc(record.ConfigDigests, func(id string, _ map[string]string) bool { return !tracked[id] })
		})
	}
	return err
}

func isTracked(step *bundle.Step) bool { return step.OnConfigChange }

// eachTracked visits the live workloads among the manifests, each with its present configuration.
func (t Tracker) eachTracked(ctx context.Context, manifests []bundle.Manifest, visit func(kube.ID, configuration)) error {
	var refs []kube.Ref
	for _, manifest := range manifests {
		for _, resource := range []kube.Resource{kube.Deployments, kube.StatefulSets, kube.DaemonSets} {
			if ref := resource.Ref(manifest.Namespace, manifest.Name); manifest.Is(resource) && !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	workloads, err := t.Live.GetAll(ctx, refs)
	for id, workload := range workloads {
		if workload == nil || err != nil {
			continue
		}
		var now configuration
		if now, err = t.configurationOf(ctx, workload); err == nil {
			visit(id, now)
		}
	}
	return err
}

func (t Tracker) configurationOf(ctx context.Context, workload *kube.Object) (configuration, error) {
	refs := configOf(workload)
	found, err := t.Live.GetAll(ctx, refs)
	now := configuration{}
	for _, ref := range refs {
		now[ref.String()] = unreadable
		if config, read := found[ref.ID]; read {
			now[ref.String()] = apply.Sum(kube.Field[any](config, "data"), kube.Field[any](config, "binaryData"))
		}
	}
	return now, live.IgnoreForbidden(err)
}

func (t Tracker) startedWith(id kube.ID) configuration {
	return journal.Read(t.Journal, func(record *state.Record) configuration { return record.ConfigDigests[id.String()] })
}

func (t Tracker) setStartedWith(id kube.ID, config configuration) {
	t.Journal.Edit(func(record *state.Record) { record.ConfigDigests[id.String()] = config })
}
