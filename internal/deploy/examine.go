package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/credentials"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/kube"
)

// An examiner fills in a status from the live objects.
type examiner struct {
	*pass.Preview
	status *Status
	drifts map[string]drift // by object
}

func (e examiner) examineObjects(ctx context.Context) error {
	objects, err := e.Installed(ctx, func(kube.ID) bool { return true })
	if err != nil {
		return err
	}
	for _, name := range e.State.Record.Secrets {
		objects = append(objects, &apply.Object{Ref: kube.Secrets.Ref(e.Task.Namespace, name)})
	}
	var mu sync.Mutex
	_, err = e.Each(ctx, objects, func(ctx context.Context, object *apply.Object, live *kube.Object) (engine.Change, error) {
		leftover := slices.Contains(e.State.Record.Leftovers, object.ID)
		if live == nil && (leftover || object.Is(kube.Jobs) || !e.status.Installed) {
			return engine.Change{}, nil // nothing says that it should exist
		}
		line := e.examine(ctx, object.Ref, live, leftover)
		mu.Lock()
		defer mu.Unlock()
		e.status.Objects = append(e.status.Objects, line)
		if drift := e.drifts[line.Object]; !drift.differs() && drift.change.Note != "" {
			e.status.Notes = append(e.status.Notes, line.Object+": "+e.State.Mask.Text(drift.change.Note))
		}
		return engine.Change{}, nil
	})
	slices.Sort(e.status.Notes)
	slices.SortFunc(e.status.Objects, func(a, b ObjectStatus) int { return cmp.Compare(a.Object, b.Object) })
	return err
}

func (e examiner) examine(ctx context.Context, ref kube.Ref, live *kube.Object, leftover bool) ObjectStatus {
	readiness, drift := health.Diagnose(ctx, e.Client, ref, live), e.drifts[ref.String()]
	if readiness.Unreported && ref.Resource.IsCustom() {
		crd, _ := e.Live.Get(ctx, kube.CRDs.Ref("", ref.Resource.Plural+"."+ref.Group)) // unread, it is taken to report
		if !health.ReportsReadiness(crd, ref.Resource.Version) {
			readiness = health.Status{Ready: true}
		}
	}
	line := ObjectStatus{Object: ref.String(), Ready: readiness.Ready, Leftover: leftover, Protected: volumes.IsProtected(live)}
	switch {
	case live == nil:
		line.Drift = "missing"
	case drift.differs():
		line.Drift, line.Diff = drift.reason(), drift.change.Diff
	case leftover:
		line.KeptBecause, _ = e.Deleter.WhyNotPrunable(ctx, live) // --prune would report a fault
	default:
		line.Drift = e.hiddenDrift(ctx, live)
	}
	line.Reason, line.Drift = e.State.Mask.Text(readiness.Reason), e.State.Mask.Text(line.Drift)
	return line
}

// hiddenDrift says what is wrong with an object that matches its manifest.
func (e examiner) hiddenDrift(ctx context.Context, live *kube.Object) string {
	if lost := credentials.LostKeys(live); len(lost) > 0 {
		return "it has lost the generated " + strings.Join(lost, ", ")
	}
	switch changed, err := e.Rollouts.ConfigChanged(ctx, live); {
	case err != nil:
		return err.Error()
	case changed:
		return "its configuration has changed since planrun last rolled it out"
	}
	return ""
}

func (e examiner) examineVolumes(ctx context.Context) error {
	s := e.status
	losses, err := e.Volumes.Losses(ctx)
	if err != nil {
		return err
	}
	for _, loss := range losses {
		s.Problems = append(s.Problems, loss.Message)
	}
	claims, err := e.Volumes.Own(ctx)
	for _, claim := range slices.DeleteFunc(claims, func(claim *kube.Object) bool { return !volumes.IsProtected(claim) }) {
		id, ref := kube.IDOf(claim), volumes.VolumeRef(claim)
		if !slices.ContainsFunc(s.Objects, func(line ObjectStatus) bool { return line.Object == id.String() }) {
			readiness := health.Diagnose(ctx, e.Client, kube.Claims.Ref(id.Namespace, id.Name), claim)
			s.Objects = append(s.Objects, ObjectStatus{Object: id.String(), Ready: readiness.Ready, Reason: readiness.Reason, Protected: true})
		}
		switch volume, err := e.Volumes.VolumeOf(ctx, claim); {
		case apierrors.IsForbidden(err):
			s.Notes = append(s.Notes, fmt.Sprintf("%s is protected, but this user may not see whether %s is set to Retain", id, ref.ID))
		case err != nil:
			return err
		case ref.Name == "":
			s.Notes = append(s.Notes, fmt.Sprintf("%s is protected, but has no volume to set to Retain yet", id))
		case volume == nil:
			s.Problems = append(s.Problems, fmt.Sprintf("%s is protected, but its %s is gone", id, ref.ID))
		case !volumes.IsRetained(volume):
			s.Problems = append(s.Problems, fmt.Sprintf("%s is protected, but %s is not set to Retain; the next run will set it", id, ref.ID))
		}
	}
	return err
}
