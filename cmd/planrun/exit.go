package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/report"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitDiffers     = 3
	exitInterrupted = 130
)

// An exitStatus ends the program with that status, and has nothing to say.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// exitFor ends a dry run that found differences with their status.
func exitFor(err error, results ...planrun.Result) error {
	if err == nil && slices.ContainsFunc(results, func(result planrun.Result) bool { return result.Differs }) {
		return exitStatus(exitDiffers)
	}
	return err
}

// badInput marks a fault in what the user gave, found before anything was written.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return &planrun.InputError{Err: err}
}

// run runs a command line. It is the one place that prints an error.
func (a *app) run(ctx context.Context, args []string) int {
	err := a.root().Run(ctx, args)
	for _, end := range a.closers {
		end()
	}
	a.finishMarkdown(err)
	if lost := a.out.Err(); lost != nil && (err == nil || errors.Is(err, exitStatus(exitDiffers))) {
		err = fmt.Errorf("writing the output: %w", lost)
	}
	if status, silent := errors.AsType[exitStatus](err); silent {
		return int(status)
	}
	_, isInput := errors.AsType[*planrun.InputError](err)
	_, isUsage := err.(cli.ExitCoder) //nolint:errorlint // a child process's wrapped error is one too
	switch {
	case err == nil:
		return exitDone
	case ctx.Err() != nil:
		a.printError(interruption(err))
		return exitInterrupted
	case isInput || isUsage:
		a.printError(err.Error())
		return exitBadInput
	}
	a.printError(err.Error())
	return exitFailed
}

func interruption(err error) string {
	if at, inStep := errors.AsType[*engine.StepError](err); inStep {
		return "interrupted at step " + at.Step.Number + " (" + at.Step.Title() + "); the same command carries on from there"
	}
	return "interrupted"
}

func (a *app) printError(message string) {
	message = a.mask.Text(message)
	a.progress.Linef("%s %s", a.progress.Paint(report.Red, "planrun:"), report.Printable(message))
	if a.wantsJSON() {
		report.JSON(a.out).Print(engine.Event{Time: time.Now(), Type: engine.EventError, Message: message})
	}
}
