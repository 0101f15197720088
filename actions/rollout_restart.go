package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/instance"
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

func restartAction() engine.Action { return kubeAction[restartParams]{once: true, do: restart} }

func restart(ctx context.Context, s *instance.Session, call *engine.Call, params restartParams) ([]engine.Change, error) {
	workloads, err := objectsOf(ctx, s, call.Step, (*instance.Object).HasRollout)
	if err != nil {
		return nil, err
	}
	patch := map[string]any{"spec": map[string]any{"template": map[string]any{"metadata": map[string]any{
		"annotations": map[string]any{restartedAt: s.Stamp(call.Step)},
	}}}}
	work := func(ctx context.Context, workload *instance.Object, live *kube.Object) (engine.Change, error) {
		change := engine.Change{Verb: engine.Restarted}
		switch {
		case s.Previewing() && params.IfChanged:
			change.Note = "only if its configuration changes"
			if changed, _ := s.ConfigChanged(ctx, live); changed { // the run reports a fault
				change.Note = "its configuration has changed"
				s.NoteNewInput(call.Step)
			}
		case s.Previewing():
		case s.JustRolled(workload.ID, call.Step) && params.IfChanged:
			return rolledAlready, s.SettleRollout(ctx, live)
		case s.JustRolled(workload.ID, call.Step):
			return rolledAlready, s.Restarted(ctx, live)
		case params.IfChanged:
			if changed, err := s.ConfigChanged(ctx, live); !changed || err != nil {
				return engine.Change{Verb: engine.Kept, Note: "its configuration has not changed"}, err
			}
		}
		if _, err := s.Merge(ctx, workload.Ref, patch, kube.Write{Manager: restartManager}); err != nil || s.Previewing() {
			return change, err
		}
		return change, s.Restarted(ctx, live)
	}
	return s.Each(ctx, workloads, onExisting(s, call.Step, engine.Restarted, work))
}
