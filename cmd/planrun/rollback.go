package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
)

func (a *app) rollbackCommand() *cli.Command {
	var options planrun.Options
	return &cli.Command{
		Name: "rollback", Usage: "put back the objects of an earlier revision", ArgsUsage: "TASKSERV [REVISION]", Flags: a.runFlags(&options),
		Description: "The default is the previous successful revision. Keys, credentials and volumes are left alone,\n" +
			"and no job is run again. With -n, TASKSERV may be an instance's name: no checkout is needed.\n\n" +
			"   planrun rollback wireguard\n   planrun rollback shop 7 -n shop",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 2)
			if err != nil {
				return err
			}
			var revision int
			if args[1] != "" {
				if revision, err = revisionNumber(command, args[1]); err != nil {
					return err
				}
			}
			return a.onInstance(ctx, args[0], options, func(t target, instance planrun.Instance) error {
				result, err := planrun.Rollback(ctx, t.cluster, instance, revision, t.options)
				return exitFor(err, result)
			})
		},
	}
}
