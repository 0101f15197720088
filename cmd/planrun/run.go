package main

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
)

// operationCommand returns the command for one of the four standard operations.
func (a *app) operationCommand(name string) *cli.Command {
	help := map[string][2]string{
		"init":    {"install a taskserv", "planrun init wireguard --set endpoint=vpn.example.com"},
		"update":  {"bring an installed taskserv up to date", "planrun update wireguard --values prod.ncl --rollback-on-failure"},
		"delete":  {"remove a taskserv; protected data and keys stay", "planrun delete wireguard --prune"},
		"restart": {"restart a taskserv", "planrun restart wireguard -n vpn"},
	}[name]
	var options planrun.Options
	flags := a.runFlags(&options)
	if name == "delete" {
		flags = append(flags, a.yesFlag())
	}
	return &cli.Command{
		Name: name, Usage: help[0], ArgsUsage: "TASKSERV", Flags: flags,
		Description: fmt.Sprintf("Runs the steps that the taskserv's plan has for %s.\n\n   %s", name, help[1]),
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 1)
			if err != nil {
				return err
			}
			return a.runOperation(ctx, name, args[0], options)
		},
	}
}

func (a *app) runCommand() *cli.Command {
	var options planrun.Options
	return &cli.Command{
		Name: "run", Usage: "run any operation of a taskserv", ArgsUsage: "OPERATION TASKSERV", Flags: append(a.runFlags(&options), a.yesFlag()),
		Description: "A plan may name operations of its own.\n\n   planrun run backup postgres -n shop\n   planrun run backup @db --env prod",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 2, 2)
			if err != nil {
				return err
			}
			return a.runOperation(ctx, args[0], args[1], options)
		},
	}
}

func (a *app) runOperation(ctx context.Context, name, arg string, options planrun.Options) error {
	return a.on(ctx, arg, options, func(t target) error {
		service, err := t.load(ctx)
		if err != nil {
			return err
		}
		result, err := planrun.Apply(ctx, t.cluster, service, name, t.options)
		return exitFor(err, result)
	})
}
