package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/suggest"
)

// An app is one invocation of planrun.
type app struct {
	out, progress report.Stream
	mask          *secret.Mask

	// markdown gathers the report of -o markdown, which goes to comment when the command ends.
	markdown *report.Markdown
	comment  report.Stream

	output  string
	yes     bool
	cluster planrun.ClusterOptions
	source  planrun.LoadOptions
	// offline loads for the commands that only read and write files.
	offline     *load.Loader
	kubeVersion string
	// closers end what a command has opened.
	closers []func()
}

func newApp(stdout, stderr io.Writer) *app {
	a := &app{out: report.NewStream(stdout), progress: report.NewStream(stderr), mask: &secret.Mask{}}
	a.source.Progress = func(message string) { a.progress.Linef("%s", report.Printable(message)) }
	return a
}

func (a *app) root() *cli.Command {
	root := &cli.Command{
		Name:    "planrun",
		Usage:   "run the plans of taskservs on Kubernetes",
		Version: release(),
		Description: "Try it on a throwaway control plane:\n\n" +
			"   planrun sandbox -- planrun init wireguard\n\n" +
			"A TASKSERV is a name or a path. Where there is --env, @SERVICE is a service of planrun.ncl.\n\n" +
			"Exit status: 0 done, 1 failed or refused, 2 bad usage or input, 3 differences found, 130 interrupted.",
		Flags: a.globalFlags(),
		Commands: slices.Concat(
			inCategory("Run", a.operationCommand("init"), a.operationCommand("update"), a.operationCommand("delete"),
				a.operationCommand("restart"), a.runCommand(), a.rollbackCommand(), a.unprotectCommand(), a.purgeCommand()),
			inCategory("Inspect", a.lsCommand(), a.diffCommand(), a.statusCommand(), a.historyCommand(), a.logsCommand()),
			inCategory("Workspace", a.upCommand(), a.downCommand(), a.applyCommand(), a.lockCommand(), a.outdatedCommand(), a.graphCommand(), a.helmCommand()),
			inCategory("Machines", a.clusterCommand()),
			inCategory("Write", a.newCommand(), a.listCommand(), a.valuesCommand(), a.planCommand(), a.renderCommand(),
				a.validateCommand(), a.testCommand(), a.pushCommand(), a.sandboxCommand()),
			inCategory("Set up", a.doctorCommand(), a.schemasCommand(), a.versionCommand()),
		),
		EnableShellCompletion:           true,
		ConfigureShellCompletionCommand: describeCompletion,

		Writer:         a.out,
		ErrWriter:      a.progress,
		ExitErrHandler: func(context.Context, *cli.Command, error) {}, // run prints errors, once
	}
	a.addInputFlags(root)
	root.Before = a.startMarkdown
	configure(root)
	for _, command := range root.Commands {
		trimHelp(command, command.Name, root.Flags, nil)
	}
	return root
}

func inCategory(category string, commands ...*cli.Command) []*cli.Command {
	for _, command := range commands {
		command.Category = category
	}
	return commands
}

// configure gives every command the same handling of bad usage.
func configure(command *cli.Command) {
	command.DisableSliceFlagSeparator = true
	command.OnUsageError = func(_ context.Context, command *cli.Command, err error, _ bool) error {
		return usageError(command, "%w", err)
	}
	var names []string
	for _, sub := range command.Commands {
		names = append(names, sub.Name)
		configure(sub)
	}
	if command.Action != nil {
		command.HideHelpCommand = true // so that a taskserv may be called "help" or "h"
		command.ShellComplete = complete
		return
	}
	// Flags after the first word are the subcommand's, so they are not read before it is found.
	command.StopOnNthArg = new(1)
	command.Action = func(_ context.Context, command *cli.Command) error {
		if name := command.Args().First(); name != "" {
			return usageError(command, "there is no command %q%s", name, suggest.Hint(name, names))
		}
		if command.Root() == command {
			return cli.ShowRootCommandHelp(command)
		}
		return cli.ShowSubcommandHelp(command)
	}
}

func usageError(command *cli.Command, format string, args ...any) error {
	return badInput(fmt.Errorf("%w\nsee `%s --help`", fmt.Errorf(format, args...), command.FullName()))
}

// arguments returns a command's arguments, padded with empty ones to the most that it takes.
func arguments(command *cli.Command, least, most int) ([]string, error) {
	given := command.Args().Slice()
	if len(given) < least || len(given) > most {
		return nil, usageError(command, "usage: %s %s", command.FullName(), command.ArgsUsage)
	}
	return append(given, make([]string, most-len(given))...), nil
}
