package apply

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/kube"
)

// An ImmutableError is a refused update that replacing the object would get round.
type ImmutableError struct{ Refusal error }

func (e *ImmutableError) Error() string {
	return e.Refusal.Error() + "; the 'recreate action replaces an object that holds no data, " +
		"and with params.expand_claims it grows a StatefulSet's claims"
}

func (e *ImmutableError) Unwrap() error { return e.Refusal }

// A Conflict is a field that another manager has set to another value.
type Conflict struct{ Field, Manager string }

// A ConflictError is a refusal to take fields from other managers.
type ConflictError struct {
	Object    string
	Conflicts []Conflict
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("%s: conflict: %s; use --force-conflicts to take over, or remove the field from the template", e.Object, describe(e.Conflicts))
}

func describe(conflicts []Conflict) string {
	parts := make([]string, len(conflicts))
	for i, c := range conflicts {
		parts[i] = fmt.Sprintf("%s was set by %q", c.Field, c.Manager)
	}
	return strings.Join(parts, ", ")
}

var quotedManager = regexp.MustCompile(`"([^"]*)"`)

func conflictsIn(err error) (conflicts []Conflict) {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if manager := quotedManager.FindStringSubmatch(cause.Message); cause.Type == metav1.CauseTypeFieldManagerConflict && manager != nil {
			conflicts = append(conflicts, Conflict{cause.Field, manager[1]})
		}
	}
	return conflicts
}

// IsStale reports whether a write failed only because the object changed after it was read.
func IsStale(err error) bool {
	return apierrors.IsConflict(err) && len(conflictsIn(err)) == 0 || apierrors.IsAlreadyExists(err)
}

// explain adds what the user can do about a refused apply.
func explain(err error) error {
	switch {
	case kube.IsImmutable(err):
		return &ImmutableError{Refusal: err}
	case kube.IsTypeMismatch(err):
		return fmt.Errorf("%w; `planrun validate` names the field", err)
	}
	return err
}
