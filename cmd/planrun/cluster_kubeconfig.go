package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/cluster"
)

func (a *app) kubeconfigCommand(flags *machineFlags) *cli.Command {
	return &cli.Command{
		Name: "kubeconfig", Usage: "print an administrator's kubeconfig, or run a command with it", ArgsUsage: "[-- COMMAND...]",
		Description: "Its entries are named after the cluster, and your own kubeconfig is never touched. If the cluster\n" +
			"has `tunnel = true`, the tunnel stays open while COMMAND runs, or else until Ctrl-C.\n\n" +
			"   planrun cluster kubeconfig > home.yaml\n   planrun cluster kubeconfig -- kubectl get nodes",
		Action: func(ctx context.Context, command *cli.Command) error {
			if words := command.Args().Slice(); len(words) > 0 {
				child, err := childCommand(ctx, words)
				if err != nil {
					return badInput(err)
				}
				path, err := a.temporaryKubeconfig(ctx, flags.file)
				if err != nil {
					return err
				}
				return runChild(child, path)
			}
			c, err := a.openCluster(ctx, flags.file, cluster.Options{})
			if err != nil {
				return err
			}
			content, err := c.Kubeconfig(ctx)
			if err != nil {
				return err
			}
			if _, err := a.out.Write(content); err != nil || !c.Tunnelled() {
				return err
			}
			a.progress.Linef("the tunnel is open; press Ctrl-C to close it")
			<-ctx.Done()
			return exitStatus(exitInterrupted)
		},
	}
}

// temporaryKubeconfig returns the path of a cluster's kubeconfig, which lasts until the command ends.
func (a *app) temporaryKubeconfig(ctx context.Context, file string) (string, error) {
	c, err := a.openCluster(ctx, file, cluster.Options{})
	if err != nil {
		return "", err
	}
	path, remove, err := c.TemporaryKubeconfig(ctx)
	if err == nil {
		a.closers = append(a.closers, remove)
	}
	return path, err
}
