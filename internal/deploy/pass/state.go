package pass

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/state"
)

// A State is what the cluster held of an instance at one moment. The passes that
// start from it share its readers, and never change its record.
type State struct {
	bundle.Instance
	Client *kube.Client
	Mask   *secret.Mask
	Store  *state.Store
	Record *state.Record
	// RecordInferred means that a read-only run may not read the record, and has made do with the live objects.
	RecordInferred bool
	// Holder names the run that seems to have the lock, if any does.
	Holder string
	// NamespaceCreated means that this run has just created the namespace.
	NamespaceMissing, NamespaceTerminating, NamespaceCreated bool

	Live    *live.Reader
	History *journal.History
	// accepted holds the IDs of the new objects that a preflight has tried with success.
	accepted *sync.Map
}

func newState(client *kube.Client, mask *secret.Mask, instance bundle.Instance) *State {
	s := &State{Instance: instance, Client: client, Mask: mask, Record: &state.Record{}, Live: live.NewReader(client, mask), accepted: &sync.Map{}}
	s.Store = state.NewStore(client, instance)
	s.History = journal.NewHistory(s.Store, s.Record, mask)
	return s
}

// ReadState reads an instance's record, lock and namespace, in one round trip.
func ReadState(ctx context.Context, client *kube.Client, mask *secret.Mask, instance bundle.Instance) (*State, error) {
	s := newState(client, mask, instance)
	err := fanout.Do(
		func() (err error) {
			s.Record, err = s.Store.Load(ctx)
			if client.Excuses(err) {
				return s.inferRecord(ctx)
			}
			return err
		},
		func() (err error) {
			s.Holder, err = s.Store.Holder(ctx)
			return live.IgnoreForbidden(err) // only a run needs the lock, and taking it will say so
		},
		func() error { return s.readNamespace(ctx) },
	)
	if err != nil {
		return nil, fanout.First(err)
	}
	mask.Add(s.Record.Masked...)
	s.History = journal.NewHistory(s.Store, s.Record, mask)
	return s, nil
}

func (s *State) readNamespace(ctx context.Context) error {
	switch namespace, err := s.Live.Get(ctx, s.NamespaceRef()); {
	case apierrors.IsForbidden(err):
		// A user may have rights in a namespace without the right to read it.
		s.Live.AssumeExists(s.NamespaceRef())
	case err != nil:
		return err
	case namespace == nil:
		s.NamespaceMissing = true
		s.Live.AssumeEmpty(s.Namespace)
	default:
		s.NamespaceTerminating = namespace.GetDeletionTimestamp() != nil
	}
	return nil
}

// NamespaceGone reports whether the namespace is missing, or is being deleted.
func (s *State) NamespaceGone() bool { return s.NamespaceMissing || s.NamespaceTerminating }

// WithNewNamespace returns the state once the namespace has been created, or has gone if it is nil.
func (s *State) WithNewNamespace(namespace *kube.Object) *State {
	next := newState(s.Client, s.Mask, s.Instance)
	next.NamespaceMissing, next.NamespaceCreated = namespace == nil, namespace != nil
	next.accepted = s.accepted // a CRD takes the server long to check, and no namespace bears on it
	next.Live.Put(s.NamespaceRef().ID, namespace)
	next.Live.AssumeEmpty(s.Namespace)
	return next
}
