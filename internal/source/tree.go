package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A treeWriter writes files that someone else named, and none outside its folder.
type treeWriter struct {
	root *os.Root
	// links are made last, so that nothing is written through one.
	links []link
}

type link struct{ name, target string }

// writeTree lets fill write a folder's files. It leaves out the links that do not end in the
// folder, and returns the names of those that lead out of it.
func writeTree(dir string, fill func(*treeWriter) error) (escaping []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	w := &treeWriter{root: root}
	if err := fill(w); err != nil {
		return nil, err
	}
	for _, link := range w.links {
		if err := root.Symlink(link.target, link.name); err != nil {
			return nil, explainClash(link.name, err)
		}
	}

	// A link may lead out through another, so all are followed before any is removed.
	var unusable []string
	for _, link := range w.links {
		if _, err := root.Stat(link.name); err != nil {
			unusable = append(unusable, link.name)
			if !errors.Is(err, fs.ErrNotExist) {
				escaping = append(escaping, link.name)
			}
		}
	}
	for _, name := range unusable {
		if err := root.Remove(name); err != nil {
			return nil, err
		}
	}
	return escaping, nil
}

func checkName(name string) error {
	if !filepath.IsLocal(name) || slices.Contains(strings.Split(name, "/"), "..") {
		return fmt.Errorf("its file %q is outside its folder", name)
	}
	return nil
}

func escapingLink(name string) error {
	return fmt.Errorf("its link %q leads outside its folder, or in a circle", name)
}

func explainClash(name string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("it holds %q twice, or in two spellings that this file system takes for one", name)
	}
	return err
}

func (w *treeWriter) makeParent(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	return w.root.MkdirAll(path.Dir(name), 0o755)
}

func (w *treeWriter) file(name string, executable bool, content io.Reader) error {
	if err := w.makeParent(name); err != nil {
		return err
	}
	file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, modeOf(executable))
	if err != nil {
		return explainClash(name, err)
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func (w *treeWriter) link(name, target string) error {
	w.links = append(w.links, link{name, target})
	return w.makeParent(name)
}

func modeOf(executable bool) fs.FileMode {
	if executable {
		return 0o755
	}
	return 0o644
}
