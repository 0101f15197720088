package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/golden"
	"github.com/planrun/planrun/internal/rehearsal"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/taskserv"
)

// liveFailAfter is short because nothing in a sandbox gets better with time.
const liveFailAfter = 10 * time.Second

type testFlags struct{ update, live bool }

func (a *app) testCommand() *cli.Command {
	var flags testFlags
	return &cli.Command{
		Name: "test", Usage: "compare taskservs' plans with their golden files", ArgsUsage: "[TASKSERV...]",
		Description: "Plans every operation with the values of each tests/CASE, offline, and compares the text with\n" +
			"OPERATION.golden there. With no TASKSERV, it tests all of your own.\n\n" +
			"   planrun test\n   planrun test shop --update\n   planrun test shop --live",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "update", Usage: "rewrite the golden files", Destination: &flags.update},
			&cli.BoolFlag{Name: "live", Usage: "also run init, init again, update, restart and delete in a sandbox", Destination: &flags.live},
		},
		Action: func(ctx context.Context, command *cli.Command) error {
			if a.hasValues() {
				return usageError(command, "a test takes its values from tests/CASE/values.ncl, not from flags")
			}
			cases, err := casesOf(command, flags)
			if err != nil {
				return err
			}
			loader, err := a.evaluator()
			if err != nil {
				return err
			}
			failed := 0
			for _, c := range cases {
				result := a.runCase(ctx, loader, c, flags)
				if ctx.Err() != nil {
					return ctx.Err()
				}
				if result.Print(a.out, a.wantsJSON()); result.Status == report.TestFailed {
					failed++
				}
			}
			if failed > 0 {
				return fmt.Errorf("%d of %d failed", failed, len(cases))
			}
			return nil
		},
	}
}

func casesOf(command *cli.Command, flags testFlags) ([]taskserv.Case, error) {
	folders, err := folders(command)
	if err != nil {
		return nil, err
	}
	var all []taskserv.Case
	for _, folder := range folders {
		cases, err := folder.Cases()
		switch {
		case err != nil:
			return nil, badInput(err)
		case flags.update && folder.Dir == "":
			return nil, badInput(fmt.Errorf("%s is built in; `planrun new NAME --from %[1]s` makes a copy to change", folder.Name))
		case len(cases) == 0:
			// It fails for want of golden files, and --update writes them.
			cases = []taskserv.Case{{Folder: folder, Name: "default"}}
		}
		all = append(all, cases...)
	}
	return all, nil
}

func (a *app) runCase(ctx context.Context, loader taskserv.Loader, c taskserv.Case, flags testFlags) report.Test {
	result := report.Test{Taskserv: c.Folder.Name, Case: c.Name, Status: report.TestPassed}
	files, err := golden.Files(ctx, loader, c)
	for _, file := range files {
		if file.Matches() || err != nil {
			continue
		}
		mismatch := report.TestFile{Path: file.Path(), Change: file.Change()}
		if flags.update {
			err = file.Update()
			result.Status, mismatch.Updated = report.TestUpdated, err == nil
		} else {
			result.Status, mismatch.Diff = report.TestFailed, file.Diff()
		}
		result.Files = append(result.Files, mismatch)
	}
	if flags.live && err == nil && result.Status != report.TestFailed {
		a.progress.Linef("running %s in a sandbox", c)
		options := deploy.Options{Timeout: a.cluster.Timeout, LockTimeout: deploy.DefaultLockTimeout}
		options.FailAfter = liveFailAfter
		err = rehearsal.Run(ctx, loader, c, options, func(stage string) { result.Live = append(result.Live, stage) })
	}
	if errors.Is(err, rehearsal.ErrNeedsHosts) {
		result.Message = "not run live: " + err.Error()
	} else if err != nil {
		result.Status, result.Message = report.TestFailed, err.Error()
	}
	return result
}
