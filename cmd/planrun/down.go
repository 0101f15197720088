package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
)

func (a *app) downCommand() *cli.Command {
	var options planrun.Options
	return &cli.Command{
		Name: "down", Usage: "delete the services of planrun.ncl, dependants first", ArgsUsage: "[SERVICE...]",
		Flags: append(a.runFlags(&options), parallelFlag(&options), a.yesFlag(),
			&cli.BoolFlag{Name: "no-plan", Usage: "for one that the file no longer has: remove its objects without running its delete plan", Destination: &options.NoPlan},
		),
		Description: "Runs each service's delete. It refuses to take a service from under an installed one that\n" +
			"requires it and is not named too. One that the file no longer has is deleted by the plan that\n" +
			"it was installed with. Data and keys stay, until purge.\n\n   planrun down --env staging\n   planrun down mail --env prod",
		Action: func(ctx context.Context, command *cli.Command) error {
			return a.onWorkspace(ctx, options, func(t target) error {
				results, err := planrun.Down(ctx, t.cluster, t.workspace, t.options, command.Args().Slice()...)
				return exitFor(err, results...)
			})
		},
	}
}
