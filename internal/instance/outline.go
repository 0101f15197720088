package instance

import (
	"context"
	"iter"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// Creates reports whether a step writes the objects of its file.
func Creates(step *engine.Step) bool {
	return step.Action == "apply" || step.Action == "recreate" || step.Action == "job"
}

// Deletes reports whether a step deletes the objects of its file.
func Deletes(step *engine.Step) bool { return step.Action == "delete" }

// isOpaque reports whether a step runs a program, which may change anything.
func isOpaque(step *engine.Step) bool {
	return !slices.Contains([]string{
		"apply", "recreate", "delete", "rollout-restart", "scale", "wait-ready",
		"bootstrap-keypair", "create-credentials", "protect-volume",
	}, step.Action)
}

// An outline is what the plan does to which object, in order. Steps are
// previewed at once, so it is how one learns what the earlier ones will have done.
type outline struct {
	steps    []*engine.Step
	position map[*engine.Step]int
	uses     map[kube.ID][]*engine.Step // the steps whose file has the object
	declared map[kube.ID]bool           // by a step of any operation that creates it
	// claimMakers are the declared claims, and the StatefulSets that make some.
	claimMakers []*kube.Object
	// firstServer is the position of the first step that may start or change a webhook.
	firstServer int

	mu    sync.Mutex
	files map[*engine.File][]*Object
}

func (s *Session) drawOutline(ctx context.Context) error {
	o := &s.outline
	o.position, o.uses, o.files = map[*engine.Step]int{}, map[kube.ID][]*engine.Step{}, map[*engine.File][]*Object{}
	group, groupCtx := errgroup.WithContext(ctx)
	started := map[*engine.File]bool{}
	for step := range s.Plan.Active() {
		o.position[step], o.steps = len(o.steps), append(o.steps, step)
		if !usesManifests(step) || started[step.File] {
			continue
		}
		started[step.File] = true
		group.Go(func() error {
			if _, err := s.Objects(groupCtx, step); err != nil {
				return &engine.StepError{Step: step, Err: err}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	o.firstServer = len(o.steps)
	for i, step := range o.steps {
		for _, object := range o.objectsOf(step) {
			o.uses[object.ID] = append(o.uses[object.ID], step)
			if object.HasRollout() || object.Is(kube.Services) || object.Group == "admissionregistration.k8s.io" {
				o.firstServer = min(o.firstServer, i)
			}
		}
	}

	// Other operations' kinds are not looked up, so both scopes are entered.
	o.declared = map[kube.ID]bool{}
	enter := func(id kube.ID) { o.declared[id], o.declared[id.ClusterWide()] = true, true }
	for id, manifest := range declaredBy(s.plans(), Creates) {
		enter(id)
		if id.Namespace == s.Namespace && (id.Is(kube.Claims) || id.Is(kube.StatefulSets) && kube.Field[any](manifest, "spec", "volumeClaimTemplates") != nil) {
			o.claimMakers = append(o.claimMakers, manifest)
		}
	}
	for _, id := range s.Also {
		enter(id)
	}
	return nil
}

// usesManifests tells a file of objects from one that is input to a program.
func usesManifests(step *engine.Step) bool {
	return step.File != nil && (!isOpaque(step) || step.Action == "job" || step.Action == "exec")
}

// declaredBy yields the objects, taken to be namespaced, of the plans' matching steps.
func declaredBy(plans []*engine.Plan, matches func(*engine.Step) bool) iter.Seq2[kube.ID, *kube.Object] {
	return func(yield func(kube.ID, *kube.Object) bool) {
		for _, plan := range plans {
			for step := range plan.Active() {
				if !matches(step) {
					continue
				}
				for _, manifest := range Manifests(step) {
					if !yield(kube.IDOf(manifest).In(plan.Namespace), manifest) {
						return
					}
				}
			}
		}
	}
}

// Objects returns the objects of a step's file. In the real pass it looks again
// for kinds that were missing.
func (s *Session) Objects(ctx context.Context, step *engine.Step) ([]*Object, error) {
	objects := s.outline.objectsOf(step)
	if !usesManifests(step) || objects != nil && (!s.real || len(Refs(objects)) == len(objects)) {
		return objects, nil
	}
	objects, err := s.bind(ctx, step.File)
	if err != nil {
		return nil, err
	}
	s.outline.mu.Lock()
	defer s.outline.mu.Unlock()
	s.outline.files[step.File] = objects
	return objects, nil
}

func (o *outline) objectsOf(step *engine.Step) []*Object {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.files[step.File]
}

// Before yields the steps that run before a step, with their objects.
func (s *Session) Before(step *engine.Step) iter.Seq2[*engine.Step, []*Object] {
	return s.outline.between(0, s.outline.position[step])
}

func (o *outline) between(from, to int) iter.Seq2[*engine.Step, []*Object] {
	return func(yield func(*engine.Step, []*Object) bool) {
		for _, step := range o.steps[from:to] {
			if !yield(step, o.objectsOf(step)) {
				return
			}
		}
	}
}

// lastWrite returns the last step before the position that creates or deletes
// the object, or nil.
func (o *outline) lastWrite(id kube.ID, position int) *engine.Step {
	for _, step := range slices.Backward(o.uses[id]) {
		if o.position[step] < position && (Creates(step) || Deletes(step)) {
			return step
		}
	}
	return nil
}

// WillExist reports whether steps before this one leave the object created.
func (s *Session) WillExist(id kube.ID, step *engine.Step) bool {
	last := s.outline.lastWrite(id, s.outline.position[step])
	return last != nil && Creates(last)
}

// WillBeGone reports whether steps before this one leave the object deleted.
func (s *Session) WillBeGone(id kube.ID, step *engine.Step) bool {
	last := s.outline.lastWrite(id, s.outline.position[step])
	return last != nil && Deletes(last)
}

// Preceded reports whether a step before this one runs a program, or creates an
// object that matches.
func (s *Session) Preceded(step *engine.Step, matches func(*Object) bool) bool {
	return s.outline.anyCreates(0, s.outline.position[step], matches)
}

func (o *outline) anyCreates(from, to int, matches func(*Object) bool) bool {
	for step, objects := range o.between(from, to) {
		if isOpaque(step) || Creates(step) && slices.ContainsFunc(objects, matches) {
			return true
		}
	}
	return false
}

// FollowsProgram reports whether a step before this one runs a program.
func (s *Session) FollowsProgram(step *engine.Step) bool {
	return slices.ContainsFunc(s.outline.steps[:s.outline.position[step]], isOpaque)
}
