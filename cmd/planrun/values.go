package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/authoring"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/taskserv"
)

func (a *app) valuesCommand() *cli.Command {
	return &cli.Command{
		Name: "values", Usage: "list a taskserv's values, with their types, defaults and docs", ArgsUsage: "TASKSERV", Flags: []cli.Flag{a.envFlag()},
		Description: "With --values, --set or @SERVICE, it shows what each value comes to instead of its default. Secrets are masked.\n\n" +
			"   planrun values wireguard\n   planrun values webapp --values prod.ncl",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 1)
			if err != nil {
				return err
			}
			fields, err := authoring.Fields(ctx, a.loader(), args[0])
			for _, field := range fields {
				a.printField(field)
			}
			return badInput(err)
		},
	}
}

func (a *app) printField(field taskserv.Field) {
	line := struct {
		Name     string             `json:"name"`
		Contract string             `json:"contract,omitempty"`
		Kind     taskserv.FieldKind `json:"kind"`
		Value    *any               `json:"value,omitempty"`
		Doc      string             `json:"doc,omitempty"`
	}{Name: field.Path.String(), Contract: field.Type, Kind: field.Kind, Doc: field.Doc}
	if field.HasValue {
		line.Value = new(a.mask.Value(field.Value))
	}
	if a.wantsJSON() {
		_ = report.Lines(a.out, "value", line)
		return
	}

	head := a.out.Paint(report.Bold, report.Printable(line.Name))
	if field.Type != "" {
		head += " | " + report.Printable(field.Type)
	}
	if field.HasValue {
		var value strings.Builder
		_ = report.Line(&value, line.Value) // it came from JSON
		head += " = " + strings.TrimSpace(value.String())
	}
	if field.Kind != taskserv.Default && field.Kind != taskserv.Group {
		head += " " + a.out.Paint(report.Yellow, "("+string(field.Kind)+")")
	}
	a.out.Linef("%s", head)
	for doc := range strings.Lines(report.Printable(field.Doc)) {
		a.out.Linef("    %s", strings.TrimSuffix(doc, "\n"))
	}
}
