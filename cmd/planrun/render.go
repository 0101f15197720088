package main

import (
	"bufio"
	"context"
	"io"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/authoring"
	"github.com/planrun/planrun/internal/export"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/workspace"
)

func (a *app) renderCommand() *cli.Command {
	var raw bool
	var outDir string
	return &cli.Command{
		Name: "render", Usage: "print manifests, offline and with their secrets", ArgsUsage: "[TASKSERV [FILE]]",
		Description: "Prints one template, or all that init and update apply. With no TASKSERV, it prints every service of planrun.ncl.\n\n" +
			"   planrun render webapp | kubectl apply -f -\n   planrun render wireguard deployment --raw\n   planrun render --env prod --out-dir rendered",
		Flags: []cli.Flag{
			a.envFlag(), a.kubeVersionFlag(),
			&cli.BoolFlag{Name: "raw", Usage: "print FILE's text as rendered, without parsing it", Destination: &raw},
			&cli.StringFlag{Name: "out-dir", Usage: "write a file for each object, in `DIR`/SERVICE", Destination: &outDir, TakesFile: true, Validator: notEmpty},
		},
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 0, 2)
			switch {
			case err != nil:
				return err
			case raw && args[1] == "":
				return usageError(command, "--raw needs a FILE")
			case outDir != "" && args[1] != "":
				return usageError(command, "--out-dir is for whole services, so it takes no FILE")
			case raw:
				return a.renderText(ctx, args[0], args[1])
			}
			var rendering authoring.Rendering
			if command.NArg() > 0 {
				rendering, err = authoring.RenderTaskserv(ctx, a.loader(), args[0], args[1])
			} else if _, missing := workspace.Find("."); missing != nil {
				return usageError(command, "%w, so name a TASKSERV", missing)
			} else {
				rendering, err = authoring.RenderWorkspace(ctx, a.loader())
			}
			if err != nil {
				return badInput(err)
			}
			a.warn(rendering.Warnings...)
			if outDir != "" {
				return a.writeObjects(outDir, rendering.Services, command.NArg() == 0)
			}
			return a.printObjects(rendering.Services)
		},
	}
}

func (a *app) renderText(ctx context.Context, arg, file string) error {
	loaded, err := a.load(ctx, arg)
	if err != nil {
		return err
	}
	rendered, err := loaded.Text(ctx, file)
	if err != nil {
		return badInput(err)
	}
	_, err = io.WriteString(a.out, rendered)
	return err
}

func (a *app) printObjects(services []export.Service) error {
	out := bufio.NewWriter(a.out)
	for _, service := range services {
		for _, object := range service.Objects {
			if err := a.printObject(out, object.Object); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

func (a *app) printObject(out io.Writer, object map[string]any) error {
	if a.wantsJSON() {
		return report.Line(out, object)
	}
	return report.Document(out, object)
}

func (a *app) writeObjects(dir string, services []export.Service, all bool) error {
	files, err := export.Write(dir, services, all)
	if err != nil {
		return err
	}
	secrets := 0
	for _, file := range files {
		if a.wantsJSON() {
			_ = report.Lines(a.out, "rendered", struct {
				Service string `json:"service"`
				Path    string `json:"path"`
				Secret  bool   `json:"secret,omitempty"`
			}{file.Service, file.Path, file.Private})
		}
		if file.Private {
			secrets++
		}
	}
	if !a.wantsJSON() {
		a.out.Linef("wrote %s in %s", text.Count(len(files), "file"), report.Printable(dir))
	}
	if secrets > 0 {
		a.warn("there are secrets in " + text.Count(secrets, "file") + ", with the mode 0600; keep those out of git")
	}
	return nil
}
