package kube

import (
	"errors"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The server has no reason codes for these refusals, so they are told by its words.

const (
	typeMismatchMessage    = "failed to convert new object"
	schemaViolationMessage = "failed to create typed"
	// These two mean that the object's managed fields are of an API version that its new form does not fit.
	pruneFailureMessage    = "failed to prune fields"
	undeclaredFieldMessage = "field not declared in schema"
)

var immutability = regexp.MustCompile(`immutable|updates to .* are forbidden|(may not|cannot|can not) (change|be changed|be updated)`)

func says(err error, phrases ...string) bool {
	for _, phrase := range phrases {
		if err != nil && strings.Contains(err.Error(), phrase) {
			return true
		}
	}
	return false
}

// IsImmutable reports whether err refuses a change to an immutable field.
func IsImmutable(err error) bool {
	return apierrors.IsInvalid(err) && immutability.MatchString(err.Error())
}

// IsSchemaViolation reports whether err says that an object has a field or a type that its kind lacks.
func IsSchemaViolation(err error) bool { return says(err, schemaViolationMessage) }

// IsTypeMismatch reports whether err says that some value does not fit its field.
func IsTypeMismatch(err error) bool { return says(err, typeMismatchMessage) }

// IsWebhookDown reports whether err says that a webhook did not answer.
func IsWebhookDown(err error) bool { return says(err, "failed calling webhook") }

// IsOverQuota reports whether err says that a ResourceQuota has no room.
func IsOverQuota(err error) bool { return apierrors.IsForbidden(err) && says(err, "exceeded quota") }

// IsAllocated reports whether err says that another Service has an address or a port.
func IsAllocated(err error) bool { return says(err, "already allocated") }

// IsNamespaceNotReady reports whether err says that controllers have yet to set up a new namespace.
func IsNamespaceNotReady(err error) bool {
	return says(err, `serviceaccount "default" not found`, "status unknown for quota")
}

// IsDeniedByAdmission reports whether a webhook, a policy, pod security or a LimitRange refused an object.
func IsDeniedByAdmission(err error) bool {
	return says(err, "denied the request", "denied request", "violates PodSecurity", " usage per ")
}

// IsMissingReference reports whether err says that an object refers to another that does not exist.
func IsMissingReference(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && says(err, "found")
}

// Mentions reports whether the server's message names an object.
func Mentions(err error, name string) bool { return says(err, `"`+name+`"`, "name "+name+" was found") }

// IsPruneFailure reports whether a server-side apply failed at removing a custom
// resource's dropped fields: under a new API version, or from a record that it
// would leave null rather than empty. A plain patch has neither problem.
func IsPruneFailure(err error) bool {
	isOfOldVersion := says(err, pruneFailureMessage, undeclaredFieldMessage) && !IsSchemaViolation(err)
	return isOfOldVersion || apierrors.IsInvalid(err) && says(err, `Invalid value: "null"`)
}

// CauseOf returns what an error has in common with others of the same cause: the
// server's reason for a refusal, without the name of the object that it refused.
func CauseOf(err error) string {
	if unknown, ok := errors.AsType[*UnknownKindError](err); ok {
		return unknown.Error()
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || apierrors.IsInvalid(err) && !IsDeniedByAdmission(err) || apierrors.IsBadRequest(err) && !IsDeniedByAdmission(err) {
		return err.Error()
	}
	if _, reason, found := strings.Cut(status.Error(), " is forbidden: "); found {
		return reason
	}
	return status.Error()
}
