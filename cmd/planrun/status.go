package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/report"
)

func (a *app) statusCommand() *cli.Command {
	var options planrun.Options
	var verbose bool
	return &cli.Command{
		Name: "status", Usage: "show health, drift, leftovers and the last run", ArgsUsage: "[TASKSERV]",
		Flags: []cli.Flag{a.envFlag(), parallelFlag(&options),
			&cli.BoolFlag{Name: "verbose", Usage: "list every object of every service, not only those in trouble", Destination: &verbose},
		},
		Description: "Compares an instance, or with no argument every service of planrun.ncl, with its last successful\n" +
			"revision. Writes nothing. Exits 3 if anything is missing, unready, drifted or left over,\n" +
			"or if an instance of the workspace is no longer in the file.\n\n" +
			"   planrun status wireguard\n   planrun status --env prod",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 0, 1)
			if err != nil {
				return err
			}
			if args[0] == "" {
				a.source.KeysOptional = true
				return a.onWorkspace(ctx, options, func(t target) error { return a.workspaceStatus(ctx, t, verbose) })
			}
			return a.onInstance(ctx, args[0], options, func(t target, instance planrun.Instance) error {
				status, err := planrun.Status(ctx, t.cluster, instance, t.options)
				if err != nil {
					return err
				}
				return a.printStatus([]*planrun.InstanceStatus{status}, func() { report.Status(a.out, status) })
			})
		},
	}
}

func (a *app) workspaceStatus(ctx context.Context, t target, verbose bool) error {
	statuses, err := planrun.WorkspaceStatus(ctx, t.cluster, t.workspace, t.options)
	verdict := a.printStatus(statuses, func() { report.Statuses(a.out, statuses, verbose) })
	if err != nil {
		return err
	}
	orphans, err := planrun.Orphans(ctx, t.cluster, t.workspace, t.options)
	switch {
	case err != nil:
	case a.wantsJSON():
		err = report.Lines(a.out, "orphan", orphans...)
	default:
		report.StatusSummary(a.out, t.cluster.String(), statuses, orphans)
	}
	if slices.ContainsFunc(orphans, func(orphan planrun.Orphan) bool { return orphan.Certain }) {
		verdict = cmp.Or(verdict, error(exitStatus(exitDiffers)))
	}
	return cmp.Or(err, verdict)
}

func (a *app) printStatus(statuses []*planrun.InstanceStatus, asText func()) error {
	if !a.wantsJSON() {
		asText()
	} else if err := report.Lines(a.out, "status", statuses...); err != nil {
		return err
	}
	if slices.ContainsFunc(statuses, (*planrun.InstanceStatus).Differs) {
		return exitStatus(exitDiffers)
	}
	return nil
}
