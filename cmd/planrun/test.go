package main

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/authoring"
	"github.com/planrun/planrun/internal/report"
)

func (a *app) testCommand() *cli.Command {
	var update, live bool
	return &cli.Command{
		Name: "test", Usage: "compare taskservs' plans with their golden files", ArgsUsage: "[TASKSERV...]",
		Description: "Plans every operation with the values of each tests/CASE, offline, and compares the text with\n" +
			"OPERATION.golden there. With no TASKSERV, it tests all of your own.\n\n" +
			"   planrun test\n   planrun test shop --update\n   planrun test shop --live",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "update", Usage: "rewrite the golden files", Destination: &update},
			&cli.BoolFlag{Name: "live", Usage: "also run init, init again, update, restart and delete in a sandbox", Destination: &live},
		},
		Action: func(ctx context.Context, command *cli.Command) error {
			if a.hasValues() {
				return usageError(command, "a test takes its values from tests/CASE/values.ncl, not from flags")
			}
			named, err := folders(command)
			if err != nil {
				return err
			}
			cases, err := authoring.Cases(named, update)
			if err != nil {
				return badInput(err)
			}
			loader, err := a.evaluator()
			if err != nil {
				return err
			}
			failed := 0
			for _, c := range cases {
				result := authoring.Test(ctx, loader, c, update)
				if live && result.Status != report.TestFailed {
					a.progress.Linef("running %s in a sandbox", c)
					authoring.TestLive(ctx, loader, c, a.cluster.Timeout, &result)
				}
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
