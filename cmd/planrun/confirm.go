package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/report"
)

// yesFlag is for the commands that delete.
func (a *app) yesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Usage: "do not ask before deleting from a protected environment", Destination: &a.yes}
}

func (a *app) confirmDeletion(ctx context.Context, deletion planrun.Deletion) error {
	if a.yes {
		return nil
	}
	return a.askForName(ctx, report.Printable(deletion.String()), deletion.Environment)
}

// askForName has the user type the name of what is at stake.
func (a *app) askForName(ctx context.Context, warning, name string) error {
	a.progress.Linef("%s", warning)
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("nothing was removed: there is no terminal to ask at, so pass --yes")
	}
	a.progress.Linef("Type its name, %s, to go on:", report.Printable(name))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	select {
	case typed := <-answer:
		if typed == name {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was removed")
}
