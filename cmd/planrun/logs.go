package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/report"
)

func (a *app) logsCommand() *cli.Command {
	var query planrun.LogQuery
	return &cli.Command{
		Name: "logs", Usage: "print the logs of all of an instance's pods", ArgsUsage: "TASKSERV",
		Flags: []cli.Flag{
			a.envFlag(),
			&cli.BoolFlag{Name: "follow", Usage: "keep printing, and take in new pods as they start", Destination: &query.Follow},
			&cli.IntFlag{Name: "tail", Usage: "begin with the last `N` lines of each container", Destination: &query.Tail, HideDefault: true, Validator: positive[int]},
			&cli.StringFlag{Name: "container", Aliases: []string{"c"}, Usage: "read only the containers of this `NAME`", Destination: &query.Container},
		},
		Description: "Each line starts with its pod and container. The instance's secrets are masked.\n\n" +
			"   planrun logs @shop --env prod --follow\n   planrun logs shop -n shop --tail 20",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 1)
			if err != nil {
				return err
			}
			err = a.onInstance(ctx, args[0], planrun.Options{}, func(t target, instance planrun.Instance) error {
				return planrun.Logs(ctx, t.cluster, instance, query, t.options, a.printLogLine)
			})
			if errors.Is(err, syscall.EPIPE) { // the reader has had enough, as head has
				return nil
			}
			return err
		},
	}
}

func (a *app) printLogLine(line planrun.LogLine) error {
	if a.wantsJSON() {
		return report.Lines(a.out, "pod-log", line)
	}
	_, err := fmt.Fprintln(a.out, a.out.Paint(report.Cyan, line.Pod+"/"+line.Container), report.Printable(line.Message))
	return err
}
