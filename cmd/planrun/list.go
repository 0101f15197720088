package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/taskserv"
)

func (a *app) listCommand() *cli.Command {
	type line struct {
		Name    string `json:"name"`
		Source  string `json:"source"`
		Summary string `json:"summary,omitempty"`
	}
	return &cli.Command{
		Name: "list", Usage: "list the taskservs that can be named from here",
		Description: "Those of taskservs/ here or above come before the catalogue's of the same name.\n\n   planrun list",
		Action: func(_ context.Context, command *cli.Command) error {
			if _, err := arguments(command, 0, 0); err != nil {
				return err
			}
			var lines []line
			var rows [][]string
			for _, folder := range taskserv.List(".") {
				found := line{Name: folder.Name, Source: folder.Path, Summary: folder.Summary()}
				if folder.Dir == "" {
					found.Source = "catalogue"
				}
				lines, rows = append(lines, found), append(rows, []string{found.Name, found.Source, found.Summary})
			}
			if a.wantsJSON() {
				return report.Lines(a.out, "taskserv", lines...)
			}
			return report.Table(a.out, nil, rows)
		},
	}
}
