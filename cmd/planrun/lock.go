package main

import (
	"context"
	"errors"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/workspace"
)

func (a *app) lockCommand() *cli.Command {
	var upgrade bool
	return &cli.Command{
		Name: "lock", Usage: "fetch remote sources, and pin them in planrun.lock", ArgsUsage: "[SERVICE...]",
		Flags: append(a.inputFlags(), &cli.BoolFlag{Name: "upgrade", Usage: "move pins to the newest that their locations allow", Destination: &upgrade}),
		Description: "Covers every environment. A source that is pinned keeps its pin. With no SERVICE, the pins that no\n" +
			"service uses are removed.\n\n" +
			"   planrun lock\n   planrun lock --upgrade ingress",
		Action: func(ctx context.Context, command *cli.Command) error {
			space, err := a.workspaceToLock(ctx, command)
			if err != nil {
				return err
			}
			changes, uses, err := space.Lock(ctx, upgrade, command.Args().Slice()...)
			if err != nil {
				return unlessServerFailed(err)
			}
			return a.printPins(changes, uses)
		},
	}
}

func (a *app) workspaceToLock(ctx context.Context, command *cli.Command) (*workspace.Workspace, error) {
	if a.hasValues() {
		return nil, usageError(command, "%w", errValuesForWorkspace)
	}
	a.loader().KeysOptional = true
	space, err := a.loader().Workspace(ctx)
	return space, badInput(err)
}

// unlessServerFailed marks an error as bad input, unless it arose from fetching a source.
func unlessServerFailed(err error) error {
	if _, fetching := errors.AsType[*source.Error](err); fetching && !errors.Is(err, source.ErrNotLocked) {
		return err
	}
	return badInput(err)
}

type pinLine struct {
	Services []string    `json:"services,omitempty"`
	Kind     source.Kind `json:"kind"`
	Source   string      `json:"source"`
	Change   string      `json:"change"`
	Version  string      `json:"version,omitempty"`
	Digest   string      `json:"digest,omitempty"`
	Previous string      `json:"previous,omitempty"`
}

func (a *app) printPins(changes []source.Change, uses workspace.Uses) error {
	if len(changes) == 0 {
		a.progress.Linef("There are no remote sources to lock.")
	}
	var lines []pinLine
	var rows [][]string
	for _, change := range changes {
		line := pinLine{
			Services: uses.ServicesOf(change.Source), Kind: change.Source.Kind, Source: a.mask.Text(change.Source.String()),
			Version: change.New.Version, Digest: change.New.Digest,
		}
		pin := change.New.Short()
		switch {
		case change.Old == change.New:
			line.Change = "unchanged"
		case change.Old == source.Pin{}:
			line.Change = "created"
		case change.New == source.Pin{}:
			line.Change, line.Previous, pin = "deleted", change.Old.Short(), change.Old.Short()
		case change.Old.Short() == pin && change.Old.Digest != change.New.Digest:
			line.Change, line.Previous, pin = "replaced", pin, pin+", with other content"
		default:
			line.Change, line.Previous, pin = "updated", change.Old.Short(), change.Old.Short()+" -> "+pin
		}
		lines, rows = append(lines, line), append(rows, []string{line.Change, strings.Join(line.Services, ","), line.Source, pin})
	}
	if a.wantsJSON() {
		return report.Lines(a.out, "pin", lines...)
	}
	return report.Table(a.out, nil, rows)
}
