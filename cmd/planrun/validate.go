package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/authoring"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/validate"
)

func (a *app) validateCommand() *cli.Command {
	var crds []string
	return &cli.Command{
		Name: "validate", Usage: "find all the faults of a workspace or of taskservs, offline", ArgsUsage: "[TASKSERV...]",
		Description: "With no argument, it checks each environment of planrun.ncl, and all of your own taskservs. With --env, it checks\n" +
			"that environment. A TASKSERV is checked with its defaults and each test case's values, or else with the values\n" +
			"that you give. It needs no cluster and no key. Faults end it with status 2.\n\n" +
			"   planrun validate\n   planrun validate --env prod --crds ./crds\n   planrun validate webapp --values prod.ncl",
		Flags: []cli.Flag{a.envFlag(), a.kubeVersionFlag(), &cli.StringSliceFlag{
			Name: "crds", Usage: "check custom resources against the CRDs in this `PATH`, instead of crds/ beside planrun.ncl", Destination: &crds, TakesFile: true,
		}},
		Action: func(ctx context.Context, command *cli.Command) error {
			total, err := a.validate(ctx, command, crds)
			if err == nil && total > 0 {
				err = fmt.Errorf("found %s", text.Count(total, "fault"))
			}
			return badInput(err)
		},
	}
}

// validate prints the faults of what the command names, and counts them.
func (a *app) validate(ctx context.Context, command *cli.Command, crds []string) (total int, err error) {
	services, isWorkspace, err := a.servicesNamed(command)
	var own []*taskserv.Folder
	switch {
	case err != nil:
	case !isWorkspace:
		own, err = folders(command)
	case services == nil && a.source.Env == "":
		if own, err = folders(command); errors.Is(err, errNoTaskservs) {
			err = nil
		}
	}
	if err != nil {
		return 0, err
	}
	var checked authoring.WorkspaceReport
	if isWorkspace {
		a.loader().KeysOptional = true
		if checked, err = authoring.ValidateWorkspace(ctx, a.loader(), services, crds); err != nil {
			return 0, err
		}
		a.printWorkspaceReport(checked)
		total = len(checked.Faults)
	}
	for _, folder := range own {
		faults, err := authoring.ValidateTaskserv(ctx, a.loader(), folder)
		if err != nil {
			return 0, err
		}
		if checked.Excuses(folder, faults) {
			continue
		}
		a.printFaults(folder, faults)
		total += len(faults)
	}
	return total, nil
}

func (a *app) printFaults(folder *taskserv.Folder, faults []validate.Fault) {
	type line struct {
		Taskserv string `json:"taskserv"`
		Case     string `json:"case,omitempty"`
		Message  string `json:"message,omitempty"`
	}
	switch {
	case len(faults) == 0 && a.wantsJSON():
		_ = report.Lines(a.out, "valid", line{Taskserv: folder.Name})
	case len(faults) == 0:
		a.out.Linef("%s %s", a.out.Paint(report.Green, "ok"), folder.Path)
	}
	for _, fault := range faults {
		if a.wantsJSON() {
			_ = report.Lines(a.out, "fault", line{Taskserv: folder.Name, Case: fault.Case, Message: fault.Message})
			continue
		}
		a.out.Linef("%s", report.Printable(fault.Message))
		if fault.Case != "" {
			a.out.Linef("  %s", a.out.Paint(report.Faint, "with the values of tests/"+fault.Case))
		}
	}
}
