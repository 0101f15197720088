package main

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/validate"
)

func (a *app) validateCommand() *cli.Command {
	return &cli.Command{
		Name: "validate", Usage: "find all the faults of taskservs, offline", ArgsUsage: "[TASKSERV...]",
		Description: "Checks every operation with the defaults and with each test case's values, or else with the\n" +
			"values that you give. With no TASKSERV, it checks all of your own. Faults end it with status 2.\n\n" +
			"   planrun validate\n   planrun validate webapp --values prod.ncl",
		Action: func(ctx context.Context, command *cli.Command) error {
			folders, err := folders(command)
			if err != nil {
				return err
			}
			loader, err := a.evaluator()
			if err != nil {
				return err
			}
			total := 0
			for _, folder := range folders {
				faults, err := a.faultsOf(ctx, loader, folder)
				if err != nil {
					return badInput(err)
				}
				a.printFaults(folder, faults)
				total += len(faults)
			}
			if total > 0 {
				return badInput(fmt.Errorf("found %s", text.Count(total, "fault")))
			}
			return nil
		},
	}
}

func (a *app) faultsOf(ctx context.Context, loader taskserv.Loader, folder *taskserv.Folder) ([]validate.Fault, error) {
	if !a.hasValues() {
		return validate.Folder(ctx, loader, folder), ctx.Err()
	}
	set, err := a.loader().Gather(ctx, loader.Nickel, folder)
	if err != nil {
		return nil, err
	}
	return validate.Request(ctx, loader, taskserv.Request{Folder: folder, Values: set}), ctx.Err()
}

func (a *app) printFaults(folder *taskserv.Folder, faults []validate.Fault) {
	type line struct {
		Type     string `json:"type"`
		Taskserv string `json:"taskserv"`
		Case     string `json:"case,omitempty"`
		Message  string `json:"message,omitempty"`
	}
	switch {
	case len(faults) == 0 && a.wantsJSON():
		_ = report.Line(a.out, line{Type: "valid", Taskserv: folder.Name})
	case len(faults) == 0:
		a.out.Linef("%s %s", a.out.Paint(report.Green, "ok"), folder.Path)
	}
	for _, fault := range faults {
		if a.wantsJSON() {
			_ = report.Line(a.out, line{Type: "fault", Taskserv: folder.Name, Case: fault.Case, Message: fault.Message})
			continue
		}
		a.out.Linef("%s", report.Printable(fault.Message))
		if fault.Case != "" {
			a.out.Linef("  %s", a.out.Paint(report.Faint, "with the values of tests/"+fault.Case))
		}
	}
}
