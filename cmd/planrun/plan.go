package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
)

func (a *app) planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Usage: "print an operation's steps and manifests, offline", ArgsUsage: "OPERATION TASKSERV", Flags: []cli.Flag{a.envFlag(), a.kubeVersionFlag()},
		Description: "Secrets are masked. This is the text of golden files.\n\n   planrun plan init wireguard --set host_network=true",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 2, 2)
			if err != nil {
				return err
			}
			plan, err := a.plan(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			if a.wantsJSON() {
				return report.PlanJSON(a.out, plan, a.mask)
			}
			text, err := report.Plan(plan, a.mask)
			if err == nil {
				_, err = a.out.Write(text)
			}
			return err
		},
	}
}
