package instance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// Apply makes the live object match its manifest. It sends nothing if it
// provably matches already.
func (s *Session) Apply(ctx context.Context, step *engine.Step, object *Object, live *kube.Object) (engine.Change, error) {
	if !s.real && live != nil && s.WillBeGone(object.ID, step) {
		err := s.validateAsNew(ctx, object, live)
		if why := s.excuse(step, object, err); why != "" {
			return engine.Change{Verb: engine.Replaced, Note: Unchecked + ": " + why}, nil
		}
		return engine.Change{Verb: engine.Replaced}, err
	}
	if live != nil && live.GetDeletionTimestamp() != nil {
		if !s.real {
			return s.unchecked(object, nil, "it is being deleted"), nil
		}
		if err := s.AwaitGone(ctx, map[kube.Ref]*kube.Object{object.Ref: live}); err != nil {
			return engine.Change{}, err
		}
		live = nil
	}
	if why := s.awaited(step, object); why != "" && live == nil {
		return s.unchecked(object, nil, why), nil
	}
	if object.Unserved != nil {
		return engine.Change{}, object.Unserved
	}

	if !s.real {
		ctx = kube.WithRequestOptions(ctx, func(hooks *kube.RequestOptions) { hooks.FailFast = s.mayServeWebhook(step) || object.Is(kube.Pods) })
	}
	change, err := s.untilStill(ctx, object.Ref, live, func(live *kube.Object) (engine.Change, error) {
		return s.untilRedefined(ctx, object, func() (engine.Change, error) { return s.apply(ctx, step, object, live) })
	})
	if why := s.excuse(step, object, err); why != "" {
		return s.unchecked(object, live, why), nil
	}
	if kube.IsTypeMismatch(err) {
		err = fmt.Errorf("%w; `planrun validate` names the field", err)
	}
	if err == nil && s.Founded && object.ID == s.Home().ID {
		change = engine.Change{Verb: engine.Created}
	}
	return change, err
}

func (s *Session) apply(ctx context.Context, step *engine.Step, object *Object, live *kube.Object) (change engine.Change, err error) {
	if live != nil && step.SkipIfExists {
		return s.skip(ctx, object, live), nil
	}
	adopting, err := s.MayWrite(object.ID, live)
	if err != nil {
		return change, err
	}
	manifest, note, err := s.fitted(ctx, step, object, live)
	if err != nil {
		return change, err
	}
	if live != nil && s.entry(object.ID).Digest == digest(manifest, live) {
		return engine.Change{Verb: engine.Unchanged, Note: note}, nil
	}
	if err := errors.Join(s.GuardScale(ctx, manifest, live), refuseHeadlessChange(object, live)); err != nil {
		return change, err
	}
	if s.real && object.RunsPods() {
		if err := s.tieClaims(ctx); err != nil {
			return change, err
		}
	}

	result, taken, err := s.write(ctx, object.Ref, manifest, live, adopting)
	if err != nil {
		return change, err
	}
	switch change.Note = note; {
	case live == nil:
		change.Verb = engine.Created
	case reflect.DeepEqual(essence(live), essence(result)):
		change.Verb = engine.Unchanged
	case adopting:
		change.Verb, change.Note = engine.Updated, "adopted; fields that kubectl or Helm set and the template lacks are removed"
	default:
		change.Verb = engine.Updated
	}
	if len(taken) > 0 && !adopting {
		change.Note = describe(taken)
	}
	s.noteApplied(object.ID, manifest, live, result, change.Verb)
	if s.Compare && change.Verb.Differs() {
		change.Diff = s.diff(live, result)
	}
	return change, nil
}

func (s *Session) skip(ctx context.Context, object *Object, live *kube.Object) engine.Change {
	s.noteExisting(object.ID, live)
	if object.Is(kube.Claims) && s.RefuseOthers(live) != nil {
		s.Warn(ctx, "%s holds the data of the taskserv instance %s, whose keys and credentials are not this one's", object.ID, s.owner(live))
	}
	return engine.Change{Verb: engine.Kept, Note: "it exists"}
}

// fitted returns the manifest less what must not be undone: another's replica
// count, and the protection of a volume.
func (s *Session) fitted(ctx context.Context, step *engine.Step, object *Object, live *kube.Object) (manifest *kube.Object, note string, err error) {
	if object.Is(kube.Volumes) {
		manifest, err = s.keepRetained(ctx, object.Manifest, live)
		return manifest, "", err
	}
	manifest, note = s.yieldReplicas(ctx, step, object, live)
	manifest, err = s.sparingClaims(ctx, manifest, live)
	return manifest, note, err
}

// edited returns a copy of object with one field of one section set, or removed
// if value is nil. The rest is shared.
func edited(object *kube.Object, section, field string, value any) *kube.Object {
	fields := map[string]any{}
	maps.Copy(fields, kube.Field[map[string]any](object, section))
	if fields[field] = value; value == nil {
		delete(fields, field)
	}
	copied := &kube.Object{Object: maps.Clone(object.Object)}
	copied.Object[section] = fields
	return copied
}
