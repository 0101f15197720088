// Package scaffold writes the files that an author starts from.
package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/planrun/planrun/internal/golden"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
)

// A Draft is a taskserv that is not on disk yet.
type Draft struct {
	Dir      string
	Warnings []string

	name  string
	files map[string]file
}

type file struct {
	content []byte
	mode    fs.FileMode
}

const plainMode fs.FileMode = 0o666

// New drafts the taskserv that arg names: from the starter, or else from a
// taskserv or from plain manifests, which "-" takes from standard input.
func New(ctx context.Context, arg, from string) (*Draft, error) {
	d := &Draft{Dir: filepath.Clean(arg), name: filepath.Base(arg), files: map[string]file{}}
	if !taskserv.ValidName(d.name) {
		return nil, fmt.Errorf("%q cannot name a taskserv: use at most 63 lower-case letters, digits and inner dashes", d.name)
	}
	if here, _ := os.Getwd(); !strings.Contains(arg, "/") && filepath.Base(here) != "taskservs" {
		d.Dir = filepath.Join("taskservs", arg)
	}
	if from == "" {
		return d, d.copyStarter()
	}
	if text.IsStream(from) {
		return d, d.convert(ctx, from)
	}
	folder, err := taskserv.Locate(".", from)
	if err == nil {
		return d, d.copy(folder.Files, folder.Name)
	}
	if _, statErr := os.Stat(from); statErr != nil && !strings.Contains(from, "/") {
		return nil, err
	}
	if folder, err := taskserv.Locate(".", from+"/"); err == nil {
		return d, d.copy(folder.Files, folder.Name)
	}
	return d, d.convert(ctx, from)
}

// Write makes the folder, with golden files. If that fails, it leaves nothing behind.
func (d *Draft) Write(ctx context.Context, loader taskserv.Loader) (err error) {
	made := d.Dir
	for parent := filepath.Dir(made); isMissing(parent); parent = filepath.Dir(made) {
		made = parent
	}
	if err := os.MkdirAll(filepath.Dir(d.Dir), 0o777); err != nil {
		return err
	}
	if err := os.Mkdir(d.Dir, 0o777); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; choose another name, or remove it", d.Dir)
	} else if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(d.Dir)
			for dir := d.Dir; dir != made; dir = filepath.Dir(dir) {
				_ = os.Remove(filepath.Dir(dir))
			}
		}
	}()
	for name, file := range d.files {
		path := filepath.Join(d.Dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, file.content, file.mode); err != nil {
			return err
		}
	}
	return d.writeGoldenFiles(ctx, loader)
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (d *Draft) writeGoldenFiles(ctx context.Context, loader taskserv.Loader) error {
	folder, err := taskserv.Locate(".", d.Dir+"/")
	if err != nil {
		return err
	}
	cases, err := folder.Cases()
	if err != nil {
		return err
	}
	for _, c := range cases {
		files, err := golden.Files(ctx, loader, c)
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := file.Update(); err != nil {
				return err
			}
		}
	}
	return nil
}
