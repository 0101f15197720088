// Package planfile is a saved plan: what a dry run found, with all that a later
// run needs to do exactly that, and to tell whether it still may. It has no client.
package planfile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/state"
)

// A Plan is one dry run, over a workspace or of one operation.
type Plan struct {
	// ID is random. The revisions that the plan makes record it, so that it knows its own work.
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Cluster Cluster   `json:"cluster"`
	Options Options   `json:"options,omitzero"`
	// Parts come each after those that it requires.
	Parts []*Part `json:"parts"`
}

// A Cluster is where a plan was made.
type Cluster struct {
	// ID is the UID of kube-system. For a user who may not read that, the Server's address has to do.
	ID      string `json:"id,omitempty"`
	Server  string `json:"server"`
	Context string `json:"context,omitempty"`
}

// Options are the choices that were reviewed.
type Options struct {
	Prune             bool `json:"prune,omitempty"`
	Adopt             bool `json:"adopt,omitempty"`
	ForceConflicts    bool `json:"force_conflicts,omitempty"`
	NoResume          bool `json:"no_resume,omitempty"`
	RollbackOnFailure bool `json:"rollback_on_failure,omitempty"`
}

// A Part is what a plan does to one instance.
type Part struct {
	// Service, Requires and Owner are empty outside a workspace.
	Service   string       `json:"service,omitempty"`
	Requires  []string     `json:"requires,omitempty"`
	Owner     *state.Owner `json:"owner,omitempty"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	// An External service is only checked. Its Workloads stand for it if it has no record.
	External  bool      `json:"external,omitempty"`
	Workloads []kube.ID `json:"workloads,omitempty"`

	// Operation is empty, and there is no Bundle, if the dry run found nothing to run.
	Operation string        `json:"operation,omitempty"`
	Summary   string        `json:"summary,omitempty"`
	Changes   []Change      `json:"changes,omitempty"`
	Bundle    *bundle.Saved `json:"bundle,omitempty"`
	// Note is the user's message for the history.
	Note string `json:"note,omitempty"`
	// Prunes lists the leftovers that are to go. No other does.
	Prunes []kube.ID `json:"prunes,omitempty"`
	// Credentials holds those that were read from a variable, a file or a command.
	Credentials map[string][]byte `json:"credentials,omitempty"`
	// Secrets is what the run has to mask.
	Secrets []secret.Known `json:"secrets,omitempty"`

	// Revision, HeldBy, Objects and Files are what the part is bound to. HeldBy is the owner that was on record.
	HeldBy   *state.Owner `json:"held_by,omitempty"`
	Revision Revision     `json:"revision,omitzero"`
	Objects  []Object     `json:"objects,omitempty"`
	Files    Files        `json:"files,omitzero"`

	// Confidential means that it holds a secret, or a digest of one. The plan is then encrypted.
	Confidential bool `json:"-"`
}

// A Change is one line of the dry run, masked.
type Change struct {
	Step      string      `json:"step,omitempty"`
	Object    string      `json:"object"`
	Verb      engine.Verb `json:"change"`
	Note      string      `json:"note,omitempty"`
	Diff      string      `json:"diff,omitempty"`
	Conflicts string      `json:"conflicts,omitempty"`
	Unchecked bool        `json:"unchecked,omitempty"`
}

// A Revision tells an instance's last run from any other, even after its history has begun anew.
type Revision struct {
	Number   int       `json:"number"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
}

// RevisionOf is zero for an instance that has no history.
func RevisionOf(record *state.Record) Revision {
	if last := record.Last(); last != nil {
		return Revision{Number: last.Number, Started: last.Started.UTC(), Finished: last.Finished.UTC()}
	}
	return Revision{}
}

// An Object is a live object as the dry run saw it. Its UID is empty if it was absent.
type Object struct {
	kube.ID
	UID string `json:"uid,omitempty"`
	// Fields holds, by path, a digest of each field that the run sets or removes.
	Fields map[string]string `json:"fields,omitempty"`
	// ResourceVersion stands for the fields of a Secret with keys.
	ResourceVersion string `json:"resource_version,omitempty"`
}

// Instance names the part's installation.
func (p *Part) Instance() bundle.Instance {
	return bundle.Instance{Namespace: p.Namespace, Name: p.Name}
}

// Has reports whether the plan runs an operation on the instance with this NAMESPACE/NAME.
func (p *Plan) Has(instance string) bool {
	return slices.ContainsFunc(p.Parts, func(part *Part) bool { return part.Operation != "" && part.Instance().String() == instance })
}

// check finds what would make a run of the plan hang or crash.
func (p *Plan) check() error {
	if p.ID == "" {
		return errors.New("it has no id")
	}
	earlier := map[string]bool{}
	for i, part := range p.Parts {
		switch {
		case part == nil || len(validation.IsDNS1123Label(part.Namespace))+len(validation.IsDNS1123Label(part.Name)) > 0:
			return fmt.Errorf("part %d names no instance", i+1)
		case earlier[part.Service] || slices.ContainsFunc(part.Requires, func(name string) bool { return !earlier[name] }):
			return fmt.Errorf("%s is out of order", part.Instance())
		case part.Operation != "" && (part.Bundle == nil || part.Bundle.Namespace != part.Namespace || part.Bundle.Name != part.Name):
			return fmt.Errorf("%s lacks its steps", part.Instance())
		}
		earlier[part.Service] = true
	}
	return nil
}
