package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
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
			if command.NArg() == 1 && strings.TrimPrefix(args[0], "@") == "" {
				// A script's unset variable must not mean everything.
				return usageError(command, "TASKSERV is empty; leave it out to purge the whole environment")
			}
			if service, isService := strings.CutPrefix(args[0], "@"); command.NArg() == 0 || isService && !a.hasValues() {
				return a.onWorkspace(ctx, options, func(t target) error {
					results, err := planrun.PurgeWorkspace(ctx, t.cluster, t.workspace, t.options, []string{service}[:command.NArg()]...)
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
