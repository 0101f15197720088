package main

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
)

func (a *app) diffCommand() *cli.Command {
	options := planrun.Options{DryRun: true}
	var out string
	return &cli.Command{
		Name: "diff", Usage: "show what an operation would change in the cluster", ArgsUsage: "OPERATION TASKSERV", Flags: append(a.changeFlags(&options), outFlag(&out)),
		Description: "Compares the server's dry run with the live objects, and writes nothing. Exits 3 if they differ.\n\n" +
			"   planrun diff update wireguard --set mtu=1280",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 2, 2)
			if err != nil {
				return err
			}
			if out == "" {
				return a.runOperation(ctx, args[0], args[1], options)
			}
			return a.on(ctx, args[1], options, func(t target) error {
				service, err := t.load(ctx)
				if err != nil {
					return err
				}
				plan, result, err := planrun.PlanOperation(ctx, t.cluster, service, args[0], t.options)
				return exitFor(cmp.Or(err, a.savePlan(plan, out)), result)
			})
		},
	}
}
