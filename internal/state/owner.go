package state

import "fmt"

// DefaultWorkspace is the name of a workspace that gives itself none.
const DefaultWorkspace = "default"

// An Owner is the workspace and environment that an instance belongs to.
type Owner struct {
	Workspace string `json:"workspace"`
	// Environment is the environment's id, and EnvironmentName what --env calls it.
	// Both are empty for a workspace that was run without an environment.
	Environment     string `json:"environment,omitempty"`
	EnvironmentName string `json:"environment_name,omitempty"`
	// Service is the instance's name in planrun.ncl.
	Service   string `json:"service,omitempty"`
	Protected bool   `json:"protected,omitempty"`
}

// Is reports whether both are one environment of one workspace.
func (o Owner) Is(other Owner) bool {
	return o.Workspace == other.Workspace && o.Environment == other.Environment
}

// Equal reports whether both are the same in every field, or both nil.
func (o *Owner) Equal(other *Owner) bool {
	return o == other || o != nil && other != nil && *o == *other
}

// IsExplicit reports whether planrun.ncl sets a name, an id or protection, rather than leaving all to the defaults.
func (o Owner) IsExplicit() bool {
	return o.Workspace != DefaultWorkspace || o.Environment != o.EnvironmentName || o.Protected
}

func (o Owner) String() string {
	described := "the environment " + o.Environment
	switch {
	case o.Environment == "":
		return fmt.Sprintf("the workspace %s, with no environment", o.Workspace)
	case o.Protected:
		described = "the protected environment " + o.Environment
	}
	if o.Workspace != DefaultWorkspace {
		described += " of the workspace " + o.Workspace
	}
	return described
}
