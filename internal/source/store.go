package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// A Store finds sources on disk. It is safe for concurrent use.
type Store struct {
	dir      string
	progress func(message string)
}

// NewStore returns the store of the planrun.lock in dir, which is read when first needed. progress may be nil.
func NewStore(dir string, progress func(message string)) *Store {
	return &Store{dir: dir, progress: progress}
}

// Found is where a source's content is.
type Found struct {
	// Path is a folder, a manifest file or a chart's .tgz.
	Path string
	// Root is the checkout or folder that the source may not reach out of. It is empty for a local source.
	Root string
	// Version and Digest are what planrun.lock pins. A git source's version is its commit.
	Version, Digest string
}

// Locate returns where a source's content is. A local path is taken from base.
func (s *Store) Locate(_ context.Context, source Source, base string) (Found, error) {
	if err := source.Check(source.Kind); err != nil {
		return Found{}, err
	}
	if source.IsRemote() {
		return Found{}, fmt.Errorf("%s %s: remote sources cannot be fetched yet", source.Kind, source)
	}
	path := source.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	if _, err := os.Stat(path); os.IsNotExist(err) {
		return Found{}, fmt.Errorf("%s %s: there is no %s", source.Kind, source, path)
	} else if err != nil {
		return Found{}, fmt.Errorf("%s %s: %w", source.Kind, source, err)
	}
	return Found{Path: path}, nil
}
