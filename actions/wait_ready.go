package actions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/instance"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/text"
)

type waitReady struct{}

type waitParams struct {
	Condition        string  `json:"condition"`
	FailAfter        float64 `json:"fail_after"`
	ReplaceStalePods bool    `json:"replace_stale_pods"`
}

func (waitReady) Check(step *engine.Step) error {
	_, err := decodeParams[waitParams](step.Params)
	return cmp.Or(err, checkFile(step, mayHaveFile))
}

// Preview finds a missing permission, which would otherwise show only after the writes.
func (waitReady) Preview(ctx context.Context, call *engine.Call) ([]engine.Change, error) {
	s := instance.From(ctx)
	if s == nil || s.Homeless {
		return nil, nil
	}
	params, err := decodeParams[waitParams](call.Params)
	if err != nil {
		return nil, err
	}
	objects, err := awaited(ctx, s, call)
	var group errgroup.Group
	for _, batch := range kube.Batches(instance.Refs(objects)) {
		group.Go(func() error { return s.Client.CheckWatchAllowed(ctx, batch[0]) })
		if params.ReplaceStalePods && batch[0].Is(kube.StatefulSets) {
			group.Go(func() error { return s.Client.CheckPodDeleteAllowed(ctx, batch[0].Namespace) })
		}
	}
	return nil, errors.Join(err, group.Wait())
}

func (waitReady) Run(ctx context.Context, call *engine.Call) (engine.Result, error) {
	s := instance.From(ctx)
	if s == nil {
		return engine.Result{}, errNoCluster
	}
	params, err := decodeParams[waitParams](call.Params)
	if err != nil {
		return engine.Result{}, err
	}
	objects, err := awaited(ctx, s, call)
	objects = only(objects, func(object *instance.Object) bool {
		// Unless the plan is stopping it, an object that is absent may be yet to come.
		spent := s.IsSpent(ctx, call.Step, object) && (s.Removes() || isTouchedBefore(s, call.Step, object))
		return !spent && (!s.HasLostHome() || object.Namespace != s.Namespace)
	})
	if err != nil || len(objects) == 0 {
		return engine.Result{Summary: "no workloads to wait for"}, err
	}
	if i := slices.IndexFunc(objects, func(o *instance.Object) bool { return o.Unserved != nil }); i >= 0 {
		return engine.Result{}, objects[i].Unserved
	}

	wait := health.Waiter{Condition: params.Condition, AllowSuspended: true, FailAfter: time.Duration(params.FailAfter * float64(time.Second))}
	if params.ReplaceStalePods {
		wait.ReplaceStale = func(pod kube.Ref) error {
			live, err := s.Refresh(ctx, pod)
			if err == nil {
				call.Warn("deleting the stale %s, which blocks the rollout", pod.ID)
				_, err = s.Delete(ctx, pod, live, instance.ByStep)
			}
			return err
		}
	}
	summary := text.Count(len(objects), "object") + " ready"
	if len(objects) == 1 {
		summary = objects[0].String() + " ready"
	}
	return engine.Result{Summary: summary}, await(ctx, s, wait, instance.Refs(objects))
}

// await waits for those of the objects that were not ready when last seen, a moment ago.
func await(ctx context.Context, s *instance.Session, wait health.Waiter, refs []kube.Ref) error {
	refs = slices.DeleteFunc(refs, func(ref kube.Ref) bool { return health.StatusOf(ref, s.JustSeen(ref), wait.Condition).Ready })
	if len(refs) == 0 {
		return nil
	}
	defer s.Forget()
	wait.Client, wait.FailAfter = s.Client, cmp.Or(wait.FailAfter, s.FailAfter)
	return wait.Wait(ctx, refs)
}

// awaited chooses what a step waits for: the first of these that is not empty.
func awaited(ctx context.Context, s *instance.Session, call *engine.Call) ([]*instance.Object, error) {
	if call.Step.File != nil {
		return s.Objects(ctx, call.Step)
	}
	remains := func(object *instance.Object) bool { return object.RunsPods() && !s.WillBeGone(object.ID, call.Step) }
	if call.Parent != nil {
		if workloads, err := objectsOf(ctx, s, call.Parent, remains); err != nil || len(workloads) > 0 {
			return workloads, err
		}
	}
	if touched := only(touchedBefore(s, call.Step), remains); len(touched) > 0 {
		return touched, nil
	}
	return s.Installed(ctx, func(id kube.ID) bool {
		return id.HasRollout() && s.WasWritten(id) && !s.WillBeGone(id, call.Step) && (s.IsDeclared(id) || s.Partial != nil)
	})
}

// touchedBefore lists the objects that earlier steps apply, restart or scale.
func touchedBefore(s *instance.Session, step *engine.Step) (touched []*instance.Object) {
	seen := map[kube.ID]bool{}
	for earlier, objects := range s.Before(step) {
		if !slices.Contains([]string{"apply", "recreate", "rollout-restart", "scale"}, earlier.Action) {
			continue
		}
		for _, object := range objects {
			if !seen[object.ID] {
				seen[object.ID], touched = true, append(touched, object)
			}
		}
	}
	return touched
}

func isTouchedBefore(s *instance.Session, step *engine.Step, object *instance.Object) bool {
	return slices.ContainsFunc(touchedBefore(s, step), func(touched *instance.Object) bool { return touched.ID == object.ID })
}
