package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/revision"
	"github.com/planrun/planrun/internal/state"
)

// A Status compares an instance with its last successful revision.
type Status struct {
	Service   string `json:"service,omitempty"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Target    string `json:"target"`
	Installed bool   `json:"installed"`
	// Revision is the one that the objects are compared with.
	Revision int            `json:"revision,omitempty"`
	LastRun  *Revision      `json:"last_run,omitempty"`
	LockedBy string         `json:"locked_by,omitempty"`
	Objects  []ObjectStatus `json:"objects"`
	// Problems are the faults that belong to no line of Objects, such as a missing Retain.
	Problems []string `json:"problems,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Inputs is the digest of the declaration that was deployed.
	Inputs string `json:"-"`
}

// An ObjectStatus is one object's part of a [Status].
type ObjectStatus struct {
	Object    string `json:"object"`
	Ready     bool   `json:"ready"`
	Reason    string `json:"reason,omitempty"`
	Drift     string `json:"drift,omitempty"`
	Diff      string `json:"diff,omitempty"`
	Leftover  bool   `json:"leftover,omitempty"`
	Protected bool   `json:"protected,omitempty"`
	// KeptBecause says why --prune would not remove a leftover.
	KeptBecause string `json:"kept_because,omitempty"`
}

// Differs reports whether anything is not as the last revision declared it.
func (s *Status) Differs() bool {
	return !s.Installed || len(s.Problems) > 0 || slices.ContainsFunc(s.Objects, ObjectStatus.Differs)
}

// Differs reports whether the object is unready, has drifted or is a leftover.
func (o ObjectStatus) Differs() bool { return !o.Ready || o.Drift != "" || o.Leftover }

// Status examines an instance. It writes nothing, and needs no templates.
func (d Deployer) Status(ctx context.Context, instance bundle.Instance) (*Status, error) {
	status := &Status{Service: d.Service, Name: instance.Name, Namespace: instance.Namespace, Target: d.Client.Target, Objects: []ObjectStatus{}}
	err := d.bounded(ctx, func(ctx context.Context) error {
		s, err := pass.ReadState(ctx, d.Client, d.Mask, instance)
		if err != nil {
			return err
		}
		p, drifts, err := d.findDrift(ctx, s, revision.InForce(s, d.Actions, status.readRecord(ctx, s)))
		if err != nil {
			return err
		}
		e := examiner{Preview: p, status: status, drifts: map[string]drift{}}
		for _, drift := range drifts {
			e.drifts[drift.object] = drift
		}
		return inOrder(ctx, e.examineObjects, e.examineVolumes)
	})
	if err != nil {
		return nil, d.Mask.Error(pass.Summarize(err))
	}
	return status, nil
}

// readRecord fills in what the record says, and returns the manifests in force.
func (s *Status) readRecord(ctx context.Context, from *pass.State) *state.Snapshot {
	record := from.Record
	s.Installed, s.Inputs, s.LockedBy = record.Installed, record.Inputs, from.Holder
	if history := historyOf(from); len(history) > 0 {
		s.LastRun = &history[len(history)-1]
	}
	if last := record.LastDeploy(); last != nil && last.Operation == bundle.Delete && last.Status != engine.Done && from.Holder == "" {
		s.Problems = append(s.Problems, "a delete has begun, and did not finish")
	}
	if !s.Installed {
		return &state.Snapshot{}
	}
	snapshot, err := from.History.Current(ctx)
	if current := cmp.Or(record.Current(), record.LastDeploy()); current != nil {
		s.Revision = current.Number
	}
	if record.Current() == nil {
		err = errors.New("no revision's manifests are stored")
	}
	if err != nil {
		s.Problems = append(s.Problems, fmt.Sprintf("drift cannot be checked: %v; update stores them again", err))
		return &state.Snapshot{}
	}
	return snapshot
}
