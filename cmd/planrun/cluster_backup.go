package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/report"
)

func (a *app) backupCommand(flags *machineFlags) *cli.Command {
	var to string
	return &cli.Command{
		Name: "backup", Usage: "save etcd, and the keys that it needs, in one file",
		Flags: []cli.Flag{&cli.StringFlag{Name: "to", Usage: "the `FILE` to write, or a folder for it", Destination: &to, TakesFile: true}},
		Description: "The file holds every Secret, and is encrypted if the cluster declares backup.recipients.\n" +
			"The contents of volumes are not in it.\n\n   planrun cluster backup --to home.backup",
		Action: a.onCluster(flags, func(ctx context.Context, c *cluster.Cluster) error {
			saved, err := c.Backup(ctx, to)
			switch {
			case err != nil:
				return err
			case a.wantsJSON():
				return report.Line(a.out, struct {
					Type string `json:"type"`
					cluster.Saved
				}{"cluster-backup", saved})
			case !saved.Encrypted:
				a.progress.Linef("it holds every Secret of %s, and is not encrypted: declare backup.recipients", c.Name)
			}
			a.out.Linef("%s", saved.File)
			return nil
		}),
	}
}

func (a *app) restoreCommand(flags *machineFlags, options ...cli.Flag) *cli.Command {
	return &cli.Command{
		Name: "restore", Usage: "replace the cluster's objects with those of a backup", ArgsUsage: "FILE", Flags: options,
		Description: "Says what will be lost, and asks. Ends when every Node is Ready. After a failure or a kill, run it again.\n" +
			"An encrypted backup needs PLANRUN_AGE_KEY_FILE or PLANRUN_AGE_KEY.\n\n   planrun cluster restore home.backup",
		Action: func(ctx context.Context, command *cli.Command) error {
			return a.onCluster(flags, func(ctx context.Context, c *cluster.Cluster) error {
				file, err := c.OpenBackup(command.Args().First())
				if err != nil {
					return badInput(err)
				}
				defer file.Close()
				confirm := func(plan topology.Plan) error {
					return a.confirm(ctx, "This replaces the cluster with the backup.", c.Name, plan, flags.yes)
				}
				kubeconfig, err := c.Restore(ctx, file, confirm, a.showPlan)
				if err == nil {
					a.printReady(c, kubeconfig)
				}
				return err
			})(ctx, command)
		},
	}
}
