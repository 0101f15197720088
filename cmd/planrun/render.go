package main

import (
	"bufio"
	"context"
	"io"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/taskserv"
)

func (a *app) renderCommand() *cli.Command {
	var raw bool
	return &cli.Command{
		Name: "render", Usage: "print manifests, offline and with their secrets", ArgsUsage: "TASKSERV [FILE]",
		Description: "Prints one template, or all that init and update apply.\n\n" +
			"   planrun render webapp | kubectl apply -f -\n   planrun render wireguard deployment --raw",
		Flags: []cli.Flag{a.envFlag(), a.kubeVersionFlag(), &cli.BoolFlag{Name: "raw", Usage: "print FILE's text as rendered, without parsing it", Destination: &raw}},
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 2)
			if err != nil {
				return err
			}
			if raw && args[1] == "" {
				return usageError(command, "--raw needs a FILE")
			}
			loaded, err := a.load(ctx, args[0])
			if err != nil {
				return err
			}
			if !raw {
				return a.renderManifests(ctx, loaded, args[1])
			}
			text, err := loaded.Text(ctx, args[1])
			if err != nil {
				return badInput(err)
			}
			_, err = io.WriteString(a.out, text)
			return err
		},
	}
}

func (a *app) renderManifests(ctx context.Context, loaded *taskserv.Taskserv, file string) error {
	manifests, err := loaded.Manifests(ctx, file)
	if err != nil {
		return badInput(err)
	}
	a.warnOf(loaded)
	if loaded.HasStandIns() {
		a.warn("the passwords and keys that the chart generates are stand-ins here, which anyone can work out; do not apply them")
	}
	out := bufio.NewWriter(a.out)
	for _, manifest := range manifests {
		if a.wantsJSON() {
			err = report.Line(out, manifest.Object)
		} else {
			err = report.Document(out, manifest.Object)
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}
