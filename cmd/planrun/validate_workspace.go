package main

import (
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/authoring"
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
		return nil, false, usageError(command, "%w", errValuesForWorkspace)
	case asked || command.NArg() > 0 || a.hasValues():
		return services, asked, nil
	}
	file, missing := workspace.Find(".")
	_, outsideTaskserv := taskserv.Locate(".", ".")
	return nil, missing == nil && (outsideTaskserv != nil || file == workspace.FileName), nil
}

func (a *app) printWorkspaceReport(checked authoring.WorkspaceReport) {
	a.warn(checked.Warnings...)
	for _, environment := range checked.Environments {
		a.printEnvironment(checked.Path, environment.Name, environment.Report)
	}
	for _, fault := range checked.Faults {
		a.printEnvironmentFault(fault)
	}
}

type environmentLine struct {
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
			_ = report.Lines(a.out, "unchecked", environmentLine{Environments: environments, Message: a.mask.Text(unchecked)})
		} else {
			a.out.Linef("%s %s", a.out.Paint(report.Yellow, "not checked"), report.Printable(a.mask.Text(prefix+unchecked)))
		}
	}
	counts := text.Count(checked.Services, "service") + ", " + text.Count(checked.Objects, "object")
	switch {
	case len(checked.Faults) > 0, checked.Services == 0 && len(checked.Unchecked) > 0:
	case a.wantsJSON():
		_ = report.Lines(a.out, "valid", environmentLine{Environments: environments, Message: counts})
	default:
		a.out.Linef("%s %s: %s", a.out.Paint(report.Green, "ok"), report.Printable(file), counts)
	}
}

func (a *app) printEnvironmentFault(fault authoring.Fault) {
	message := a.mask.Text(fault.Message)
	if a.wantsJSON() {
		_ = report.Lines(a.out, "fault", environmentLine{Service: fault.Service, Environments: fault.Environments, Message: message})
		return
	}
	a.out.Linef("%s", report.Printable(message))
	var where []string
	if fault.Service != "" {
		where = append(where, "in the service "+fault.Service)
	}
	if len(fault.Environments) > 0 {
		where = append(where, "with --env "+strings.Join(fault.Environments, ", "))
	}
	if where != nil {
		a.out.Linef("  %s", a.out.Paint(report.Faint, report.Printable(strings.Join(where, ", "))))
	}
}
