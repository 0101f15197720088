package pass

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/kube"
)

const namespaceMissing = "its namespace does not exist yet"

// A forecast works out what the earlier steps of a plan will have changed. The
// server judges each dry run by the cluster as it is now, which may not be fair.
type forecast struct {
	pass *Pass
	// firstServer is the index of the first step that may start or change a webhook.
	firstServer int
}

func newForecast(p *Pass) forecast {
	first := slices.IndexFunc(p.Task.Steps, func(step *bundle.Step) bool {
		return slices.ContainsFunc(step.Manifests, func(m bundle.Manifest) bool { return m.HasRollout() || m.Is(kube.Services) || isAdmission(m.ID) })
	})
	if first < 0 {
		first = len(p.Task.Steps)
	}
	return forecast{pass: p, firstServer: first}
}

func isAdmission(id kube.ID) bool { return id.Group == "admissionregistration.k8s.io" }

func (f forecast) mayServeWebhook(step *bundle.Step) bool { return step.Index > f.firstServer }

// missing says why an object cannot be tried at all: the run has yet to bring its namespace or its kind.
func (f forecast) missing(step *bundle.Step, object *apply.Object) string {
	task, earlier := f.pass.Task, f.pass.Task.Steps[:step.Index]
	if object.UnknownKind != nil {
		startsOperator := bundle.AnyCreates(earlier, bundle.Manifest.RunsPods) && slices.ContainsFunc(earlier, func(s *bundle.Step) bool { return s.Waits })
		switch {
		case f.creates(step, func(other *apply.Object) bool { return kube.Defines(other.Manifest, object.GroupKind()) }):
			return "an earlier step creates its CRD"
		case bundle.AnyOpaque(earlier) || startsOperator:
			return "an earlier step may install its CRD"
		case f.pass.Awaits != "":
			return f.pass.Awaits + " may bring its CRD"
		}
		return ""
	}
	namespace := kube.Namespaces.Ref("", object.Namespace).ID
	live, seen := f.pass.Live.LastSeen(namespace)
	if f.pass.State.NamespaceMissing && object.Namespace == task.Namespace || seen && live == nil && task.LastWrite(namespace, step.Index+1) != nil {
		return namespaceMissing
	}
	return ""
}

// excuse says why a dry run's refusal proves nothing, if it may rest on what earlier steps have yet to do.
func (f forecast) excuse(step *bundle.Step, object *apply.Object, err error) string {
	if _, refused := errors.AsType[*apierrors.StatusError](err); !refused {
		return ""
	}
	earlier := f.pass.Task.Steps[:step.Index]
	deletes := slices.ContainsFunc(earlier, func(s *bundle.Step) bool { return s.Deletes })
	changes := func(matches func(*apply.Object) bool) bool {
		return f.creates(step, func(other *apply.Object) bool { return other.ID != object.ID && matches(other) && f.changes(other) })
	}
	switch {
	case apierrors.IsNotFound(err) && f.pass.Awaits != "":
		return f.pass.Awaits + " may bring what it needs"
	case kube.IsWebhookDown(err) && f.mayServeWebhook(step):
		return "a webhook does not answer yet"
	case kube.IsNamespaceNotReady(err):
		return "its namespace is still being set up"
	case kube.IsMissingReference(err) && changes(func(other *apply.Object) bool { return kube.Mentions(err, other.Name) }):
		return "it needs an object that an earlier step creates"
	case kube.IsMissingReference(err) && bundle.AnyOpaque(earlier):
		return "an earlier step may create what it needs"
	case changes(func(other *apply.Object) bool { return kube.Defines(other.Manifest, object.GroupKind()) }):
		return "an earlier step changes its CRD"
	case (kube.IsAllocated(err) || kube.IsOverQuota(err)) && deletes,
		kube.IsAllocated(err) && changes(func(other *apply.Object) bool { return other.Is(kube.Services) && f.exists(other) }),
		kube.IsOverQuota(err) && changes(func(other *apply.Object) bool { return other.Kind == "ResourceQuota" }):
		return "an earlier step may make room for it"
	case kube.IsDeniedByAdmission(err) && (deletes || bundle.AnyOpaque(earlier) || changes(func(other *apply.Object) bool { return f.bearsOn(other, object, err) })):
		return "an earlier step may change what admission goes by"
	}
	return ""
}

// bearsOn reports whether changing one object may change what admission says of another.
func (f forecast) bearsOn(other, object *apply.Object, refusal error) bool {
	switch {
	case other.Name != object.Name && kube.Mentions(refusal, other.Name):
		return true
	case object.Resource.IsCustom() && other.Group == object.Group && other.Kind != object.Kind:
		return true // such as the issuer of a certificate
	}
	isPolicy := isAdmission(other.ID) || other.Is(kube.Namespaces) || other.Kind == "LimitRange"
	return f.exists(other) && (isPolicy || other.GroupKind() == object.GroupKind())
}

// creates reports whether this step or an earlier one creates an object that matches.
func (f forecast) creates(step *bundle.Step, matches func(*apply.Object) bool) bool {
	return slices.ContainsFunc(f.pass.Task.Steps[:step.Index+1], func(s *bundle.Step) bool {
		return s.Creates && slices.ContainsFunc(f.pass.Resolver.Resolved(s), matches)
	})
}

func (f forecast) exists(object *apply.Object) bool {
	live, _ := f.pass.Live.LastSeen(object.ID)
	return live != nil
}

// changes reports whether applying an object may change anything.
func (f forecast) changes(object *apply.Object) bool {
	if f.pass.State.NamespaceCreated && object.ID == f.pass.Task.NamespaceRef().ID {
		return false
	}
	live, _ := f.pass.Live.LastSeen(object.ID)
	return live == nil || f.pass.Journal.Inventory.Get(object.ID).Digest != apply.Digest(object.Manifest, live)
}
