package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
)

func (a *app) diffCommand() *cli.Command {
	options := planrun.Options{DryRun: true}
	return &cli.Command{
		Name: "diff", Usage: "show what an operation would change in the cluster", ArgsUsage: "OPERATION TASKSERV", Flags: a.changeFlags(&options),
		Description: "Compares the server's dry run with the live objects, and writes nothing. Exits 3 if they differ.\n\n" +
			"   planrun diff update wireguard --set mtu=1280",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 2, 2)
			if err != nil {
				return err
			}
			return a.runOperation(ctx, args[0], args[1], options)
		},
	}
}
