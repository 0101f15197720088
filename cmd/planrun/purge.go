package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/load"
)

func (a *app) purgeCommand() *cli.Command {
	var options planrun.Options
	return &cli.Command{
		Name: "purge", Usage: "after a delete, remove the data, keys and state that it kept", ArgsUsage: "[TASKSERV]",
		Flags: []cli.Flag{
			a.envFlag(), lockFlag(&options), a.yesFlag(),
			&cli.BoolFlag{Name: "dry-run", Usage: "show what would be removed, and write nothing", Destination: &options.DryRun},
		},
		Description: "This cannot be undone. Protected claims still need unprotect. The namespace goes too, if planrun made\n" +
			"it and nothing else is in it. With no argument, it follows down, and purges the whole environment.\n\n" +
			"   planrun purge wireguard --dry-run\n   planrun purge --env preview --input pr=7",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 0, 1)
			if err != nil {
				return err
			}
			service, isService := load.ServiceNamedBy(args[0])
			var services []string
			switch {
			case command.NArg() == 1 && service == "": // a script's unset variable must not mean everything
				return usageError(command, "TASKSERV is empty; leave it out to purge the whole environment")
			case isService && !a.hasValues():
				services = []string{service}
				fallthrough
			case command.NArg() == 0:
				return a.onWorkspace(ctx, options, func(t target) error {
					results, err := planrun.PurgeWorkspace(ctx, t.cluster, t.workspace, t.options, services...)
					return exitFor(err, results...)
				})
			}
			return a.onInstance(ctx, args[0], options, func(t target, instance planrun.Instance) error {
				result, err := planrun.Purge(ctx, t.cluster, instance, t.options)
				return exitFor(err, result)
			})
		},
	}
}
