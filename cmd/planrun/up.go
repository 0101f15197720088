package main

import (
	"cmp"
	"context"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/report"
)

func (a *app) upCommand() *cli.Command {
	var options planrun.Options
	var out string
	return &cli.Command{
		Name: "up", Usage: "bring the services of planrun.ncl to their declared state", ArgsUsage: "[SERVICE...]",
		Flags: append(a.runFlags(&options), parallelFlag(&options), outFlag(&out),
			&cli.BoolFlag{Name: "init", Usage: "run init for the named services, or for all, even if they are installed", Destination: &options.Init},
		),
		Description: "Runs init where a service is not installed, update where its inputs changed or it drifted, and\n" +
			"otherwise nothing. A named service brings those that it requires with it.\n\n" +
			"   planrun up --env prod --dry-run\n   planrun up shop",
		Action: func(ctx context.Context, command *cli.Command) error {
			if out != "" && !options.DryRun {
				return usageError(command, "--out is for a dry run; add --dry-run")
			}
			return a.onWorkspace(ctx, options, func(t target) (err error) {
				var plan *planrun.SavedPlan
				var results []planrun.Result
				began := time.Now()
				if out == "" {
					results, err = planrun.Up(ctx, t.cluster, t.workspace, t.options, command.Args().Slice()...)
				} else {
					plan, results, err = planrun.PlanUp(ctx, t.cluster, t.workspace, t.options, command.Args().Slice()...)
				}
				a.printSummary(ctx, results, options.DryRun, began)
				return exitFor(cmp.Or(err, a.savePlan(plan, out)), results...)
			})
		},
	}
}

// printSummary ends the output of a run over a workspace.
func (a *app) printSummary(ctx context.Context, results []planrun.Result, dryRun bool, began time.Time) {
	if !a.wantsJSON() && len(results) > 0 && results[0].Service != "" && ctx.Err() == nil {
		report.UpSummary(a.out, results, dryRun, time.Since(began))
	}
}
