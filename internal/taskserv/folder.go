// Package taskserv turns a taskserv's folder and a user's values into plans:
// it finds the folder, evaluates its Nickel and renders its templates.
package taskserv

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/taskservs"
	"github.com/planrun/planrun/templates"
)

// The files that make a folder a taskserv.
const (
	ValuesFile = "taskserv.ncl"
	PlanFile   = "manifest_plan.ncl"
)

// A Folder is where a taskserv's files are.
type Folder struct {
	// Name is the folder's own name, and Path is how messages show it.
	Name, Path string
	// Dir is the absolute path, or empty for a taskserv of the catalogue.
	Dir string
	// Root is the package or the checkout that a remote taskserv came in. It is empty for any other.
	Root string
	// Version is what planrun.lock pins for a remote taskserv.
	Version string
	// Files reaches nothing outside the folder.
	Files fs.FS

	renderer *templates.Renderer
}

// A NotFoundError says that no taskserv has the name.
type NotFoundError struct {
	Name  string
	Known []string
}

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("no taskserv %q in a taskservs/ folder here or above, or in the catalogue%s",
		e.Name, suggest.Hint(e.Name, e.Known))
}

// Locate finds a taskserv, starting from the folder base. An argument with a
// slash is a path. A name is looked up in taskservs/ of base, then of its
// parents, then in the catalogue.
func Locate(base, arg string) (*Folder, error) {
	if strings.Contains(arg, "/") || arg == "." || arg == ".." {
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(base, arg)
		}
		return open(arg)
	}
	for _, dir := range searchDirs(base) {
		if arg != "" && text.IsFolder(filepath.Join(dir, arg)) {
			return open(filepath.Join(dir, arg))
		}
	}
	if folder := fromCatalogue(arg); folder != nil {
		return folder, nil
	}
	missing := &NotFoundError{Name: arg}
	for _, folder := range List(base) {
		missing.Known = append(missing.Known, folder.Name)
	}
	return nil, missing
}

// List returns, by name, every taskserv that a name would find from base.
func List(base string) []*Folder {
	var folders []*Folder
	add := func(folder *Folder) {
		if folder != nil && !slices.ContainsFunc(folders, func(f *Folder) bool { return f.Name == folder.Name }) {
			folders = append(folders, folder)
		}
	}
	for _, dir := range searchDirs(base) {
		entries, _ := os.ReadDir(dir) // most of these do not exist
		for _, entry := range entries {
			folder, _ := open(filepath.Join(dir, entry.Name())) // entries that are not taskservs are skipped
			add(folder)
		}
	}
	entries, _ := taskservs.Files.ReadDir(".")
	for _, entry := range entries {
		add(fromCatalogue(entry.Name()))
	}
	slices.SortFunc(folders, func(a, b *Folder) int { return strings.Compare(a.Name, b.Name) })
	return folders
}

// Own is [List] without the catalogue. A folder that has a plan and no values is
// an error here: a check of every taskserv must not skip it.
func Own(base string) ([]*Folder, error) {
	for _, dir := range searchDirs(base) {
		plans, _ := fs.Glob(os.DirFS(dir), "*/"+PlanFile) // the pattern is valid
		for _, plan := range plans {
			if _, err := open(filepath.Join(dir, path.Dir(plan))); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(List(base), func(f *Folder) bool { return f.Dir == "" }), nil
}

// fromCatalogue returns the embedded taskserv of that name, or nil.
func fromCatalogue(name string) *Folder {
	if _, err := fs.Stat(taskservs.Files, path.Join(name, ValuesFile)); err != nil {
		return nil
	}
	files, err := fs.Sub(taskservs.Files, name)
	if err != nil {
		return nil
	}
	shown := path.Join("catalogue", name)
	return &Folder{Name: name, Path: shown, Files: files, renderer: templates.New(files, shown)}
}

// searchDirs lists the taskservs/ folders of base and its parents, nearest first.
func searchDirs(base string) []string {
	var dirs []string
	dir, err := filepath.Abs(base)
	for last := ""; err == nil && dir != last; last, dir = dir, filepath.Dir(dir) {
		dirs = append(dirs, filepath.Join(dir, "taskservs"))
	}
	return dirs
}

func open(dir string) (*Folder, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	shown := abs
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, abs); err == nil && len(relative) < len(abs) {
			shown = relative
		}
	}
	return openAs(abs, shown)
}

func openAs(abs, shown string) (*Folder, error) {
	if _, err := os.Stat(filepath.Join(abs, ValuesFile)); err != nil {
		return nil, fmt.Errorf("%s is not a taskserv: it has no %s", shown, ValuesFile)
	}
	root, err := os.OpenRoot(abs)
	if err != nil {
		return nil, err
	}
	return &Folder{Name: filepath.Base(abs), Path: shown, Dir: abs, Files: root.FS(), renderer: templates.New(root.FS(), shown)}, nil
}

// Summary is the comment on the first line of the taskserv's values, if there is one.
func (f *Folder) Summary() string {
	content, _ := text.Read(f.Files, ValuesFile) // evaluation reports an unreadable file
	first, _, _ := strings.Cut(string(text.Clean(content)), "\n")
	if comment, ok := strings.CutPrefix(first, "#"); ok {
		return strings.TrimSpace(comment)
	}
	return ""
}

// Source is one of the folder's files, as Nickel needs it named.
func (f *Folder) Source(name string) nickel.Source {
	if f.Dir == "" {
		return nickel.Source{Path: path.Join(f.Name, name), Embedded: taskservs.Files}
	}
	if f.Root != "" {
		return nickel.Source{Path: filepath.Join(f.Dir, name)}
	}
	return nickel.Source{Path: filepath.Join(f.Path, name)}
}
