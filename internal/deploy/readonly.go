package deploy

import (
	"context"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
)

// ReadOnlyLimits is what no read-only preview can check.
const ReadOnlyLimits = "not checked: whether the server accepts the changes (validation, immutable fields, admission and quotas), " +
	"and whether a run has the rights for them; the diffs are predicted, and may lack the server's defaults"

// warnOfUnreadState says what a user who may not read Secrets cannot be told.
func (r *run) warnOfUnreadState(context.Context) error {
	if r.state.RecordInferred {
		r.say(engine.EventWarning, "not checked: Secrets, removed services, whose the instance is, and changes to its values, keys or protected volumes, "+
			"as this user may not read Secrets; old values are not shown, as they may be secret")
	}
	return nil
}

// knowsInputs reports whether the digest of a bundle's inputs can be compared with the record's.
func (r *run) knowsInputs(b *bundle.Bundle) bool {
	if len(b.Placeholders) > 0 {
		r.say(engine.EventWarning, "not checked: the values of its SOPS file, which was not decrypted, and changes that show in no installed object, such as to a Job")
	}
	return len(b.Placeholders) == 0 && !r.state.RecordInferred
}

// uncheckedDrift reports the objects that could not be compared.
func (r *run) uncheckedDrift(drifts []drift) (found bool) {
	told := map[string]bool{}
	for _, drift := range drifts {
		if drift.change.Verb == engine.Unknown && !told[drift.object] {
			told[drift.object] = true
			r.say(engine.EventWarning, "not checked: %s: %s", drift.object, strings.TrimPrefix(drift.change.Note, "unchecked: "))
		}
	}
	return len(told) > 0
}
