package authoring

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/validate"
	"github.com/planrun/planrun/internal/workspace"
)

// ValidateTaskserv checks a taskserv with the loader's values, or else with its defaults and each test case's.
func ValidateTaskserv(ctx context.Context, loader *load.Loader, folder *taskserv.Folder) ([]validate.Fault, error) {
	evaluator, err := loader.Evaluator()
	if err != nil {
		return nil, err
	}
	if !loader.HasValues() {
		return validate.Folder(ctx, evaluator, folder), ctx.Err()
	}
	set, err := loader.Gather(ctx, evaluator.Nickel, folder)
	if err != nil {
		return nil, err
	}
	return validate.Request(ctx, evaluator, taskserv.Request{Folder: folder, Values: set}), ctx.Err()
}

// A WorkspaceReport is what was found of the planrun.ncl at Path.
type WorkspaceReport struct {
	Path         string
	Warnings     []string
	Environments []EnvironmentReport
	// Faults holds each of the environments' faults once.
	Faults []Fault
}

// An EnvironmentReport has no Name if the workspace has no environments.
type EnvironmentReport struct {
	Name string
	validate.Report
}

// A Fault is a workspace's, with the environments that have it.
type Fault struct {
	validate.Fault
	Environments []string
}

// ValidateWorkspace checks the named services, or all, in the loader's environment or else in each.
// With no crdPaths, it takes CRDs from crds/ beside planrun.ncl.
func ValidateWorkspace(ctx context.Context, loader *load.Loader, services, crdPaths []string) (report WorkspaceReport, err error) {
	space, err := loader.Workspace(ctx)
	if err != nil {
		return report, err
	}
	report.Path = space.Path
	options := validate.Options{Services: services, InputsOptional: loader.Env == ""}
	if options.CRDs, err = validate.ReadCRDs(crdPaths...); err != nil {
		return report, err
	}
	if len(crdPaths) == 0 {
		options.CRDs, err = validate.ReadCRDs(filepath.Join(filepath.Dir(space.Path), "crds"))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			report.Warnings = append(report.Warnings, err.Error()) // the folder may be there for something else
		}
	}
	environments := []string{loader.Env}
	if loader.Env == "" && len(space.Environments) > 0 {
		environments = space.Environments
	}
	for _, name := range environments {
		checked, err := checkEnvironment(ctx, space, name, options)
		if err != nil {
			return report, err
		}
		report.add(name, checked)
	}
	return report, nil
}

func checkEnvironment(ctx context.Context, space *workspace.Workspace, environment string, options validate.Options) (validate.Report, error) {
	if environment == space.Environment.Name {
		return validate.Workspace(ctx, space, options)
	}
	there, err := space.In(ctx, environment)
	if _, unset := errors.AsType[*workspace.UnsetError](err); unset {
		return validate.Report{Unchecked: []string{err.Error()}}, nil
	} else if err != nil {
		return validate.Report{Faults: []validate.Fault{{Message: err.Error()}}}, ctx.Err()
	}
	// A named service need not be enabled in every environment.
	named := len(options.Services)
	options.Services = slices.DeleteFunc(slices.Clone(options.Services), func(name string) bool { return there.RefuseDisabled(name) != nil })
	if named > 0 && len(options.Services) == 0 {
		return validate.Report{}, nil
	}
	return validate.Workspace(ctx, there, options)
}

func (r *WorkspaceReport) add(environment string, checked validate.Report) {
	r.Environments = append(r.Environments, EnvironmentReport{Name: environment, Report: checked})
	for _, fault := range checked.Faults {
		i := slices.IndexFunc(r.Faults, func(f Fault) bool { return f.Fault == fault })
		if i < 0 {
			i, r.Faults = len(r.Faults), append(r.Faults, Fault{Fault: fault})
		}
		if environment != "" {
			r.Faults[i].Environments = append(r.Faults[i].Environments, environment)
		}
	}
}

// Excuses reports whether a taskserv's only fault is a lack of values, and it has been checked with those that a service gives it.
func (r *WorkspaceReport) Excuses(folder *taskserv.Folder, faults []validate.Fault) bool {
	return len(faults) == 1 && faults[0].NeedsValues &&
		slices.ContainsFunc(r.Environments, func(e EnvironmentReport) bool { return slices.Contains(e.Folders, folder.Dir) })
}
