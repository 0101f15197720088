package actions

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/text"
)

// waitReady reports what it waited for, rather than changes.
type waitReady struct{ kubeAction[waitParams] }

type waitParams struct {
	Condition        string  `json:"condition"`
	FailAfter        float64 `json:"fail_after"`
	ReplaceStalePods bool    `json:"replace_stale_pods"`
}

func waitReadyAction() engine.Action {
	return waitReady{kubeAction[waitParams]{
		file: mayHaveFile, preview: previewWait,
		effects: func(_ *engine.Plan, params waitParams) engine.Effects {
			return engine.Effects{Waits: true, ReplacesStalePods: params.ReplaceStalePods}
		},
	}}
}

// previewWait finds a missing permission, which would otherwise show only after the writes.
func previewWait(ctx context.Context, s stepRun, params waitParams) ([]engine.Change, error) {
	if s.State.NamespaceMissing || s.Client.IsReadOnly() {
		return nil, nil
	}
	objects, err := awaited(ctx, s)
	batches := kube.Batches(apply.Refs(objects))
	return nil, errors.Join(err, fanout.All(len(batches), len(batches), func(i int) error {
		err := s.Client.CheckWatchAllowed(ctx, batches[i][0])
		if err == nil && params.ReplaceStalePods && batches[i][0].Is(kube.StatefulSets) {
			return s.Client.CheckPodDeleteAllowed(ctx, batches[i][0].Namespace)
		}
		return err
	}))
}

func (a waitReady) Run(ctx context.Context, call *engine.Call) (result engine.Result, err error) {
	_, err = a.call(ctx, call, func(ctx context.Context, s stepRun, params waitParams) (_ []engine.Change, err error) {
		result.Summary, err = wait(ctx, s, params)
		return nil, err
	})
	return result, err
}

func wait(ctx context.Context, s stepRun, params waitParams) (summary string, err error) {
	objects, err := awaited(ctx, s)
	objects = slices.DeleteFunc(objects, func(object *apply.Object) bool { return hasGoneForGood(ctx, s, object) })
	if err != nil || len(objects) == 0 {
		return "no workloads to wait for", err
	}
	if i := slices.IndexFunc(objects, func(o *apply.Object) bool { return o.UnknownKind != nil }); i >= 0 {
		return "", objects[i].UnknownKind
	}

	waiter := health.Waiter{Condition: params.Condition, AllowSuspended: true, FailAfter: time.Duration(params.FailAfter * float64(time.Second))}
	if params.ReplaceStalePods {
		waiter.ReplaceStale = func(pod kube.Ref) error {
			live, err := s.Live.Refresh(ctx, pod)
			if err == nil {
				s.call.Warn("deleting the stale %s, which blocks the rollout", pod.ID)
				_, err = s.Deleter.Delete(ctx, pod, live, guard.ByRollout)
			}
			return err
		}
	}
	summary = text.Count(len(objects), "object") + " ready"
	if len(objects) == 1 {
		summary = objects[0].String() + " ready"
	}
	return summary, s.Await(ctx, waiter, apply.Refs(objects)...)
}

// hasGoneForGood reports whether an object is absent, and the plan is removing it. Any other may be yet to come.
func hasGoneForGood(ctx context.Context, s stepRun, object *apply.Object) bool {
	if s.LostNamespace() && object.Namespace == s.Task.Namespace {
		return true
	}
	if !s.isDeletedLater(object.ID) || !s.Task.Uninstalls() && !s.isChangedEarlier(object.ID) {
		return false
	}
	if object.UnknownKind != nil {
		return true
	}
	live, err := s.Live.Get(ctx, object.Ref)
	return live == nil && err == nil
}

// awaited chooses what a step waits for. It is the first that is not empty of: its
// file, its parent's workloads, those that earlier steps change, and all that are installed.
func awaited(ctx context.Context, s stepRun) ([]*apply.Object, error) {
	if s.step.Objects != nil {
		return s.objects(ctx, anyObject)
	}
	remains := func(id kube.ID) bool { return id.RunsPods() && !s.Task.DeletedBefore(id, s.step.Index) }
	if s.call.Parent != nil {
		if workloads := apply.Only(s.Resolver.Resolved(s.Task.Step(s.call.Parent)), remains); len(workloads) > 0 {
			return workloads, nil
		}
	}
	var changed []*apply.Object
	seen := map[kube.ID]bool{}
	for _, step := range s.earlier() {
		for _, object := range s.Resolver.Resolved(step) {
			if changesWorkloads(step) && !seen[object.ID] && remains(object.ID) {
				seen[object.ID], changed = true, append(changed, object)
			}
		}
	}
	if len(changed) > 0 {
		return changed, nil
	}
	return s.Installed(ctx, func(id kube.ID) bool {
		return id.HasRollout() && remains(id) && s.Journal.Inventory.Get(id).UID != "" && s.Task.MayDeclare(id)
	})
}
