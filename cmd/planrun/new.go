package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/scaffold"
)

func (a *app) newCommand() *cli.Command {
	var from string
	return &cli.Command{
		Name: "new", Usage: "make a taskserv, with its tests", ArgsUsage: "NAME",
		Description: "Makes taskservs/NAME, or with a slash in NAME that folder. It never touches one that exists.\n\n" +
			"   planrun new hello\n   planrun new shop --from webapp\n   planrun new legacy --from ./manifests",
		Flags: []cli.Flag{&cli.StringFlag{
			Name: "from", Usage: "start from this `SOURCE`: a taskserv, a folder or file of plain manifests, or - for standard input", Destination: &from, TakesFile: true,
		}},
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 1)
			if err != nil {
				return err
			}
			if a.hasValues() {
				return usageError(command, "new takes no values; set their defaults in the new taskserv.ncl")
			}
			loader, err := a.evaluator()
			if err != nil {
				return err
			}
			draft, err := scaffold.New(ctx, args[0], from)
			if err == nil {
				err = draft.Write(ctx, loader)
			}
			if err != nil {
				return badInput(err)
			}
			a.warn(draft.Warnings...)
			if a.wantsJSON() {
				return report.Lines(a.out, "created", map[string]string{"path": draft.Dir})
			}
			a.out.Linef("created %s", draft.Dir)
			a.progress.Linef("next: `planrun validate %s`, `planrun test %[1]s`, `planrun sandbox -- planrun init %[1]s`", args[0])
			return nil
		},
	}
}
