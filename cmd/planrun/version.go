package main

import (
	"context"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/report"
)

// version is set by make.
var version string

// release is the version that make gave, or else the one that `go install` recorded.
func release() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "dev"
}

func (a *app) versionCommand() *cli.Command {
	return &cli.Command{
		Name: "version", Usage: "print planrun's version",
		Description: "`planrun doctor` also gives those of Nickel and the cluster.\n\n   planrun version -o json",
		Action: func(_ context.Context, command *cli.Command) error {
			if _, err := arguments(command, 0, 0); err != nil {
				return err
			}
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if a.wantsJSON() {
				return report.Lines(a.out, "version", map[string]string{"version": release(), "go": runtime.Version(), "platform": platform})
			}
			a.out.Linef("planrun %s (%s, %s)", release(), runtime.Version(), platform)
			return nil
		},
	}
}
