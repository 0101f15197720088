package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// fetchTimeout bounds the work on one source, however steadily its server sends.
const fetchTimeout = 10 * time.Minute

// A Store finds sources on disk. It is safe for concurrent use.
type Store struct {
	dir      string
	progress *progress
	cache    cache
	client   func() *http.Client

	lockFile func() (pins, error)
	// pinned holds what Lock has resolved, which counts before it is saved.
	pinned memo[Source, Pin]

	present   memo[entry, string]
	indexes   memo[string, chartIndex]
	refs      memo[string, map[string]string]
	checkouts memo[[2]string, checkout]
}

// NewStore returns the store of the planrun.lock in dir, which is read when first needed. report may be nil.
func NewStore(dir string, report func(message string)) *Store {
	return &Store{
		dir: dir, cache: newCache(), progress: &progress{report: report},
		client:   sync.OnceValue(func() *http.Client { return newClient(nil) }),
		lockFile: sync.OnceValues(func() (pins, error) { return readPins(filepath.Join(dir, LockFile)) }),
	}
}

// Found is where a source's content is.
type Found struct {
	// Path is a folder, a manifest file or a chart's .tgz.
	Path string
	// Root is the checkout or folder that the source may not reach out of. It is empty for a local source.
	Root string
	// Pin is empty for a local source too.
	Pin
}

// An origin is a kind of server that sources come from.
type origin interface {
	// resolve chooses what the location means today. It may leave the digest to fetch.
	resolve(ctx context.Context) (Pin, error)
	// fetch puts the pinned content in the cache. It returns the pin with the digest of what came.
	fetch(ctx context.Context, pin Pin) (Pin, error)
	// newest returns the newest version that the location allows, and the newest of all.
	newest(ctx context.Context, pin Pin) (Versions, error)
}

func (s *Store) originOf(source Source) origin {
	switch {
	case source.Git != "":
		return gitRepository{s, source}
	case source.URL != "":
		return manifestURL{s, source}
	case strings.HasPrefix(source.Repo, ociScheme):
		return ociRepository{s, source}
	}
	return chartRepository{s, source}
}

// Locate returns where a source's content is. A local path is taken from base. A remote source
// must be in planrun.lock. It is fetched if it is not cached, and checked against its digest.
func (s *Store) Locate(ctx context.Context, source Source, base string) (found Found, err error) {
	if err := source.Check(source.Kind); err != nil {
		return found, err
	}
	if source.IsRemote() {
		found, err = s.locateRemote(ctx, source)
	} else {
		found, err = locateLocal(source.Path, base)
	}
	return found, source.explain(err)
}

// An Error says which source could not be found, fetched or published.
type Error struct {
	Source Source
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("%s %s: %v", e.Source.Kind, e.Source, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

func (s Source) explain(err error) error {
	if err == nil {
		return nil
	}
	return &Error{s, err}
}

func locateLocal(path, base string) (Found, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Found{}, fmt.Errorf("there is no %s", path)
	}
	return Found{Path: path}, err
}

func (s *Store) locateRemote(ctx context.Context, source Source) (Found, error) {
	pin, err := s.pinOf(source)
	if err != nil {
		return Found{}, err
	}
	return s.locatePinned(ctx, source, pin)
}

// ErrNotLocked is the error for a remote source that planrun.lock lacks.
var ErrNotLocked = errors.New("it is not in " + LockFile + ": run `planrun lock`")

func (s *Store) pinOf(source Source) (Pin, error) {
	if pin, ok := s.pinned.all()[source.key()]; ok {
		return pin, nil
	}
	locked, err := s.lockFile()
	pin, ok := locked[source.key()]
	if err == nil && !ok {
		err = ErrNotLocked
	}
	return pin, err
}

func (s *Store) locatePinned(ctx context.Context, source Source, pin Pin) (Found, error) {
	wanted := entry{formOf(source), pin.Digest}
	root, err := s.present.get(wanted, func() (string, error) {
		dir, intact, err := s.cache.find(wanted)
		if intact || err != nil {
			return dir, err
		}
		ctx, cancel := withFetchTimeout(ctx)
		defer cancel()
		got, err := s.originOf(source).fetch(ctx, pin)
		if err == nil && got.Digest != pin.Digest {
			err = fmt.Errorf("its content has changed: %s pins %s, but the server sent %s. If you trust the change, run `planrun lock --upgrade`",
				LockFile, pin.Digest, got.Digest)
		}
		return dir, err
	})
	if err != nil {
		return Found{}, err
	}
	found := Found{Path: filepath.Join(root, wanted.form.file(), source.Path), Root: root, Pin: pin}
	if _, err := os.Stat(found.Path); err != nil {
		return Found{}, fmt.Errorf("commit %s has no %s", pin.Short(), source.Path)
	}
	return found, nil
}

func withFetchTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("fetching took longer than the limit of %.0f minutes", fetchTimeout.Minutes()))
}
