package main

import (
	"context"
	"errors"
	"io"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/report"
)

// startMarkdown comes before every command. Only a dry run has such a report.
func (a *app) startMarkdown(ctx context.Context, command *cli.Command) (context.Context, error) {
	if a.output != "markdown" {
		return ctx, nil
	}
	for command.Command(command.Args().First()) != nil {
		command = command.Command(command.Args().First())
	}
	if command.Name != "diff" && !command.Bool("dry-run") {
		return ctx, usageError(command, "-o markdown is for diff, or for a command with --dry-run")
	}
	// All else that the command prints is progress.
	a.markdown, a.comment, a.out = report.NewMarkdown(), a.out, report.NewStream(io.Discard)
	return ctx, nil
}

// finishMarkdown writes the report, whatever became of the dry run.
func (a *app) finishMarkdown(err error) {
	if a.markdown == nil {
		return
	}
	failure := ""
	if _, silent := errors.AsType[exitStatus](err); err != nil && !silent {
		failure = a.mask.Text(err.Error())
	}
	a.out = a.comment
	a.markdown.Write(a.out, failure)
}

// A markdownPrinter shows progress as usual, and gathers the report.
type markdownPrinter struct {
	report.Printer
	markdown *report.Markdown
}

func (p markdownPrinter) Print(event engine.Event) {
	p.markdown.Print(event)
	p.Printer.Print(event)
}
