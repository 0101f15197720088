package deploy

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/planfile"
	"github.com/planrun/planrun/internal/text"
)

// fieldsNamed bounds the fields that are named for one object.
const fieldsNamed = 5

// A target is an object that a task may write. A saved plan is bound to it.
type target struct {
	// object's kind may be unknown to the cluster. It is then absent.
	object *apply.Object
	apply.Footprint
	creates bool
	// holdsKeys marks a Secret that planrun fills in, and has no manifest for.
	holdsKeys bool
}

// onlyCreates reports whether the task leaves the object alone if it exists.
func (t *target) onlyCreates() bool { return len(t.Manifests) == 0 && !t.TakesAll && !t.holdsKeys }

// targetsOf lists what a task may write, with the leftovers that it prunes. Hooks and
// the Jobs of one run are left out: they come and go, and each run replaces them.
func (d Deployer) targetsOf(ctx context.Context, task bundle.Task, prunes []kube.ID) (map[kube.ID]*target, error) {
	resolver, targets := &apply.Resolver{Client: d.Client, Task: task}, map[kube.ID]*target{}
	targetOf := func(object *apply.Object) *target {
		if targets[object.ID] == nil {
			targets[object.ID] = &target{object: object, Footprint: apply.Footprint{ForceConflicts: d.ForceConflicts}}
		}
		return targets[object.ID]
	}
	deleted := slices.Clone(prunes)
	for _, step := range task.Steps {
		if step.Secret != "" {
			t := targetOf(&apply.Object{Ref: kube.Secrets.Ref(task.Namespace, step.Secret)})
			t.creates, t.holdsKeys = true, true
		}
		if step.Transient || !step.Creates && !step.Deletes {
			continue
		}
		objects, err := resolver.Objects(ctx, step)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			switch {
			case step.OneTime && object.Is(kube.Jobs):
			case step.Deletes:
				deleted = append(deleted, object.ID)
			case step.SkipIfExists:
				targetOf(object).creates = true
			default:
				t := targetOf(object)
				t.creates, t.Manifests, t.TakesAll = true, append(t.Manifests, object.Manifest), d.Adopt
			}
		}
	}
	for _, id := range deleted {
		if id.Is(kube.Jobs, kube.Pods) {
			continue // one that has finished may go by itself
		}
		object, err := resolver.ByID(ctx, id)
		if err != nil {
			return nil, err
		}
		targetOf(object).TakesAll = true
	}
	return targets, nil
}

func readTargets(ctx context.Context, reader *live.Reader, targets []*target) (map[kube.ID]*kube.Object, error) {
	var objects []*apply.Object
	for _, t := range targets {
		objects = append(objects, t.object)
	}
	return reader.GetAll(ctx, apply.Refs(objects))
}

// bind returns the targets as the preview saw them.
func bind(ctx context.Context, reader *live.Reader, targets map[kube.ID]*target) (objects []planfile.Object, err error) {
	unseen := slices.DeleteFunc(slices.Collect(maps.Values(targets)), func(t *target) bool {
		_, seen := reader.LastSeen(t.object.ID)
		return seen
	})
	if _, err := readTargets(ctx, reader, unseen); err != nil {
		return nil, err
	}
	for _, id := range slices.SortedFunc(maps.Keys(targets), kube.ID.Compare) {
		object, t := planfile.Object{ID: id}, targets[id]
		if live, _ := reader.LastSeen(id); live != nil {
			object.UID = string(live.GetUID())
			if t.holdsKeys {
				object.ResourceVersion = live.GetResourceVersion()
			} else if !t.onlyCreates() {
				object.Fields = t.Observe(live).Fields
			}
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// moved says how the live object, which may be nil, differs from the one that a plan is
// bound to. begun means that the plan's own run has written, and so may be the cause.
func (t *target) moved(then planfile.Object, live *kube.Object, plan *planfile.Plan, begun bool) string {
	// Whichever service comes first may create a namespace, or an object that several share.
	byPlan := t.creates && plan.Has(kube.Annotation(live, bundle.OwnerAnnotation)) && (begun || then.UID == "" && (t.onlyCreates() || then.Is(kube.Namespaces)))
	switch {
	case live == nil && (then.UID == "" || begun):
		return ""
	case live == nil:
		return "has been deleted"
	case then.UID == "" && !byPlan:
		return "has been created"
	case then.UID != string(live.GetUID()) && !byPlan:
		return "has been deleted and created again"
	case t.holdsKeys && !begun && then.ResourceVersion != live.GetResourceVersion():
		return "has been changed"
	case t.holdsKeys || t.onlyCreates():
		return ""
	}
	fields := t.Observe(live).Moved(then.Fields, begun || byPlan)
	if len(fields) == 0 {
		return ""
	}
	return "has moved: " + strings.Join(text.FirstFew(fields, fieldsNamed), ", ")
}
