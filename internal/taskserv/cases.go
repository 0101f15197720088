package taskserv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/planrun/planrun/internal/values"
)

// A Case is a folder under a taskserv's tests/: one set of values to try it with.
type Case struct {
	Folder *Folder
	Name   string
}

// Cases lists the folder's test cases, by name.
func (f *Folder) Cases() ([]Case, error) {
	entries, err := fs.ReadDir(f.Files, "tests")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	var cases []Case
	for _, entry := range entries {
		c := Case{Folder: f, Name: entry.Name()}
		info, err := fs.Stat(f.Files, c.File(""))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Path, err)
		}
		if info.IsDir() && !strings.HasPrefix(c.Name, ".") {
			cases = append(cases, c)
		}
	}
	return cases, nil
}

func (c Case) String() string { return c.Folder.Name + "/" + c.Name }

// File is the path of one of the case's files, within the taskserv's folder.
func (c Case) File(name string) string { return path.Join("tests", c.Name, name) }

// Shown is the path of one of the case's files, as messages show it.
func (c Case) Shown(name string) string { return path.Join(c.Folder.Path, c.File(name)) }

// LoadCase evaluates a taskserv with a case's values. A case without a values
// file has the defaults.
func (l Loader) LoadCase(ctx context.Context, c Case) (*Taskserv, error) {
	request := Request{Folder: c.Folder}
	name, err := c.valuesFile()
	if err == nil && name != "" {
		request.Values, err = request.Values.WithFile(ctx, l.Nickel, c.Folder.Source(c.File(name)), c.Folder.Source(ValuesFile))
	}
	if err != nil {
		return nil, err
	}
	return l.Load(ctx, request)
}

// SetupFile holds, in a case's folder, the objects that a cluster must have beforehand.
const SetupFile = "setup.yaml"

// valuesFile returns the name of the case's values file. It refuses a misspelt one,
// which would silently test the defaults.
func (c Case) valuesFile() (string, error) {
	entries, err := fs.ReadDir(c.Folder.Files, c.File(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w", c.Folder.Path, err)
	}
	var found, unexpected []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !values.IsFile(name) || name == SetupFile || strings.HasPrefix(name, "."):
		case strings.EqualFold(strings.TrimSuffix(name, path.Ext(name)), "values"):
			found = append(found, name)
		default:
			unexpected = append(unexpected, name)
		}
	}
	switch {
	case len(found) > 1:
		return "", fmt.Errorf("%s has %s; keep one", c.Shown(""), strings.Join(found, " and "))
	case len(found) == 1:
		return found[0], nil
	case len(unexpected) > 0:
		return "", fmt.Errorf("%s is not read: a case's values are in values%s", c.Shown(unexpected[0]), path.Ext(unexpected[0]))
	}
	return "", nil
}
