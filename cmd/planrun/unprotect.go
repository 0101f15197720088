package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
)

func (a *app) unprotectCommand() *cli.Command {
	var options planrun.Options
	return &cli.Command{
		Name: "unprotect", Usage: "let planrun delete a protected claim", ArgsUsage: "TASKSERV [CLAIM...]", Flags: []cli.Flag{a.envFlag(), lockFlag(&options)},
		Description: "Lifts the protection from the claims, or from all of the instance's, and forgets which Secrets\n" +
			"their data needs. It deletes nothing, and volumes keep their reclaim policy.\n\n" +
			"   planrun unprotect wireguard wireguard-data",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, max(command.NArg(), 1))
			if err != nil {
				return err
			}
			return a.onInstance(ctx, args[0], options, func(t target, instance planrun.Instance) error {
				_, err := planrun.Unprotect(ctx, t.cluster, instance, t.options, args[1:]...)
				return err
			})
		},
	}
}
