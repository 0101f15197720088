package main

import (
	"context"
	"io"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/report"
)

func (a *app) helmCommand() *cli.Command {
	return &cli.Command{Name: "helm", Usage: "move a release from Helm to planrun", Commands: []*cli.Command{a.helmValuesCommand(), a.helmForgetCommand()}}
}

func (a *app) helmValuesCommand() *cli.Command {
	return &cli.Command{
		Name: "values", Usage: "print a Helm release as a service for planrun.ncl", ArgsUsage: "RELEASE -n NAMESPACE",
		Description: "Prints the chart's name and version, and the values that the release was given. The chart's\n" +
			"repository, which Helm does not record, and values that may be secrets are left for you to fill in.\n\n" +
			"   planrun helm values grafana -n monitoring",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 1)
			if err != nil {
				return err
			}
			if a.source.Namespace == "" {
				return usageError(command, "name the release's namespace with -n")
			}
			return a.on(ctx, "", planrun.Options{}, func(t target) error {
				release, err := planrun.ReadHelmRelease(ctx, t.cluster, planrun.Instance{Namespace: a.source.Namespace, Name: args[0]}, t.options)
				if err != nil {
					return err
				}
				return a.printHelmRelease(release)
			})
		},
	}
}

func (a *app) printHelmRelease(release *planrun.HelmRelease) error {
	if a.wantsJSON() {
		return report.Lines(a.out, "helm-release", release)
	}
	_, err := io.WriteString(a.out, release.Nickel())
	a.progress.Linef("fill in chart.repo, which Helm does not record")
	if len(release.Withheld) > 0 {
		a.progress.Linef("these may be secrets, and were left out; `helm get values` shows them: %s", report.Printable(strings.Join(release.Withheld, ", ")))
	}
	return err
}

func (a *app) helmForgetCommand() *cli.Command {
	var options planrun.Options
	return &cli.Command{
		Name: "forget", Usage: "make Helm forget a release that planrun has taken over", ArgsUsage: "TASKSERV",
		Description: "Deletes the Secrets in which Helm keeps the release and its history, and none of its objects.\n" +
			"It refuses unless planrun has installed the instance of that name.\n\n" +
			"   planrun up --adopt grafana\n   planrun helm forget @grafana",
		Flags: []cli.Flag{a.envFlag(), &cli.BoolFlag{Name: "dry-run", Usage: "list the Secrets, and delete nothing", Destination: &options.DryRun}},
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 1)
			if err != nil {
				return err
			}
			return a.onInstance(ctx, args[0], options, func(t target, instance planrun.Instance) error {
				secrets, err := planrun.ForgetHelmRelease(ctx, t.cluster, instance, t.options)
				for _, name := range secrets {
					a.printForgotten(instance, name, options.DryRun)
				}
				if err == nil && len(secrets) == 0 {
					a.progress.Linef("Helm has no record of %s", instance)
				}
				return exitFor(err, planrun.Result{Differs: options.DryRun && len(secrets) > 0})
			})
		},
	}
}

func (a *app) printForgotten(instance planrun.Instance, secret string, dryRun bool) {
	namespace := instance.Namespace
	switch {
	case a.wantsJSON():
		_ = report.Lines(a.out, "helm-forgotten", struct {
			Namespace string `json:"namespace"`
			Secret    string `json:"secret"`
			DryRun    bool   `json:"dry_run,omitempty"`
		}{namespace, secret, dryRun})
	case a.markdown != nil:
		a.markdown.Print(engine.Event{
			Type: engine.EventObject, Name: instance.Name, Namespace: namespace, Operation: "helm forget",
			Object: "Secret/" + namespace + "/" + secret, Change: engine.Deleted,
		})
	case dryRun:
		a.out.Linef("would delete Secret %s/%s", namespace, secret)
	default:
		a.out.Linef("deleted Secret %s/%s", namespace, secret)
	}
}
