package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/planfile"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/text"
)

func (a *app) applyCommand() *cli.Command {
	var options planrun.Options
	// Whatever decides what a run changes is in the plan.
	flags := slices.DeleteFunc(a.runFlags(&options), func(flag cli.Flag) bool {
		return slices.Contains([]string{"env", "prune", "adopt", "force-conflicts", "read-only", "no-resume", "dry-run"}, flag.Names()[0])
	})
	flags = append(flags, &cli.BoolFlag{Name: "dry-run", Usage: "check the plan and show it again, and write nothing", Destination: &options.DryRun})
	return &cli.Command{
		Name: "apply", Usage: "run a saved plan, and nothing else", ArgsUsage: "FILE", Flags: append(flags, parallelFlag(&options), a.yesFlag()),
		Description: "Exits 1, having written nothing, if the cluster has changed under the plan. It needs no checkout unless the\n" +
			"plan runs programs. A plan with secrets needs the $" + planfile.KeyVariable + " that it was made with.\n\n" +
			"   planrun up --env prod --dry-run --out prod.plan\n   planrun apply prod.plan",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 1)
			if err != nil {
				return err
			}
			if a.hasValues() {
				return usageError(command, "a saved plan has its own values and namespaces")
			}
			plan, err := planrun.ReadPlan(args[0], a.source)
			if err != nil {
				return err
			}
			options.Confirm = a.confirmDeletion
			return a.connected(ctx, target{options: options}, plan.Connect, func(t target) error {
				began := time.Now()
				results, err := planrun.ApplyPlan(ctx, t.cluster, plan, t.options)
				a.printSummary(ctx, results, options.DryRun, began)
				return exitFor(err, results...)
			})
		},
	}
}

func outFlag(path *string) cli.Flag {
	return &cli.StringFlag{Name: "out", Usage: "in a dry run, also save the plan to this `FILE`, for planrun apply", Destination: path, TakesFile: true, Validator: notEmpty}
}

// savePlan writes the plan, if the dry run has made one.
func (a *app) savePlan(plan *planrun.SavedPlan, path string) error {
	if plan == nil {
		return nil
	}
	keyFile, err := plan.WriteFile(path)
	if err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	if keyFile != "" {
		a.progress.Linef("the plan holds secrets, so it is encrypted with %s; to apply it on another machine, set %s on both",
			report.Printable(keyFile), planfile.KeyVariable)
	}
	if a.wantsJSON() {
		return report.Lines(a.out, "plan-saved", map[string]string{"path": path})
	}
	a.progress.Linef("saved the plan; run it with: planrun apply %s", report.Printable(text.ShellWord(path)))
	return nil
}
