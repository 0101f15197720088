package main

import (
	"context"
	"io"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
)

func (a *app) graphCommand() *cli.Command {
	var format string
	return &cli.Command{
		Name: "graph", Usage: "draw the services of planrun.ncl, or the steps of one plan", ArgsUsage: "[OPERATION TASKSERV]",
		Description: "An arrow leads from what comes first.\n\n   planrun graph\n   planrun graph init wireguard --format dot | dot -Tsvg",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "the `LANGUAGE`: mermaid or dot", Value: "mermaid", Destination: &format, Validator: oneOf("mermaid", "dot")},
			a.envFlag(),
		},
		Action: func(ctx context.Context, command *cli.Command) error {
			graph, err := a.graph(ctx, command)
			if err != nil {
				return err
			}
			text := graph.Mermaid()
			if format == "dot" {
				text = graph.DOT()
			}
			_, err = io.WriteString(a.out, text)
			return err
		},
	}
}

func (a *app) graph(ctx context.Context, command *cli.Command) (graph report.Graph, err error) {
	if command.NArg() > 0 {
		args, err := arguments(command, 2, 2)
		if err != nil {
			return graph, err
		}
		plan, err := a.plan(ctx, args[0], args[1])
		if err != nil {
			return graph, err
		}
		return report.StepGraph(plan), nil
	}
	a.loader().KeysOptional = true
	services, err := a.loader().Services(ctx)
	if err != nil {
		return graph, badInput(err)
	}
	return report.ServiceGraph(services.LinkTenants(ctx)), nil
}
