package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/instance"
	"github.com/planrun/planrun/internal/kube"
)

func (s *Status) examineObjects(ctx context.Context, session *instance.Session) error {
	type declared struct {
		step   *engine.Step
		object *instance.Object
	}
	manifests := map[kube.ID]declared{}
	for step := range session.Plan.Active() {
		objects, err := session.Objects(ctx, step)
		if err != nil {
			return err
		}
		for _, object := range objects {
			manifests[object.ID] = declared{step, object}
		}
	}
	objects, err := session.Installed(ctx, func(kube.ID) bool { return true })
	if err != nil {
		return err
	}
	for i, object := range objects {
		if known := manifests[object.ID].object; known != nil && known.Unserved == nil {
			objects[i] = known
		}
	}
	for _, name := range session.Record.Secrets {
		objects = append(objects, &instance.Object{Ref: kube.Secrets.Ref(session.Namespace, name)})
	}

	var mu sync.Mutex
	_, err = session.Each(ctx, objects, func(ctx context.Context, object *instance.Object, live *kube.Object) (engine.Change, error) {
		line := ObjectStatus{Object: object.String(), Leftover: slices.Contains(session.Record.Leftovers, object.ID), Protected: instance.IsProtected(live)}
		if live == nil && (line.Leftover || object.Is(kube.Jobs) || !s.Installed) {
			return engine.Change{}, nil // nothing says that it should exist
		}
		verdict := health.Diagnose(ctx, session.Client, object.Ref, live)
		line.Ready, line.Reason = verdict.Ready, session.Mask.Text(verdict.Reason)
		var note string
		if live == nil {
			line.Drift = driftOf(engine.Change{Verb: engine.Created})
		} else if object.Manifest != nil {
			line.Drift, line.Diff, note = drift(ctx, session, manifests[object.ID].step, object, live)
		}
		if line.Drift == "" && !line.Leftover {
			line.Drift = lapseOf(ctx, session, live)
		}
		mu.Lock()
		defer mu.Unlock()
		if s.Objects = append(s.Objects, line); note != "" {
			s.Notes = append(s.Notes, line.Object+": "+note)
		}
		return engine.Change{}, nil
	})
	slices.Sort(s.Notes)
	slices.SortFunc(s.Objects, func(a, b ObjectStatus) int { return cmp.Compare(a.Object, b.Object) })
	return err
}

func drift(ctx context.Context, s *instance.Session, step *engine.Step, object *instance.Object, live *kube.Object) (drift, diff, note string) {
	change, err := s.Apply(ctx, step, object, live)
	switch {
	case apierrors.IsForbidden(err):
		return "changed since planrun applied it; saying how takes the right to patch it", "", ""
	case err != nil:
		return s.Mask.Text(err.Error()), "", ""
	case change.Verb.Differs():
		return driftOf(change), change.Diff, ""
	}
	return "", "", change.Note
}

// lapseOf words what is amiss with an object that matches its manifest.
func lapseOf(ctx context.Context, s *instance.Session, live *kube.Object) string {
	if lost := instance.LostKeys(live); len(lost) > 0 {
		return "it has lost the generated " + strings.Join(lost, ", ")
	}
	if changed, err := s.ConfigChanged(ctx, live); err != nil {
		return s.Mask.Text(err.Error())
	} else if changed {
		return "its configuration has changed since planrun last rolled it out"
	}
	return ""
}

// driftOf words what an apply would mend.
func driftOf(change engine.Change) string {
	if change.Verb == engine.Created {
		return "missing"
	}
	return cmp.Or(strings.TrimPrefix(change.Note, "conflict: "), "fields were removed, or changed by an unfinished run")
}

func (s *Status) examineVolumes(ctx context.Context, session *instance.Session) error {
	losses, err := session.Losses(ctx)
	if err != nil {
		return err
	}
	for _, loss := range losses {
		s.Problems = append(s.Problems, loss.Text)
	}
	claims, err := session.Claims(ctx)
	for _, claim := range claims {
		id := kube.IDOf(claim)
		if !instance.IsProtected(claim) {
			continue
		}
		if !session.WasWritten(id) {
			status := health.Diagnose(ctx, session.Client, kube.Claims.Ref(id.Namespace, id.Name), claim)
			s.Objects = append(s.Objects, ObjectStatus{Object: id.String(), Ready: status.Ready, Reason: status.Reason, Protected: true})
		}
		switch ref, volume, err := session.VolumeOf(ctx, claim); {
		case apierrors.IsForbidden(err):
			s.Notes = append(s.Notes, fmt.Sprintf("%s is protected, but this user may not see whether %s is set to Retain", id, ref.ID))
		case err != nil:
			return err
		case volume == nil:
			s.Notes = append(s.Notes, fmt.Sprintf("%s is protected, but has no volume to set to Retain yet", id))
		case !instance.IsRetained(volume):
			s.Problems = append(s.Problems, fmt.Sprintf("%s is protected, but %s is not set to Retain; the next run will set it", id, ref.ID))
		}
	}
	return err
}
