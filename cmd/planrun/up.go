package main

import (
	"context"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/report"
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
				began := time.Now()
				results, err := planrun.Up(ctx, t.cluster, t.workspace, t.options, command.Args().Slice()...)
				if !a.wantsJSON() && len(results) > 0 && ctx.Err() == nil {
					report.UpSummary(a.out, results, options.DryRun, time.Since(began))
				}
				return exitFor(err, results...)
			})
		},
	}
}
