package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/cachedir"
)

// A form says how content is kept, and so what its digest is of.
type form string

const (
	archiveForm  form = "chart"
	documentForm form = "manifests"
	treeForm     form = "tree"
)

func formOf(source Source) form {
	switch {
	case source.URL != "":
		return documentForm
	case source.Kind == Chart && source.Repo != "":
		return archiveForm
	}
	return treeForm
}

// file names the only file of an entry. A tree has no such name.
func (f form) file() string {
	switch f {
	case archiveForm:
		return "chart.tgz"
	case documentForm:
		return "manifests.yaml"
	default:
		return ""
	}
}

func (f form) digest(dir string) (string, error) {
	if f == treeForm {
		return treeDigest(dir)
	}
	return fileDigest(filepath.Join(dir, f.file()))
}

// An entry is a folder of the cache.
type entry struct {
	form   form
	digest string
}

func (e entry) name() string { return string(e.form) + "-" + strings.TrimPrefix(e.digest, "sha256:") }

// The cache holds content by its digest. An entry is built in a scratch folder and then
// renamed, so a run that is killed leaves no half of one. Reading takes no lock.
type cache struct {
	dir string
	// unusable is reported only when the cache is needed.
	unusable error
}

func newCache() cache {
	dir, err := cachedir.Path()
	return cache{filepath.Join(dir, "sources"), err}
}

// find returns an entry's folder, and whether that holds exactly the content of its digest.
func (c cache) find(wanted entry) (dir string, intact bool, err error) {
	if c.unusable != nil {
		return "", false, c.unusable
	}
	dir = filepath.Join(c.dir, wanted.name())
	digest, _ := wanted.form.digest(dir) // what cannot be read is fetched again
	return dir, digest == wanted.digest, nil
}

// scratch makes a folder beside the entries, which the caller removes. It also removes those of killed runs.
func (c cache) scratch() (string, error) {
	if c.unusable != nil {
		return "", c.unusable
	}
	dir := filepath.Join(c.dir, "tmp")
	// Private repositories are kept here too.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("the cache cannot be written; set PLANRUN_CACHE to another folder: %w", err)
	}
	leftovers, _ := os.ReadDir(dir) // tidying up is never worth a failure
	for _, leftover := range leftovers {
		if info, err := leftover.Info(); err == nil && time.Since(info.ModTime()) > 6*fetchTimeout {
			os.RemoveAll(filepath.Join(dir, leftover.Name()))
		}
	}
	return os.MkdirTemp(dir, "")
}

// add makes an entry of what fill writes in a folder, and returns its digest.
func (c cache) add(ctx context.Context, f form, fill func(dir string) error) (string, error) {
	scratch, err := c.scratch()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	fresh := filepath.Join(scratch, "new")
	if err := os.Mkdir(fresh, 0o755); err != nil {
		return "", err
	}
	if err := fill(fresh); err != nil {
		return "", err
	}
	digest, err := f.digest(fresh)
	if err != nil {
		return "", err
	}

	// The lock keeps one run from moving away the entry that another has just repaired.
	unlock, err := lockFolder(ctx, c.dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	dir, intact, err := c.find(entry{f, digest})
	if intact || err != nil {
		return digest, err
	}
	if err := os.Rename(dir, filepath.Join(scratch, "damaged")); err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	return digest, os.Rename(fresh, dir)
}

// addDownload stores a chart, a manifest file or a taskserv's archive.
func (c cache) addDownload(ctx context.Context, f form, body io.Reader) (string, error) {
	return c.add(ctx, f, func(dir string) error {
		if f == treeForm {
			return unpack(body, dir)
		}
		file, err := os.Create(filepath.Join(dir, f.file()))
		if err != nil {
			return err
		}
		if f == archiveForm {
			err = checkArchive(io.TeeReader(body, file))
		} else {
			_, err = io.Copy(file, body)
		}
		return errors.Join(err, file.Close())
	})
}
