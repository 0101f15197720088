package main

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/report"
)

func (a *app) historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "list an instance's recent runs", ArgsUsage: "TASKSERV", Flags: []cli.Flag{a.envFlag()},
		Description: "Shows which revisions a rollback can go back to.\n\n   planrun history wireguard",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 1)
			if err != nil {
				return err
			}
			return a.onInstance(ctx, args[0], planrun.Options{}, func(t target, instance planrun.Instance) error {
				history, err := planrun.History(ctx, t.cluster, instance, t.options)
				if err != nil {
					return err
				}
				if len(history) == 0 {
					return fmt.Errorf("%s has no history on %s", instance, t.cluster)
				}
				return a.printHistory(history)
			})
		},
	}
}

func (a *app) printHistory(history []planrun.Revision) error {
	if !a.wantsJSON() {
		return report.History(a.out, history)
	}
	for _, revision := range history {
		line := struct {
			Type string `json:"type"`
			planrun.Revision
		}{"revision", revision}
		if err := report.Line(a.out, line); err != nil {
			return err
		}
	}
	return nil
}
