package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/ssh"
)

// machineFlags are the flags of the cluster commands.
type machineFlags struct {
	file                string
	destroyVolumes, yes bool
}

func (a *app) clusterCommand() *cli.Command {
	flags := &machineFlags{}
	volumes := func() cli.Flag {
		return &cli.BoolFlag{Name: "destroy-volumes", Usage: "remove a machine even if it holds a protected volume", Destination: &flags.destroyVolumes}
	}
	yes := func() cli.Flag { return &cli.BoolFlag{Name: "yes", Usage: "do not ask", Destination: &flags.yes} }
	return &cli.Command{
		Name: "cluster", Usage: "make machines, and the cluster on them, follow cluster.ncl",
		Flags: []cli.Flag{&cli.StringFlag{Name: "file", Usage: "the cluster's `FILE`", Value: "cluster.ncl", Destination: &flags.file, TakesFile: true}},
		Commands: []*cli.Command{
			{
				Name: "plan", Usage: "show the steps that apply would run, and why", Flags: []cli.Flag{volumes()},
				Description: "Asks the hosts and the cluster, and changes nothing.\n\n   planrun cluster plan --file prod.ncl",
				Action:      a.onCluster(flags, a.clusterPlan),
			},
			{
				Name: "apply", Usage: "make the machines follow the file", Flags: []cli.Flag{volumes()},
				Description: "Ends when every Node is Ready and the pod network works. After a failure or a kill, run it again.\n\n   planrun cluster apply --accept-new-host-keys",
				Action:      a.onCluster(flags, a.clusterApply),
			},
			{
				Name: "status", Usage: "show each machine's phase",
				Description: "Works while an apply runs. Exits 3 if the cluster is not as declared.\n\n   planrun cluster status",
				Action:      a.onCluster(flags, a.clusterStatus),
			},
			a.kubeconfigCommand(flags),
			a.backupCommand(flags),
			a.restoreCommand(flags, volumes(), yes()),
			a.serveCommand(flags, volumes()),
			{
				Name: "destroy", Usage: "remove every machine, with its data", Flags: []cli.Flag{volumes(), yes()},
				Description: "Lists what it will remove, and asks. Static hosts are wiped and VMs are deleted.\n\n   planrun cluster destroy --yes",
				Action: a.onCluster(flags, func(ctx context.Context, c *cluster.Cluster) error {
					return c.Destroy(ctx, func(plan topology.Plan) error {
						return a.confirm(ctx, "This destroys the cluster and its data.", c.Name, plan, flags.yes)
					})
				}),
			},
		},
	}
}

func (a *app) onCluster(flags *machineFlags, work func(context.Context, *cluster.Cluster) error) cli.ActionFunc {
	return a.reporting(flags, func(ctx context.Context, options cluster.Options) error {
		c, err := a.openCluster(ctx, flags.file, options)
		if err != nil {
			return err
		}
		return work(ctx, c)
	})
}

// reporting gives work the options that print a cluster's events.
func (a *app) reporting(flags *machineFlags, work func(context.Context, cluster.Options) error) cli.ActionFunc {
	return func(ctx context.Context, command *cli.Command) error {
		count := len(strings.Fields(command.ArgsUsage))
		if _, err := arguments(command, count, count); err != nil {
			return err
		}
		if a.hasValues() {
			return usageError(command, "a cluster takes its values from its file, which --file names")
		}
		printer := a.printer(false)
		defer printer.Close()
		return work(ctx, cluster.Options{DestroyVolumes: flags.destroyVolumes, Report: func(event engine.Event) {
			// Installers say a lot, and a failure brings the end of it along.
			if event.Type != engine.EventLog || a.wantsJSON() {
				printer.Print(event)
			}
		}})
	}
}

// clusterOpener returns a function that reads the file anew each time.
func (a *app) clusterOpener(file string, options cluster.Options) (func(context.Context) (*cluster.Cluster, error), error) {
	loader, err := a.evaluator()
	if err != nil {
		return nil, err
	}
	options.SSH, options.Timeout = ssh.Options{ConfigFile: a.cluster.SSH.ConfigFile, AcceptNew: a.cluster.SSH.AcceptNewHostKeys, Mask: a.mask}, a.cluster.Timeout
	return func(ctx context.Context) (*cluster.Cluster, error) { return cluster.Open(ctx, loader, file, options) }, nil
}

func (a *app) openCluster(ctx context.Context, file string, options cluster.Options) (*cluster.Cluster, error) {
	open, err := a.clusterOpener(file, options)
	if err != nil {
		return nil, err
	}
	c, err := open(ctx)
	if err != nil {
		return nil, badInput(err)
	}
	a.closers = append(a.closers, c.Close)
	return c, nil
}

func (a *app) clusterPlan(ctx context.Context, c *cluster.Cluster) error {
	plan, err := c.Plan(ctx)
	if err == nil {
		a.printPlan(a.out, plan)
	}
	return err
}

func (a *app) clusterApply(ctx context.Context, c *cluster.Cluster) error {
	kubeconfig, err := c.Apply(ctx, a.showPlan)
	if err == nil {
		a.printReady(c, kubeconfig)
	}
	return err
}

func (a *app) showPlan(plan topology.Plan) { a.printPlan(a.progress, plan) }

func (a *app) printReady(c *cluster.Cluster, kubeconfig string) {
	switch {
	case a.wantsJSON():
	case kubeconfig == "":
		a.out.Linef("every Node of %s is Ready; try `planrun cluster kubeconfig -- kubectl get nodes`", c.Name)
	default:
		a.out.Linef("every Node of %s is Ready; its kubeconfig is %s", c.Name, kubeconfig)
	}
}

func (a *app) clusterStatus(ctx context.Context, c *cluster.Cluster) error {
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		err = report.Line(a.out, struct {
			Type string `json:"type"`
			cluster.Status
		}{"cluster-status", status})
	} else {
		report.Machines(a.out, status)
	}
	if err == nil && (status.Busy || status.Steps > 0 || status.Trouble != "") {
		return exitStatus(exitDiffers)
	}
	return err
}

// printPlan writes text to the stream, or JSON where all JSON goes.
func (a *app) printPlan(stream report.Stream, plan topology.Plan) {
	if !a.wantsJSON() {
		stream.Linef("%s", report.Printable(strings.TrimSuffix(plan.String(), "\n")))
		return
	}
	_ = report.Line(a.out, struct { // a run must not stop because nobody reads it
		Type string `json:"type"`
		topology.Plan
	}{"cluster-plan", plan})
}

func (a *app) confirm(ctx context.Context, warning, name string, plan topology.Plan, yes bool) error {
	a.printPlan(a.progress, plan)
	if yes || len(plan.Stages) == 0 {
		return nil
	}
	return a.askForName(ctx, warning, name)
}
