package deploy

import (
	"context"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/state"
)

// A Revision is one run in an instance's history.
type Revision struct {
	Number    int           `json:"revision"`
	Operation string        `json:"operation"`
	Status    engine.Status `json:"status"`
	Message   string        `json:"message,omitempty"`
	By        string        `json:"by"`
	Started   time.Time     `json:"started"`
	Finished  time.Time     `json:"finished,omitzero"`
	// Restores is the revision that a rollback went back to.
	Restores int `json:"restores,omitempty"`
	// Restorable means that a rollback can go back to this one.
	Restorable bool `json:"restorable"`
	// Origin has the Source and its Version, the git Commit, and whether the tree was Dirty.
	bundle.Origin
	// Note is the message that the user gave the run.
	Note string `json:"note,omitempty"`
	// Images holds the changes to container images, each From one To another.
	Images []state.ImageChange `json:"images,omitempty"`
}

// History returns an instance's recent runs, oldest first.
func (d Deployer) History(ctx context.Context, instance bundle.Instance) ([]Revision, error) {
	s, err := d.read(ctx, instance)
	if err != nil {
		return nil, err
	}
	return historyOf(s), nil
}

func historyOf(s *pass.State) []Revision {
	history := make([]Revision, len(s.Record.History))
	for i, run := range s.Record.History {
		history[i] = revisionOf(run, s.Holder)
	}
	return history
}

func revisionOf(run state.Revision, lockHolder string) Revision {
	if run.Status == state.Running && lockHolder == "" {
		run.Status = engine.Interrupted // killed, with no chance to say so
	}
	return Revision{
		Number: run.Number, Operation: run.Operation, Status: run.Status, Message: run.Message, By: run.By,
		Started: run.Started, Finished: run.Finished, Restores: run.Restores, Restorable: run.Snapshot != nil,
		Origin: run.Origin, Note: run.Note, Images: run.Images,
	}
}

// origin is what the run's task was made from. A stored one names its own commit.
func (r *run) origin() bundle.Origin {
	origin := r.task.Origin
	if origin.Commit == "" && r.Checkout != nil && r.task.Restores == 0 {
		origin.Checkout = r.Checkout()
	}
	return origin
}
