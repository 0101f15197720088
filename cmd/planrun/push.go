package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/taskserv"
)

func (a *app) pushCommand() *cli.Command {
	var version string
	return &cli.Command{
		Name: "push", Usage: "publish a taskserv to an OCI registry", ArgsUsage: "TASKSERV oci://REPO",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "version", Usage: "the `VERSION` to publish it as, such as 1.2.0", Required: true, Destination: &version},
		},
		Description: "It becomes REPO/NAME:VERSION, where NAME is its folder's. --version is required, and a published\n" +
			"version is never replaced. Hidden files are left out.\n\n" +
			"   planrun push webapp oci://registry.example.com/taskservs --version 1.2.0",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 2, 2)
			if err != nil {
				return err
			}
			folder, err := taskserv.Locate(".", args[0])
			if err != nil {
				return badInput(err)
			}
			packed, err := source.Pack(folder.Files, source.Location{Repo: args[1], Name: folder.Name, Version: version})
			if err != nil {
				return badInput(err)
			}
			pushed, err := source.NewStore(".", a.source.Progress).Push(ctx, packed)
			if err == nil {
				a.printPushed(packed, pushed)
			}
			return err
		},
	}
}

func (a *app) printPushed(packed *source.Package, pushed bool) {
	line := struct {
		Source   string `json:"source"`
		Manifest string `json:"manifest"`
		Change   string `json:"change"`
	}{packed.String(), packed.Manifest, "unchanged"}
	if pushed {
		line.Change = "created"
	}
	if a.wantsJSON() {
		_ = report.Lines(a.out, "pushed", line)
	} else {
		a.out.Linef("%s %s (%s)", line.Change, line.Source, line.Manifest)
	}
}
