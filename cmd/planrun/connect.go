package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/report"
)

// A target is what a command acts on: a cluster, and a taskserv or a workspace.
type target struct {
	// cluster is nil if it could not be found. connectErr is held back, since a
	// fault in the user's files comes first, and steps on hosts need no cluster.
	cluster    *planrun.Cluster
	connectErr error
	options    planrun.Options

	// workspace is nil unless the command names a service of planrun.ncl, or all of them.
	workspace *planrun.Workspace
	source    planrun.LoadOptions
	name      string
}

type connector func(context.Context, planrun.ClusterOptions) (*planrun.Cluster, error)

// on does work on the target that a TASKSERV argument names, and prints its events.
func (a *app) on(ctx context.Context, arg string, options planrun.Options, work func(target) error) (err error) {
	if options.ReadOnly && !options.DryRun {
		return badInput(errors.New("--read-only is for a dry run; add --dry-run"))
	}
	a.source.NoDecrypt = options.ReadOnly
	t := target{source: a.source, name: arg, options: options}
	connect := planrun.Connect
	if service, isService := load.ServiceNamedBy(arg); isService {
		if t.workspace, err = planrun.LoadWorkspace(ctx, a.source); err != nil {
			return err
		}
		t.name, connect = service, t.workspace.Connect
		t.options.Workspace, t.options.Confirm = t.workspace, a.confirmDeletion
	}
	return a.connected(ctx, t, connect, work)
}

// connected is the part of [app.on] that finds the cluster and prints the events.
func (a *app) connected(ctx context.Context, t target, connect connector, work func(target) error) (err error) {
	if t.cluster, t.connectErr = connect(ctx, a.cluster); t.connectErr == nil {
		defer t.cluster.Close()
	}

	printer := a.printer(t.options.DryRun)
	defer printer.Close()
	t.options.Report, t.options.Timeout, t.options.SSH = printer.Print, a.cluster.Timeout, a.cluster.SSH
	t.options.LockTimeout = cmp.Or(t.options.LockTimeout, -1) // the flag's zero means not to wait
	if err = work(t); errors.Is(err, planrun.ErrNoCluster) {
		return t.connectErr
	}
	return err
}

// onWorkspace is [app.on] for all of planrun.ncl.
func (a *app) onWorkspace(ctx context.Context, options planrun.Options, work func(target) error) error {
	return a.on(ctx, "@", options, work)
}

// onInstance is [app.on] for commands that need only an instance's name.
func (a *app) onInstance(ctx context.Context, arg string, options planrun.Options, work func(target, planrun.Instance) error) error {
	a.source.KeysOptional = true
	return a.on(ctx, arg, options, func(t target) error {
		instance, err := t.identify(ctx)
		if err != nil {
			return err
		}
		return work(t, instance)
	})
}

func (t target) identify(ctx context.Context) (planrun.Instance, error) {
	if t.workspace != nil {
		return t.workspace.Locate(ctx, t.cluster, t.name, t.options)
	}
	return planrun.Identify(ctx, t.name, t.source)
}

func (t target) load(ctx context.Context) (*planrun.Service, error) {
	if t.workspace != nil {
		return t.workspace.Load(ctx, t.name)
	}
	return planrun.Load(ctx, t.name, t.source)
}

func (a *app) printer(dryRun bool) report.Printer {
	if a.wantsJSON() {
		return report.JSON(a.out)
	}
	if a.markdown != nil {
		return markdownPrinter{report.Text(a.out, a.progress, dryRun), a.markdown}
	}
	return report.Text(a.out, a.progress, dryRun)
}
