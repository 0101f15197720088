// Package workspace reads planrun.ncl, and runs its services in the order of
// their dependencies.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
)

// FileName is the name of a workspace's file.
const FileName = "planrun.ncl"

// A Workspace is a planrun.ncl, seen from one of its environments.
type Workspace struct {
	// Path is the file's.
	Path        string
	Environment Environment
	// Environments names them all.
	Environments []string
	// Services are those that the environment enables.
	Services Services

	name     string
	byName   map[string]*Service
	disabled []string
	unset    unset
	inputs   map[string]Input
	loader   taskserv.Loader
}

// A Choice is the environment, which may be none, and the inputs to read a workspace with.
type Choice struct {
	Environment string
	Inputs      map[string]Input
}

type workspaceRecord struct {
	Name         string                   `json:"name"`
	Services     map[string]serviceRecord `json:"services"`
	Environments map[string]Environment   `json:"environments"`
}

// Open reads the planrun.ncl of a folder or of its nearest parent that has one, and orders its services.
func Open(ctx context.Context, loader taskserv.Loader, dir string, choice Choice) (*Workspace, error) {
	path, err := Find(dir)
	if err != nil {
		return nil, err
	}
	record, unset, err := read(ctx, loader.Nickel, path, choice)
	if err != nil {
		return nil, err
	}
	w := &Workspace{Path: path, name: record.Name, unset: unset, inputs: choice.Inputs, loader: loader}
	if err = w.chooseEnvironment(record, choice.Environment); err == nil {
		err = w.link(record.Services)
	}
	if _, named := errors.AsType[*UnsetError](err); named {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return w, nil
}

// In reads the same workspace, with the same inputs, for another environment.
func (w *Workspace) In(ctx context.Context, environment string) (*Workspace, error) {
	return Open(ctx, w.loader, filepath.Dir(w.Path), Choice{Environment: environment, Inputs: w.inputs})
}

// Service returns the enabled service of that name, or nil.
func (w *Workspace) Service(name string) *Service { return w.byName[name] }

// Named returns the services with these names, which must be enabled, or all if there are none.
func (w *Workspace) Named(names ...string) (Services, error) {
	if err := w.RefuseDisabled(names...); err != nil {
		return nil, err
	}
	return w.Services.Named(names)
}

// RefuseDisabled fails if one of the names is that of a service which is not enabled.
func (w *Workspace) RefuseDisabled(names ...string) error {
	i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(w.disabled, name) })
	switch {
	case i < 0:
		return nil
	case w.Environment.Name == "":
		return fmt.Errorf("the service %s is not enabled without --env", names[i])
	}
	return fmt.Errorf("the service %s is not enabled in the environment %s", names[i], w.Environment.Name)
}

// Find returns the path of the planrun.ncl of a folder, or of its nearest parent that has one.
func Find(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	for last := ""; err == nil && abs != last; last, abs, dir = abs, filepath.Dir(abs), filepath.Join(dir, "..") {
		if _, err := os.Stat(filepath.Join(abs, FileName)); err == nil {
			return filepath.Join(dir, FileName), nil
		}
	}
	return "", errors.New("there is no " + FileName + " here or in a folder above")
}

// pathPattern matches a taskserv that is named by its path.
var pathPattern = regexp.MustCompile(`\btaskserv\s*=\s*"([^"]*/[^"]*)"`)

// valuesFiles lists the taskservs that a workspace may use, without evaluating it.
// They say which of its values are secrets, should Nickel quote it in an error.
func valuesFiles(path string) (files []nickel.Source) {
	dir := filepath.Dir(path)
	for _, folder := range taskserv.List(dir) {
		files = append(files, folder.Source(taskserv.ValuesFile))
	}
	source, _ := text.ReadPath(path) // the evaluation reports a fault
	seen := map[string]bool{}
	for _, match := range pathPattern.FindAllSubmatch(source, -1) {
		if arg := string(match[1]); !seen[arg] {
			seen[arg] = true
			if folder, err := taskserv.Locate(dir, arg); err == nil {
				files = append(files, folder.Source(taskserv.ValuesFile))
			}
		}
	}
	return files
}
