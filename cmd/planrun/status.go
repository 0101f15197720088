package main

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/report"
)

func (a *app) statusCommand() *cli.Command {
	var options planrun.Options
	return &cli.Command{
		Name: "status", Usage: "show health, drift, leftovers and the last run", ArgsUsage: "[TASKSERV]",
		Flags: []cli.Flag{a.envFlag(), parallelFlag(&options)},
		Description: "Compares an instance, or with no argument every service of planrun.ncl, with its last successful\n" +
			"revision. Writes nothing. Exits 3 if anything is missing, unready, drifted or left over.\n\n" +
			"   planrun status wireguard\n   planrun status --env prod",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 0, 1)
			if err != nil {
				return err
			}
			if args[0] == "" {
				return a.onWorkspace(ctx, options, func(t target) error {
					statuses, err := planrun.WorkspaceStatus(ctx, t.cluster, t.workspace, t.options)
					return cmp.Or(err, a.printStatus(statuses...))
				})
			}
			return a.onInstance(ctx, args[0], options, func(t target, instance planrun.Instance) error {
				status, err := planrun.Status(ctx, t.cluster, instance, t.options)
				if err != nil {
					return err
				}
				return a.printStatus(status)
			})
		},
	}
}

func (a *app) printStatus(statuses ...*planrun.InstanceStatus) (result error) {
	for _, status := range statuses {
		line := struct {
			Type string `json:"type"`
			*planrun.InstanceStatus
		}{"status", status}
		if !a.wantsJSON() {
			report.Status(a.out, status)
		} else if err := report.Line(a.out, line); err != nil {
			return err
		}
		if status.Differs() {
			result = exitStatus(exitDiffers)
		}
	}
	return result
}
