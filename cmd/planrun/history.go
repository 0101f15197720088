package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/report"
)

func (a *app) historyCommand() *cli.Command {
	var manifests bool
	return &cli.Command{
		Name: "history", Usage: "list an instance's recent runs, show one, or compare two", ArgsUsage: "TASKSERV [REVISION [REVISION]]",
		Flags: []cli.Flag{a.envFlag(), &cli.BoolFlag{Name: "manifests", Usage: "print the revision's manifests, in place of its values", Destination: &manifests}},
		Description: "Lists each run with its git commit, version, new images and message. One revision shows its values,\n" +
			"and two show what changed from the first to the second. Secrets are masked.\n\n" +
			"   planrun history wireguard\n   planrun history @shop 7 --env prod\n   planrun history shop 6 7 -n shop",
		Action: func(ctx context.Context, command *cli.Command) error {
			args, err := arguments(command, 1, 3)
			if err != nil {
				return err
			}
			numbers := make([]int, command.NArg()-1)
			for i := range numbers {
				if numbers[i], err = revisionNumber(command, args[i+1]); err != nil {
					return err
				}
			}
			if manifests && len(numbers) != 1 {
				return usageError(command, "--manifests needs one REVISION")
			}
			return a.onInstance(ctx, args[0], planrun.Options{}, func(t target, instance planrun.Instance) error {
				switch len(numbers) {
				case 1:
					return a.showRevision(ctx, t, instance, numbers[0], manifests)
				case 2:
					return a.compareRevisions(ctx, t, instance, numbers[0], numbers[1])
				}
				return a.showHistory(ctx, t, instance)
			})
		},
	}
}

func revisionNumber(command *cli.Command, arg string) (int, error) {
	number, err := strconv.Atoi(arg)
	if err != nil || number < 1 {
		return 0, usageError(command, "REVISION is a number from `planrun history`, not %q", arg)
	}
	return number, nil
}

func (a *app) showHistory(ctx context.Context, t target, instance planrun.Instance) error {
	switch history, err := planrun.History(ctx, t.cluster, instance, t.options); {
	case err != nil:
		return err
	case len(history) == 0:
		return fmt.Errorf("%s has no history on %s", instance, t.cluster)
	case a.wantsJSON():
		return report.Lines(a.out, "revision", history...)
	default:
		return report.History(a.out, history)
	}
}

func (a *app) showRevision(ctx context.Context, t target, instance planrun.Instance, number int, manifests bool) error {
	contents, err := planrun.ReadRevision(ctx, t.cluster, instance, number, t.options)
	switch {
	case err != nil:
		return err
	case !manifests && a.wantsJSON():
		return report.Lines(a.out, "revision", contents)
	case !manifests:
		return report.Revision(a.out, contents)
	case !contents.Restorable:
		return fmt.Errorf("the manifests of revision %d are not kept; only revisions that can be rolled back to have them", number)
	}
	for _, object := range contents.Manifests {
		if err := a.printObject(a.out, object); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) compareRevisions(ctx context.Context, t target, instance planrun.Instance, from, to int) error {
	differences, err := planrun.CompareRevisions(ctx, t.cluster, instance, from, to, t.options)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return report.Lines(a.out, "difference", differences...)
	}
	report.Differences(a.out, differences)
	return nil
}
