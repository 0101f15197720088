package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/planrun/planrun/internal/clock"
)

// StateDir is shell text for the folder in which planrun keeps its notes on a host.
const StateDir = `"${PLANRUN_HOST_DIR:-/var/lib/planrun}"`

// shell is the only command line that a host ever sees. The script and its
// variables arrive as the first line of standard input, so no process list or
// sudo log shows them, and half a script is never run.
const shell = `sh -c 'IFS= read -r script && eval "$(printf %b "$script")"'`

// stopGrace is how long a command that was told to stop may take.
const stopGrace = 2 * time.Second

// A Command is a POSIX shell script, run under `set -eu`.
type Command struct {
	Script string
	Env    map[string]string
	Stdin  io.Reader
	// Stdout, if set, takes the standard output, of any size, in place of Run's result and Log.
	Stdout io.Writer
	// AsUser runs it as the login user. Otherwise it runs as root, through sudo if need be.
	AsUser bool
	// Log, if set, gets each line of output as it comes.
	Log func(line string)
	// Secret keeps standard output out of Log and errors, and masks it from then on.
	Secret bool
}

// An ExitError says that a command ran and failed.
type ExitError struct {
	Status int
	// Tail is the last lines of its output.
	Tail []string
}

func (e *ExitError) Error() string {
	return strings.Join(append([]string{fmt.Sprintf("exit status %d", e.Status)}, e.Tail...), "\n  ")
}

// Run runs the command and returns its standard output.
func (h *Host) Run(ctx context.Context, command Command) (string, error) {
	connection, err := h.connect(ctx)
	if err != nil {
		return "", err
	}
	if err := h.sessions.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer h.sessions.Release(1)
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	output := newOutput(command, abort)

	ended, finished := context.WithCancel(context.Background())
	defer finished()
	// Close the connection if a cancelled command does not exit in time.
	defer context.AfterFunc(ctx, func() {
		select {
		case <-ended.Done():
		case <-time.After(stopGrace):
			_ = connection.Close()
		}
	})()
	err = connection.run(ctx, command, output, output.stderr)
	output.flush()

	exit, exited := errors.AsType[*ssh.ExitError](err)
	switch {
	case output.err != nil:
		return "", output.err
	case output.captured.Len() > maxOutput:
		return "", fmt.Errorf("the output is larger than the limit of %d MiB", maxOutput>>20)
	case err == nil && !output.started:
		return "", errors.New(strings.Join(append([]string{"the login did not run the command"}, output.tail...), "\n  "))
	case err == nil:
		if mask := h.pool.options.Mask; command.Secret && mask != nil {
			mask.Add(output.captured.String())
		}
		return output.captured.String(), nil
	case ctx.Err() != nil:
		return "", errors.New(strings.Join(append([]string{"the command was still running"}, output.tail...), "\n  "))
	case exited:
		return "", &ExitError{Status: exit.ExitStatus(), Tail: output.tail}
	}
	return "", &UnreachableError{fmt.Errorf("the connection was lost: %w", err)}
}

func (c *connection) run(ctx context.Context, command Command, stdout, stderr io.Writer) error {
	session, err := c.session(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() {
		_ = session.Signal(ssh.SIGTERM)
		_ = session.Close()
	})()
	session.Stdin, session.Stdout, session.Stderr = strings.NewReader(command.line()), stdout, stderr
	if command.Stdin != nil {
		session.Stdin = io.MultiReader(session.Stdin, command.Stdin)
	}
	if command.AsUser || c.User() == "root" {
		return session.Run(shell)
	}
	return session.Run("sudo -n " + shell)
}

// session waits its turn when the server's MaxSessions are all in use.
func (c *connection) session(ctx context.Context) (*ssh.Session, error) {
	for {
		session, err := c.NewSession()
		if _, full := errors.AsType[*ssh.OpenChannelError](err); !full {
			return session, err
		}
		if clock.Sleep(ctx, 50*time.Millisecond) != nil {
			return nil, err
		}
	}
}

// line encodes the command as one line for printf's %b.
func (c Command) line() string {
	var script strings.Builder
	// All on the script's first line, so that the shell's errors have its line numbers.
	script.WriteString("echo " + strings.TrimSpace(startMark) + "; set -eu; PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin; ")
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		fmt.Fprintf(&script, "export %s='%s'; ", name, strings.ReplaceAll(c.Env[name], "'", `'\''`))
	}
	return strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace(script.String()+c.Script) + "\n"
}

// CheckRoot makes sure that the host answers, and runs commands as root without a password.
func (h *Host) CheckRoot(ctx context.Context) error {
	_, err := h.Run(ctx, Command{Script: "true"})
	if exit, ran := errors.AsType[*ExitError](err); ran {
		return fmt.Errorf("sudo does not work without a password (%s): log in as root, or give the user NOPASSWD in sudoers",
			strings.Join(exit.Tail, "; "))
	}
	return err
}
