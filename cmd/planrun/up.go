package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
)

func (a *app) upCommand() *cli.Command {
	var options planrun.Options
	return &cli.Command{
		Name: "up", Usage: "bring the services of planrun.ncl to their declared state", ArgsUsage: "[SERVICE...]",
		Flags: append(a.runFlags(&options), parallelFlag(&options),
			&cli.BoolFlag{Name: "init", Usage: "run init for the named services, or for all, even if they are installed", Destination: &options.Init},
		),
		Description: "Runs init where a service is not installed, update where its inputs changed or it drifted, and\n" +
			"otherwise nothing. A named service brings those that it requires with it.\n\n" +
			"   planrun up --env prod --dry-run\n   planrun up shop",
		Action: func(ctx context.Context, command *cli.Command) error {
			return a.onWorkspace(ctx, options, func(t target) error {
				results, err := planrun.Up(ctx, t.cluster, t.workspace, t.options, command.Args().Slice()...)
				return exitFor(err, results...)
			})
		},
	}
}
