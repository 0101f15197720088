// Package instance is what an action may do to the cluster on behalf of one
// instance of a taskserv. Every write goes through a [Session], which checks
// ownership, guards deletions and records its intent first.
//
// A plan passes through a session twice, on the same code: first as a preview,
// in which each write is a dry run, and then for real.
package instance

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/state"
)

// Options are the user's choices for a run.
type Options struct {
	// Adopt takes over objects that no taskserv owns.
	Adopt bool
	// ForceConflicts takes fields from other managers.
	ForceConflicts bool
	// Prune removes leftovers.
	Prune bool
	// Fresh repeats the one-time steps that an unfinished run has completed.
	Fresh bool
	// Compare makes a preview explain its changes with diffs, and report a
	// conflict as a change rather than as a fault.
	Compare bool
	// FailAfter is how long a wait puts up with a fault such as a crash loop.
	FailAfter time.Duration
	// Aim, if set, adds to a command what makes it reach the cluster of this run.
	Aim func(command string) string
}

// A Session is one run's access to an instance. It is safe for concurrent use.
type Session struct {
	*Site
	Declaration
	Options
	Mask *secret.Mask

	outline  outline
	cache    cache
	real     bool        // false while previewing
	settled  bool        // a repeated init, with nothing to do
	detached atomic.Bool // there is no namespace to keep a record in

	mu        sync.Mutex // guards what follows, and the Record
	inventory map[kube.ID]state.Entry
	run       state.Revision
	begun     bool                           // the run is in the stored record
	outdated  bool                           // see Outdated
	redefined map[schema.GroupKind]time.Time // when this run changed a kind's CRD

	saving sync.Mutex // orders writes of the record
	tying  sync.Mutex // lets one workload tie the claims for all
}

// Open starts a session in preview, and reads the objects that the plan names.
func Open(ctx context.Context, site *Site, declaration Declaration, options Options, mask *secret.Mask) (*Session, error) {
	s := &Session{Site: site, Declaration: declaration, Options: options, Mask: mask, inventory: map[kube.ID]state.Entry{}}
	s.redefined = map[schema.GroupKind]time.Time{}
	s.recallSecrets()
	for _, entry := range site.Record.Inventory {
		s.inventory[entry.ID] = entry
	}
	s.run = s.resumeOrStart()
	if err := s.drawOutline(ctx); err != nil {
		return nil, err
	}
	s.prefetch(ctx)
	return s, nil
}

// maxMasked bounds the secret values that a record holds, in bytes.
const maxMasked = 64 << 10

// secretValues lists the plan's secret values, and what its templates made of them.
func (s *Session) secretValues() []string {
	var derived []string
	for step := range s.Plan.Active() {
		if step.File != nil {
			for _, document := range step.File.Documents {
				derived = append(derived, s.Mask.DerivedWithin(document.Content)...)
			}
		}
	}
	return union(s.Mask.Among(s.Plan.Values), derived)
}

// recallSecrets masks the secret values of earlier runs, which live objects may
// still hold, and enters this run's for later ones. The oldest give way.
func (s *Session) recallSecrets() {
	earlier := s.Record.Masked
	fresh := slices.DeleteFunc(s.secretValues(), func(value string) bool { return slices.Contains(earlier, value) })
	s.Mask.Add(earlier...)
	size := 0
	s.Record.Masked = slices.DeleteFunc(append(fresh, earlier...), func(value string) bool {
		size += len(value)
		return size > maxMasked
	})
}

// Previewing reports whether writes are dry runs.
func (s *Session) Previewing() bool { return !s.real }

// Weigh hears whether the preview found work.
func (s *Session) Weigh(differs bool) {
	s.settled = !differs && !s.Fresh && s.Plan.Operation == "init" && s.HasDeployed(s.Inputs) && s.Record.Initialized == s.Inputs
}

// EndPreview makes writes real.
func (s *Session) EndPreview() { s.real = true }

// Merge patches an object, as the given manager.
func (s *Session) Merge(ctx context.Context, ref kube.Ref, patch map[string]any, write kube.Write) (*kube.Object, error) {
	if err := s.intend(ctx); err != nil {
		return nil, err
	}
	write.DryRun = !s.real
	patched, err := s.Client.Merge(ctx, ref, patch, write)
	if err == nil && s.real {
		s.cache.put(ref.ID, patched)
	}
	return patched, err
}

// Warn reports a warning once, in the real pass or in a comparison.
func (s *Session) Warn(ctx context.Context, format string, args ...any) {
	if s.real || s.Compare {
		kube.Notify(ctx, engine.EventWarning, fmt.Sprintf(format, args...))
	}
}

// An InputError is a fault in what the user gave, that showed only against the cluster.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

type sessionKey struct{}

// Attach returns the context under which actions find the session.
func (s *Session) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, sessionKey{}, s)
}

// From returns the session that ctx carries, or nil.
func From(ctx context.Context) *Session {
	s, _ := ctx.Value(sessionKey{}).(*Session)
	return s
}
