package planrun

import (
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/workspace"
)

// Use [errors.As] to find these. A step's fault is also an [*engine.StepError].
// Their messages are masked, but not those of the server's errors that they wrap.
type (
	// An InputError is a fault in the files, values or options that were given.
	InputError = deploy.InputError
	// A PreflightError is what stopped a run before its first step.
	PreflightError = deploy.PreflightError
	// A GuardError is a refusal to delete an Object, as data or a key would be lost. Its Reason is
	// "protected", "holds-data", "key-in-use", "holds-others", "holds-state", "kept-by-policy" or "unverifiable".
	GuardError = guard.Refusal
	// An OwnerError is a refusal to change an Instance whose Owner is another environment or workspace.
	OwnerError = deploy.OwnerError
	// A ConflictError is a refusal to take fields that another manager has set. Each of
	// its Conflicts has a Field and a Manager.
	ConflictError = apply.ConflictError
	// A StaleError is a refusal to apply a saved plan. Moved says what has changed since it was made.
	StaleError = deploy.StaleError
	// ServiceErrors are the failures in a run over a workspace, by service. Other
	// services may have been changed, so it does not unwrap to any one of them.
	ServiceErrors = workspace.ServiceErrors
)

// ErrNoCluster means that there is no kubeconfig, or that a run which needs a cluster was given none.
var ErrNoCluster = kube.ErrNoCluster

func inputError(mask *secret.Mask, err error) error {
	if err == nil {
		return nil
	}
	return &InputError{Err: mask.Error(err)}
}
