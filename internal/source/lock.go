package source

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/planrun/planrun/internal/fanout"
)

// parallelFetches is how many sources are worked on at once.
const parallelFetches = 8

// Lock pins the remote sources and fetches them. A source keeps the pin that it has, unless upgrade is set.
// [Store.Locate] uses the new pins at once, and [Store.Save] writes them.
func (s *Store) Lock(ctx context.Context, sources []Source, upgrade bool) error {
	if _, err := s.lockFile(); err != nil {
		return err
	}
	sources = distinctRemote(sources)
	return fanout.All(len(sources), parallelFetches, func(i int) error {
		source := sources[i]
		_, err := s.pinned.get(source.key(), func() (Pin, error) { return s.lock(ctx, source, upgrade) })
		return source.explain(err)
	})
}

func distinctRemote(sources []Source) []Source {
	sources = slices.DeleteFunc(slices.Clone(sources), func(source Source) bool { return !source.IsRemote() })
	slices.SortFunc(sources, func(a, b Source) int { return compareSources(a.key(), b.key()) })
	return slices.CompactFunc(sources, func(a, b Source) bool { return a.key() == b.key() })
}

func (s *Store) lock(ctx context.Context, source Source, upgrade bool) (Pin, error) {
	if err := source.Check(source.Kind); err != nil {
		return Pin{}, err
	}
	pin, err := s.pinOf(source)
	if upgrade || errors.Is(err, ErrNotLocked) {
		pin, err = s.resolve(ctx, source)
	}
	if err == nil {
		_, err = s.locatePinned(ctx, source, pin)
	}
	return pin, err
}

func (s *Store) resolve(ctx context.Context, source Source) (Pin, error) {
	ctx, cancel := withFetchTimeout(ctx)
	defer cancel()
	from := s.originOf(source)
	promised, err := from.resolve(ctx)
	if err != nil {
		return Pin{}, err
	}
	got, err := from.fetch(ctx, promised)
	if err == nil && promised.Digest != "" && got.Digest != promised.Digest {
		err = errors.New("its repository lists it as " + promised.Digest + ", but sent " + got.Digest)
	}
	return got, err
}

// A Change is what [Store.Save] did with a source's entry. Old is zero for a new source, New is
// zero for a removed one, and they are equal for one that kept its pin.
type Change struct {
	Source   Source
	Old, New Pin
}

// Save writes what [Store.Lock] has pinned to planrun.lock. With prune, it removes every other entry.
func (s *Store) Save(ctx context.Context, prune bool) ([]Change, error) {
	// The file is read again under the lock, so that two runs keep each other's entries.
	unlock, err := lockFolder(ctx, s.dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	file := filepath.Join(s.dir, LockFile)
	before, err := readPins(file)
	if err != nil {
		return nil, err
	}

	var changes []Change
	after, pinned := maps.Clone(before), s.pinned.all()
	for source, pin := range pinned {
		after[source] = pin
		changes = append(changes, Change{source, before[source], pin})
	}
	for source, pin := range before {
		if _, used := pinned[source]; prune && !used {
			delete(after, source)
			changes = append(changes, Change{Source: source, Old: pin})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return compareSources(a.Source, b.Source) })
	if maps.Equal(before, after) {
		return changes, nil
	}
	return changes, after.write(file)
}
