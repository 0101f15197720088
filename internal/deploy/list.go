package deploy

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/state"
)

// A Standing says in a word what became of an instance's last init, update, rollback or delete.
type Standing string

// The standings. A run that did not succeed gives its status instead: running, failed or interrupted.
const (
	Deployed Standing = "deployed"
	// Deleted means that its history is left, and whatever its delete kept.
	Deleted Standing = "deleted"
	// Unreadable means that its record is damaged, or of a newer format.
	Unreadable Standing = "unreadable"
)

// A Listing sums up an instance from its record alone.
type Listing struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	State     Standing `json:"state"`
	// Revision is the last run that set or tried to set what is installed, and Updated is when it began.
	Revision int       `json:"revision,omitempty"`
	Updated  time.Time `json:"updated,omitzero"`
	// Origin is that of the revision in force, if there is one.
	bundle.Origin
	// Workspace, Environment and Service say whose it is. They are empty if no workspace has recorded that.
	Workspace   string `json:"workspace,omitempty"`
	Environment string `json:"environment,omitempty"`
	Service     string `json:"service,omitempty"`
	// Message says why the run failed, or why the record cannot be read.
	Message string `json:"message,omitempty"`
	// FirstRun is when the oldest run of its history began.
	FirstRun time.Time `json:"-"`
}

// Instance names what is listed.
func (l Listing) Instance() bundle.Instance {
	return bundle.Instance{Namespace: l.Namespace, Name: l.Name}
}

// List returns the instances of a namespace, or of all if it is empty, in order.
func (d Deployer) List(ctx context.Context, namespace string) (listings []Listing, err error) {
	err = d.bounded(ctx, func(ctx context.Context) error {
		var lockErr error
		err := state.Each(ctx, d.Client, namespace, func(store *state.Store, record *state.Record, unreadable error) {
			listing, err := listingOf(ctx, store, record, unreadable)
			listings, lockErr = append(listings, listing), cmp.Or(lockErr, err)
		})
		return cmp.Or(err, lockErr)
	})
	slices.SortFunc(listings, func(a, b Listing) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return listings, err
}

// Lookup returns one instance's listing. One that has no record counts as deleted.
func (d Deployer) Lookup(ctx context.Context, instance bundle.Instance) (listing Listing, err error) {
	err = d.bounded(ctx, func(ctx context.Context) error {
		store := state.NewStore(d.Client, instance)
		record, unreadable, err := store.Peek(ctx)
		if err == nil {
			listing, err = listingOf(ctx, store, record, unreadable)
		}
		return err
	})
	return listing, err
}

func listingOf(ctx context.Context, store *state.Store, record *state.Record, unreadable error) (l Listing, err error) {
	l = Listing{Namespace: store.Namespace, Name: store.Name, State: Deleted}
	if unreadable != nil {
		l.State, l.Message = Unreadable, unreadable.Error()
		return l, nil //nolint:nilerr // the listing reports it
	}
	if record.Installed {
		l.State = Deployed
	}
	if owner := record.Owner; owner != nil {
		l.Workspace, l.Environment, l.Service = owner.Workspace, owner.Environment, owner.Service
	}
	last := record.LastDeploy()
	if last == nil {
		return l, nil
	}
	holder := ""
	if last.Status == state.Running {
		holder, err = store.Holder(ctx)
	}
	if run := revisionOf(*last, holder); run.Status != engine.Done {
		l.State, l.Message = Standing(run.Status), run.Message
	}
	l.Revision, l.Updated, l.Origin, l.FirstRun = last.Number, last.Started, cmp.Or(record.Current(), last).Origin, record.History[0].Started
	return l, live.IgnoreForbidden(err)
}

// IsPresent reports whether an instance is installed, wholly or in part.
func (d Deployer) IsPresent(ctx context.Context, instance bundle.Instance) (bool, error) {
	s, err := d.read(ctx, instance)
	return err == nil && s.Record.IsPresent(), err
}
