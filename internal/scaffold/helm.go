package scaffold

import (
	"slices"

	"github.com/planrun/planrun/internal/kube"
)

// An event is what Helm does to a release: the part of a hook's name after pre- or post-.
type event string

const (
	install event = "install"
	upgrade event = "upgrade"
)

// hooks lists the Helm hooks that the object belongs to.
func (o object) hooks() []string {
	// Helm 2 marked CRDs so, only to have them installed first.
	return slices.DeleteFunc(kube.HookEvents(o.Object), func(hook string) bool { return hook == "crd-install" })
}

func (o object) isHook() bool { return len(o.hooks()) > 0 }

func (o object) runsBefore(e event) bool { return slices.Contains(o.hooks(), "pre-"+string(e)) }

func (o object) runsAfter(e event) bool { return slices.Contains(o.hooks(), "post-"+string(e)) }

// belongsTo reports whether Helm would create the object at that event.
func (o object) belongsTo(e event) bool { return !o.isHook() || o.runsBefore(e) || o.runsAfter(e) }
