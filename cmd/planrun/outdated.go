package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/workspace"
)

func (a *app) outdatedCommand() *cli.Command {
	return &cli.Command{
		Name: "outdated", Usage: "list the remote sources that have newer versions", ArgsUsage: "[SERVICE...]", Flags: a.inputFlags(),
		Description: "Exits 3 if there are any. ALLOWED is what `lock --upgrade` would pin, and LATEST may need a change\n" +
			"to planrun.ncl.\n\n" +
			"   planrun outdated",
		Action: func(ctx context.Context, command *cli.Command) error {
			space, err := a.workspaceToLock(ctx, command)
			if err != nil {
				return err
			}
			updates, uses, err := space.Outdated(ctx, command.Args().Slice()...)
			a.printUpdates(updates, uses)
			switch {
			case err != nil:
				return unlessServerFailed(err)
			case len(updates) > 0:
				return exitStatus(exitDiffers)
			}
			a.progress.Linef("No source has a newer version.")
			return nil
		},
	}
}

type outdatedLine struct {
	Services []string    `json:"services"`
	Kind     source.Kind `json:"kind"`
	Source   string      `json:"source"`
	source.Versions
}

func (a *app) printUpdates(updates []source.Update, uses workspace.Uses) {
	var rows [][]string
	for _, update := range updates {
		line := outdatedLine{uses.ServicesOf(update.Source), update.Source.Kind, a.mask.Text(update.Source.String()), update.Versions}
		if a.wantsJSON() {
			_ = report.Lines(a.out, "outdated", line)
			continue
		}
		short := line.Short()
		rows = append(rows, []string{strings.Join(line.Services, ","), short.Locked, short.Allowed, short.Latest, line.Source})
	}
	if rows != nil {
		_ = report.Table(a.out, []string{"SERVICE", "LOCKED", "ALLOWED", "LATEST", "SOURCE"}, rows)
	}
}
