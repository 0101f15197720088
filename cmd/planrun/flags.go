package main

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/workspace"
)

func (a *app) globalFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "kubeconfig", Usage: "the kubeconfig `FILE`, instead of $KUBECONFIG or ~/.kube/config", Destination: &a.cluster.Kubeconfig, TakesFile: true},
		&cli.StringFlag{Name: "context", Usage: "the kubeconfig context's `NAME`", Destination: &a.cluster.Context},
		&cli.StringFlag{
			Name: "cluster-id", Usage: "refuse any cluster whose kube-system namespace lacks this `UID`, or else $PLANRUN_CLUSTER_ID",
			Destination: &a.cluster.ID, Value: os.Getenv("PLANRUN_CLUSTER_ID"), HideDefault: true, Validator: notEmpty,
		},
		&cli.DurationFlag{Name: "timeout", Usage: "how long a step may take", Value: engine.DefaultTimeout, Destination: &a.cluster.Timeout, Validator: positive[time.Duration]},
		&cli.StringFlag{Name: "ssh-config", Usage: "the ssh_config `FILE`, instead of ~/.ssh/config", Destination: &a.cluster.SSH.ConfigFile, TakesFile: true},
		&cli.BoolFlag{Name: "accept-new-host-keys", Usage: "trust and record the SSH key of a host that has none on record", Destination: &a.cluster.SSH.AcceptNewHostKeys},
		&cli.StringFlag{Name: "nickel", Usage: "the nickel program's `PATH`, instead of $PLANRUN_NICKEL or a search", Destination: &a.source.Nickel, TakesFile: true},
		&cli.StringFlag{
			Name: "output", Aliases: []string{"o"}, Usage: "the `FORMAT`: text, json for an event a line, or on a dry run markdown", Value: "text", Destination: &a.output,
			Validator: oneOf("text", "json", "markdown"),
		},
	}, a.valueFlags()...)
}

func (a *app) wantsJSON() bool { return a.output == "json" }

// changeFlags are those that decide what a run would change.
func (a *app) changeFlags(options *planrun.Options) []cli.Flag {
	return []cli.Flag{
		a.envFlag(),
		&cli.BoolFlag{Name: "prune", Usage: "remove objects that no template renders any more", Destination: &options.Prune},
		&cli.BoolFlag{Name: "adopt", Usage: "take over objects that kubectl, Helm or another tool made", Destination: &options.Adopt},
		&cli.BoolFlag{Name: "force-conflicts", Usage: "take fields that another manager has set", Destination: &options.ForceConflicts},
		&cli.BoolFlag{Name: "read-only", Usage: "in a dry run, do without the right to write and without decryption keys", Destination: &options.ReadOnly},
	}
}

// runFlags are those of every command that runs a plan.
func (a *app) runFlags(options *planrun.Options) []cli.Flag {
	return append(a.changeFlags(options),
		&cli.BoolFlag{Name: "dry-run", Usage: "show what would change, as diff does, and write nothing", Destination: &options.DryRun},
		&cli.BoolFlag{Name: "rollback-on-failure", Usage: "if a step fails, go back to the last successful revision", Destination: &options.RollbackOnFailure},
		&cli.BoolFlag{Name: "no-resume", Usage: "repeat the restarts, jobs and programs that an earlier run completed", Destination: &options.NoResume},
		&cli.DurationFlag{
			Name: "fail-after", Usage: "how long a wait puts up with a crash loop, a missing image or the like",
			Value: health.DefaultFailAfter, Destination: &options.FailAfter, Validator: positive[time.Duration],
		},
		&cli.BoolFlag{Name: "no-preflight", Usage: "start the steps without trying them first; the guards stay on", Destination: &options.NoPreflight},
		&cli.IntFlag{Name: "history-max", Usage: "how many revisions to keep for a rollback", Value: deploy.DefaultHistoryMax, Destination: &options.HistoryMax, Validator: positive[int]},
		&cli.StringFlag{Name: "message", Aliases: []string{"m"}, Usage: "a `TEXT` to keep with the run in the history", Destination: &options.Message},
		lockFlag(options),
	)
}

func lockFlag(options *planrun.Options) cli.Flag {
	return &cli.DurationFlag{Name: "lock-timeout", Usage: "how long to wait for another run", Value: deploy.DefaultLockTimeout, Destination: &options.LockTimeout}
}

func positive[T int | time.Duration](value T) error {
	if value <= 0 {
		return errors.New("it must be above zero")
	}
	return nil
}

// notEmpty keeps a script's unset variable from switching a safeguard off.
func notEmpty(value string) error {
	if value == "" {
		return errors.New("it must not be empty")
	}
	return nil
}

func oneOf(choices ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(choices, value) {
			return errors.New("it must be " + strings.Join(choices, " or "))
		}
		return nil
	}
}

func (a *app) envFlag() cli.Flag {
	return &cli.StringFlag{Name: "env", Usage: "the `NAME` of an environment in planrun.ncl", Destination: &a.source.Env, Validator: notEmpty}
}

func parallelFlag(options *planrun.Options) cli.Flag {
	return &cli.IntFlag{Name: "parallel", Usage: "how many services to work on at once", Value: workspace.DefaultParallel, Destination: &options.Parallel, Validator: positive[int]}
}

func (a *app) kubeVersionFlag() cli.Flag {
	return &cli.StringFlag{Name: "kube-version", Usage: "the `VERSION` of Kubernetes that charts are told", Value: chart.DefaultKubeVersion, Destination: &a.kubeVersion}
}
