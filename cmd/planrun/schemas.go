package main

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/scaffold"
	"github.com/planrun/planrun/internal/text"
)

func (a *app) schemasCommand() *cli.Command {
	return &cli.Command{
		Name: "schemas", Usage: "write the Nickel contracts out, for an editor", ArgsUsage: "[DIR]",
		Description: "Writes DIR/schemas/lib, and prints the NICKEL_IMPORT_PATH with which nickel and its language server\n" +
			"find it. DIR is the working directory unless given. planrun itself always uses its built-in copy.\n\n" +
			"   planrun schemas ~/.local/share/planrun",
		Action: func(_ context.Context, command *cli.Command) error {
			args, err := arguments(command, 0, 1)
			if err != nil {
				return err
			}
			dir, err := filepath.Abs(cmp.Or(args[0], "."))
			if err == nil {
				err = scaffold.WriteSchemas(dir)
			}
			if err != nil {
				return badInput(err)
			}
			if a.wantsJSON() {
				return report.Lines(a.out, "schemas", map[string]string{"import_path": dir})
			}
			a.progress.Linef("wrote %s; start your editor with:", filepath.Join(dir, "schemas", "lib"))
			a.out.Linef("export NICKEL_IMPORT_PATH=%s", text.ShellWord(dir))
			return nil
		},
	}
}
