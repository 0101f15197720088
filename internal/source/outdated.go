package source

import (
	"context"
	"slices"

	"github.com/planrun/planrun/internal/fanout"
)

// Versions compares a pin with what its server has now. Each is a version, a tag, a commit or, for a URL, a digest.
type Versions struct {
	Locked string `json:"locked"`
	// Allowed is what `planrun lock --upgrade` would pin.
	Allowed string `json:"allowed"`
	// Latest is the newest release, which may need a change to the location.
	Latest string `json:"latest"`
}

// Short abbreviates commits and digests.
func (v Versions) Short() Versions {
	return Versions{shorten(v.Locked), shorten(v.Allowed), shorten(v.Latest)}
}

// An Update is a source that has something newer than its pin.
type Update struct {
	Source Source
	Versions
}

// Outdated asks the servers of the locked sources for anything newer.
// It returns what it found even if some of them failed.
func (s *Store) Outdated(ctx context.Context, sources []Source) ([]Update, error) {
	if _, err := s.lockFile(); err != nil {
		return nil, err
	}
	sources = distinctRemote(sources)
	updates := make([]Update, len(sources))
	err := fanout.All(len(sources), parallelFetches, func(i int) error {
		versions, err := s.newest(ctx, sources[i])
		if err == nil {
			updates[i] = Update{sources[i].key(), versions}
		}
		return sources[i].explain(err)
	})
	return slices.DeleteFunc(updates, func(u Update) bool { return u.Allowed == u.Locked && u.Latest == u.Locked }), err
}

func (s *Store) newest(ctx context.Context, source Source) (Versions, error) {
	if err := source.Check(source.Kind); err != nil {
		return Versions{}, err
	}
	pin, err := s.pinOf(source)
	if err != nil {
		return Versions{}, err
	}
	ctx, cancel := withFetchTimeout(ctx)
	defer cancel()
	return s.originOf(source).newest(ctx, pin)
}
