package main

import (
	"bufio"
	"context"
	"io"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/export"
	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/taskserv"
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
			case raw:
				return a.renderText(ctx, args[0], args[1])
			case outDir != "" && args[1] != "":
				return usageError(command, "--out-dir is for whole services, so it takes no FILE")
			}
			var services []export.Service
			if command.NArg() == 0 {
				services, err = a.renderWorkspace(ctx, command)
			} else {
				services, err = a.renderTaskserv(ctx, args[0], args[1])
			}
			switch {
			case err != nil:
				return badInput(err)
			case outDir != "":
				return a.writeObjects(outDir, services, command.NArg() == 0)
			}
			return a.printObjects(services)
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

func (a *app) renderTaskserv(ctx context.Context, arg, file string) ([]export.Service, error) {
	loaded, err := a.load(ctx, arg)
	if err != nil {
		return nil, err
	}
	name, isService := load.ServiceNamedBy(arg)
	if !isService {
		name = loaded.Name
	}
	rendered, err := objectsOf(ctx, name, loaded, file)
	if err == nil {
		a.warnOfRender("", loaded)
	}
	return []export.Service{rendered}, err
}

// renderWorkspace renders the services that up would deploy, in its order.
func (a *app) renderWorkspace(ctx context.Context, command *cli.Command) ([]export.Service, error) {
	if _, err := workspace.Find("."); err != nil {
		return nil, usageError(command, "%w, so name a TASKSERV", err)
	}
	services, err := a.loader().Services(ctx)
	if err != nil {
		return nil, err
	}
	services = services.LinkTenants(ctx).Own()
	rendered := make([]export.Service, len(services))
	err = services.Each(func(service *workspace.Service) (err error) {
		if service.Unset != nil {
			return service.Unset
		}
		rendered[slices.Index(services, service)], err = objectsOf(ctx, service.Name, service.Taskserv, "")
		return err
	})
	for i := 0; i < len(services) && err == nil; i++ {
		a.warnOfRender("service "+services[i].Name+": ", services[i].Taskserv)
	}
	return rendered, err
}

func objectsOf(ctx context.Context, name string, loaded *taskserv.Taskserv, file string) (export.Service, error) {
	objects, err := loaded.Manifests(ctx, file)
	return export.Service{Name: name, Namespace: loaded.Namespace, Objects: objects, Mask: loaded.Mask}, err
}

func (a *app) warnOfRender(prefix string, loaded *taskserv.Taskserv) {
	for _, warning := range loaded.Warnings() {
		a.warn(prefix + warning)
	}
	if loaded.HasStandIns() {
		a.warn(prefix + "the passwords and keys that the chart generates are stand-ins here, which anyone can work out; do not apply them")
	}
}

func (a *app) printObjects(services []export.Service) (err error) {
	out := bufio.NewWriter(a.out)
	for _, service := range services {
		for _, object := range service.Objects {
			if a.wantsJSON() {
				err = report.Line(out, object.Object)
			} else {
				err = report.Document(out, object.Object)
			}
			if err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

func (a *app) writeObjects(dir string, services []export.Service, all bool) error {
	files, err := export.Write(dir, services, all)
	if err != nil {
		return err
	}
	secrets := 0
	for _, file := range files {
		if a.wantsJSON() {
			_ = report.Line(a.out, struct {
				Type    string `json:"type"`
				Service string `json:"service"`
				Path    string `json:"path"`
				Secret  bool   `json:"secret,omitempty"`
			}{"rendered", file.Service, file.Path, file.Private})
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
