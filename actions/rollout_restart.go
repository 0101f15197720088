package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/kube"
)

const (
	restartedAt = "kubectl.kubernetes.io/restartedAt"
	// The annotation has a manager of its own, or the next apply would strip it
	// and so restart the pods again.
	restartManager = kube.Manager + "-restart"
)

type restartParams struct {
	IfChanged bool `json:"if_changed"`
}

var rolledAlready = engine.Change{Verb: engine.Kept, Note: "this run has rolled it out already"}

func restartAction() engine.Action {
	return kubeAction[restartParams]{
		effects: func(_ *engine.Plan, params restartParams) engine.Effects {
			return engine.Effects{Restarts: true, OnConfigChange: params.IfChanged, OneTime: true}
		},
		do: restart, preview: previewRestart,
	}
}

// previewRestart cannot tell whether earlier steps will change the configuration.
func previewRestart(ctx context.Context, s stepRun, params restartParams) ([]engine.Change, error) {
	workloads, err := s.objects(ctx, kube.ID.HasRollout)
	if err != nil {
		return nil, err
	}
	return s.eachExisting(ctx, workloads, engine.Restarted, func(ctx context.Context, workload *apply.Object, live *kube.Object) (engine.Change, error) {
		change := engine.Change{Verb: engine.Restarted}
		if params.IfChanged {
			change.Note = "only if its configuration changes"
			if changed, _ := s.Rollouts.ConfigChanged(ctx, live); changed { // the run reports a fault
				change.Note = "its configuration has changed"
				s.NoteNewInput(s.step)
			}
		}
		return change, markRestarted(ctx, s, workload.Ref)
	})
}

func restart(ctx context.Context, s stepRun, params restartParams) ([]engine.Change, error) {
	workloads, err := s.objects(ctx, kube.ID.HasRollout)
	if err != nil {
		return nil, err
	}
	return s.eachExisting(ctx, workloads, engine.Restarted, func(ctx context.Context, workload *apply.Object, live *kube.Object) (engine.Change, error) {
		switch rolled := s.Rollouts.RolledBefore(workload.ID, s.step.Index); {
		case rolled && params.IfChanged:
			return rolledAlready, s.Rollouts.CountAsRestart(ctx, live)
		case rolled:
			return rolledAlready, s.Rollouts.Restarted(ctx, live)
		case params.IfChanged:
			if changed, err := s.Rollouts.ConfigChanged(ctx, live); !changed || err != nil {
				return engine.Change{Verb: engine.Kept, Note: "its configuration has not changed"}, err
			}
		}
		if err := markRestarted(ctx, s, workload.Ref); err != nil {
			return engine.Change{}, err
		}
		return engine.Change{Verb: engine.Restarted}, s.Rollouts.Restarted(ctx, live)
	})
}

func markRestarted(ctx context.Context, s stepRun, workload kube.Ref) error {
	_, err := s.Writer.Merge(ctx, workload, kube.Patch(s.Journal.Stamp(s.step), "spec", "template", "metadata", "annotations", restartedAt), restartManager)
	return err
}
