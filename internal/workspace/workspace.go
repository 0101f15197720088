// Package workspace reads planrun.ncl, and runs its services in the order of
// their dependencies.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/suggest"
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
	Services    Services

	byName       map[string]*Service
	environments map[string]Environment
	loader       taskserv.Loader
}

// An Environment is where the services run, and the values that they have there.
type Environment struct {
	Context string `json:"context"`
	// Cluster is the path of a cluster's file.
	Cluster   string                    `json:"cluster"`
	ClusterID string                    `json:"cluster_id"`
	Values    map[string]map[string]any `json:"values"`
	// Secrets has the path of each service's SOPS file.
	Secrets map[string]string `json:"secrets"`
}

type workspaceRecord struct {
	Services     map[string]serviceRecord `json:"services"`
	Environments map[string]Environment   `json:"environments"`
}

// Open reads the planrun.ncl of a folder or of its nearest parent that has one,
// and orders its services. env may be empty.
func Open(ctx context.Context, loader taskserv.Loader, dir, env string) (*Workspace, error) {
	path, err := Find(dir)
	if err != nil {
		return nil, err
	}
	var references []string
	job := nickel.Job{
		Function: `fun sources _data => (%array/at% sources 0 | (import "schemas/lib/workspace.ncl").Workspace)`,
		Sources:  []nickel.Source{{Path: path}},
		Related:  valuesFiles(path),
		Note:     func(reference string) { references = append(references, reference) },
	}
	var record workspaceRecord
	if err := loader.Nickel.Export(ctx, job, &record); err != nil {
		return nil, err
	}
	w := &Workspace{Path: path, loader: loader}
	if err := cmp.Or(w.fill(record, env), record.holdsAll(references)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return w, nil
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

func (w *Workspace) fill(record workspaceRecord, env string) (err error) {
	names := slices.Sorted(maps.Keys(record.Services))
	environments := slices.Sorted(maps.Keys(record.Environments))
	if env != "" && !slices.Contains(environments, env) {
		return fmt.Errorf("there is no environment %q%s", env, suggest.Hint(env, environments))
	}
	w.Environment, w.environments = record.Environments[env], record.Environments
	if file := w.Environment.Cluster; file != "" && w.Environment.Context != "" {
		return fmt.Errorf("environments.%s names both a cluster and a context; keep one", env)
	} else if file != "" && !filepath.IsAbs(file) {
		w.Environment.Cluster = filepath.Join(filepath.Dir(w.Path), file)
	}
	for _, environment := range environments {
		for _, name := range slices.Sorted(maps.Keys(record.Environments[environment].Values)) {
			if _, known := record.Services[name]; !known {
				return fmt.Errorf("environments.%s.values.%s: there is no such service%s", environment, name, suggest.Hint(name, names))
			}
		}
	}

	if err := checkSecrets(record.Environments, names); err != nil {
		return err
	}

	services, folders := map[string]*Service{}, map[taskservRef]*taskserv.Folder{}
	for _, name := range names {
		declared := record.Services[name]
		service := &Service{Name: name, record: declared, layers: []layer{
			{"services." + name + ".values", declared.Values},
			{"environments." + env + ".values." + name, w.Environment.Values[name]},
		}}
		service.sources = sourcesOf(service.layers)
		if service.folder, err = w.folderOf(name, declared, folders); err != nil {
			return fmt.Errorf("services.%s: %w", name, err)
		}
		services[name] = service
	}
	w.byName = services
	w.Services, err = order(services)
	return err
}
