package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/text"
)

// LockFile is the name of the file that pins a workspace's remote sources.
const LockFile = "planrun.lock"

// lockFormat is the version of the file's format. Any change that an older program would misread raises it.
const lockFormat = 1

// A Pin is what a remote location was resolved to.
type Pin struct {
	// Version is a chart's or a taskserv's version, or a commit. A URL has none.
	Version string `json:"version,omitempty"`
	// URL is the chart's address, as its repository's index gave it.
	URL string `json:"url,omitempty"`
	// Manifest is the digest by which an OCI registry knows it.
	Manifest string `json:"manifest,omitempty"`
	// Digest is the SHA-256 of a chart's archive or a manifest file, or of the list of a folder's files.
	Digest string `json:"digest"`
}

var (
	digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	commitPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// Short names the pin for people: by its version, or else by the start of its digest.
func (p Pin) Short() string {
	return shorten(cmp.Or(p.Version, p.Digest))
}

func shorten(version string) string {
	switch {
	case commitPattern.MatchString(version):
		return version[:12]
	case digestPattern.MatchString(version):
		return version[:len("sha256:")+12]
	}
	return version
}

// pins are keyed by [Source.key].
type pins map[Source]Pin

// key is the source as the lock file holds it: without logins, and with one spelling of each folder.
func (s Source) key() Source {
	s.Git, s.Repo, s.URL = withoutLogin(s.Git), strings.TrimRight(withoutLogin(s.Repo), "/"), withoutLogin(s.URL)
	if s.Path = path.Clean(s.Path); s.Path == "." {
		s.Path = ""
	}
	return s
}

// Same reports whether two sources share an entry of planrun.lock.
func (s Source) Same(other Source) bool { return s.key() == other.key() }

func compareSources(a, b Source) int {
	return cmp.Or(strings.Compare(a.String(), b.String()), cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Git, b.Git))
}

type lockDocument struct {
	Format  int         `json:"format"`
	Sources []lockEntry `json:"sources"`
}

type lockEntry struct {
	Source
	Locked Pin `json:"locked"`
}

// check keeps a damaged entry from naming a path in the cache, or an option of git.
func (e lockEntry) check() error {
	switch {
	case !digestPattern.MatchString(e.Locked.Digest):
		return fmt.Errorf("%q is not a SHA-256 digest", e.Locked.Digest)
	case e.Git != "" && !commitPattern.MatchString(e.Locked.Version):
		return fmt.Errorf("%q is not a commit", e.Locked.Version)
	case strings.HasPrefix(e.Repo, ociScheme) && !digestPattern.MatchString(e.Locked.Manifest):
		return fmt.Errorf("%q is not the digest of a manifest", e.Locked.Manifest)
	}
	return nil
}

func readPins(file string) (pins, error) {
	content, err := text.ReadPath(file)
	if errors.Is(err, fs.ErrNotExist) {
		return pins{}, nil
	}
	if err != nil {
		return nil, err
	}
	content = text.Clean(content)
	const advice = "restore the file, or remove it and run `planrun lock`"

	// A newer format may have any shape, so its number counts before any error.
	var document lockDocument
	err = json.Unmarshal(content, &document)
	switch {
	case document.Format > lockFormat:
		return nil, fmt.Errorf("%s has format %d, and this planrun reads only format %d: upgrade planrun", file, document.Format, lockFormat)
	case err != nil:
		return nil, fmt.Errorf("%s:%d: %w; %s", file, lineOf(err, content), err, advice)
	case document.Format != lockFormat:
		return nil, fmt.Errorf("%s has no format number; %s", file, advice)
	}
	read := pins{}
	for _, entry := range document.Sources {
		err := entry.check()
		if other, twice := read[entry.key()]; twice && other != entry.Locked {
			err = errors.New("it is pinned twice")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w; %s", file, entry.Location, err, advice)
		}
		read[entry.key()] = entry.Locked
	}
	return read, nil
}

func lineOf(err error, content []byte) int {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mistyped.Offset
	}
	return 1 + bytes.Count(content[:offset], []byte("\n"))
}

// write replaces the file whole. The caller holds its folder's lock, so the draft's name can be fixed.
func (p pins) write(file string) error {
	document := lockDocument{Format: lockFormat, Sources: []lockEntry{}}
	for source, pin := range p {
		document.Sources = append(document.Sources, lockEntry{source, pin})
	}
	slices.SortFunc(document.Sources, func(a, b lockEntry) int { return compareSources(a.Source, b.Source) })

	draft, err := os.Create(filepath.Join(filepath.Dir(file), "."+LockFile+".new"))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	encoder := json.NewEncoder(draft)
	encoder.SetEscapeHTML(false) // ranges have < and >
	encoder.SetIndent("", "  ")
	if err := errors.Join(encoder.Encode(document), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), file)
}
