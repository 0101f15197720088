package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/validate"
	"github.com/planrun/planrun/internal/workspace"
)

// servicesNamed returns the services that the arguments name, and whether the command is about planrun.ncl.
func (a *app) servicesNamed(command *cli.Command) (services []string, isWorkspace bool, err error) {
	for _, arg := range command.Args().Slice() {
		if name, isService := load.ServiceNamedBy(arg); isService {
			services = append(services, name)
		}
	}
	asked := services != nil || command.IsSet("env") || command.IsSet("input") || command.IsSet("inputs") || command.IsSet("crds")
	switch {
	case asked && len(services) < command.NArg():
		return nil, false, usageError(command, "name the services of planrun.ncl as @SERVICE, and taskservs in a command of their own")
	case asked && a.hasValues():
		return nil, false, usageError(command, "a workspace takes its values and namespaces from planrun.ncl, not from flags")
	case asked || command.NArg() > 0 || a.hasValues():
		return services, asked, nil
	}
	file, missing := workspace.Find(".")
	_, outsideTaskserv := taskserv.Locate(".", ".")
	return nil, missing == nil && (outsideTaskserv != nil || file == workspace.FileName), nil
}

// validateWorkspace checks the chosen environment, or else each of them. It returns the folders that their services use.
func (a *app) validateWorkspace(ctx context.Context, options validate.Options, crdPaths []string) (faults int, used []string, err error) {
	a.loader().KeysOptional = true
	space, err := a.loader().Workspace(ctx)
	if err != nil {
		return 0, nil, err
	}
	if options.CRDs, err = validate.ReadCRDs(crdPaths...); err != nil {
		return 0, nil, err
	}
	if beside := filepath.Join(filepath.Dir(space.Path), "crds"); len(crdPaths) == 0 {
		if options.CRDs, err = validate.ReadCRDs(beside); err != nil && !errors.Is(err, os.ErrNotExist) {
			a.warn(err.Error()) // the folder may be there for something else
		}
	}
	environments := []string{a.source.Env}
	if a.source.Env == "" && len(space.Environments) > 0 {
		environments = space.Environments
	}
	options.InputsOptional = a.source.Env == ""

	var found []environmentFault
	for _, environment := range environments {
		checked, err := checkEnvironment(ctx, space, environment, options)
		if err != nil {
			return 0, nil, err
		}
		a.printEnvironment(space.Path, environment, checked)
		found, used = withFaults(found, environment, checked.Faults), append(used, checked.Folders...)
	}
	for _, fault := range found {
		a.printEnvironmentFault(fault)
	}
	return len(found), used, nil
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

// An environmentFault is a fault, and the environments that have it.
type environmentFault struct {
	validate.Fault
	environments []string
}

func withFaults(found []environmentFault, environment string, faults []validate.Fault) []environmentFault {
	for _, fault := range faults {
		i := slices.IndexFunc(found, func(f environmentFault) bool { return f.Fault == fault })
		if i < 0 {
			i, found = len(found), append(found, environmentFault{Fault: fault})
		}
		if environment != "" {
			found[i].environments = append(found[i].environments, environment)
		}
	}
	return found
}

type environmentLine struct {
	Type         string   `json:"type"`
	Service      string   `json:"service,omitempty"`
	Environments []string `json:"environments,omitempty"`
	Message      string   `json:"message,omitempty"`
}

func (a *app) printEnvironment(file, environment string, checked validate.Report) {
	var environments []string
	var prefix string
	if environment != "" {
		environments, prefix, file = []string{environment}, environment+": ", file+" --env "+environment
	}
	for _, warning := range checked.Warnings {
		a.warn(prefix + warning)
	}
	for _, unchecked := range checked.Unchecked {
		if a.wantsJSON() {
			_ = report.Line(a.out, environmentLine{Type: "unchecked", Environments: environments, Message: a.mask.Text(unchecked)})
		} else {
			a.out.Linef("%s %s", a.out.Paint(report.Yellow, "not checked"), report.Printable(a.mask.Text(prefix+unchecked)))
		}
	}
	counts := text.Count(checked.Services, "service") + ", " + text.Count(checked.Objects, "object")
	switch {
	case len(checked.Faults) > 0, checked.Services == 0 && len(checked.Unchecked) > 0:
	case a.wantsJSON():
		_ = report.Line(a.out, environmentLine{Type: "valid", Environments: environments, Message: counts})
	default:
		a.out.Linef("%s %s: %s", a.out.Paint(report.Green, "ok"), report.Printable(file), counts)
	}
}

func (a *app) printEnvironmentFault(fault environmentFault) {
	message := a.mask.Text(fault.Message)
	if a.wantsJSON() {
		_ = report.Line(a.out, environmentLine{Type: "fault", Service: fault.Service, Environments: fault.environments, Message: message})
		return
	}
	a.out.Linef("%s", report.Printable(message))
	var where []string
	if fault.Service != "" {
		where = append(where, "in the service "+fault.Service)
	}
	if len(fault.environments) > 0 {
		where = append(where, "with --env "+strings.Join(fault.environments, ", "))
	}
	if where != nil {
		a.out.Linef("  %s", a.out.Paint(report.Faint, report.Printable(strings.Join(where, ", "))))
	}
}
