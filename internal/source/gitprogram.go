package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A git runs the git program on a bare repository of planrun's own, with the user's settings and logins.
type git struct {
	dir string
	// address is the remote without its login, which login holds as variables.
	address string
	login   []string
}

// loginHelper answers git from variables, so that a password is in no process's arguments.
const loginHelper = `credential.helper=!f() { printf 'username=%s\npassword=%s\n' "$PLANRUN_GIT_USER" "$PLANRUN_GIT_PASSWORD"; }; f`

func newGit(dir, address string) git {
	g := git{dir: dir, address: address}
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil && strings.HasPrefix(parsed.Scheme, "http") {
		password, _ := parsed.User.Password()
		g.address = withoutLogin(address)
		g.login = []string{"PLANRUN_GIT_USER=" + parsed.User.Username(), "PLANRUN_GIT_PASSWORD=" + password}
	}
	return g
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{"--git-dir", g.dir, "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.hooksPath=" + os.DevNull}
	if g.login != nil {
		options = append(options, "-c", "credential.helper=", "-c", loginHelper)
	}
	command := exec.CommandContext(ctx, "git", append(options, args...)...)

	// In a git hook, these point at the user's own repository.
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{
			"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY",
			"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE",
		}, name)
	})
	command.Env = slices.Concat(inherited, g.login, []string{
		"GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=" + strconv.Itoa(int(stallTimeout.Seconds())),
	})

	// In a session of its own, ssh cannot wait at a prompt, and git's helpers end with it.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	return command
}

// run returns what git printed.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	output, err := g.command(ctx, args...).Output()
	failed, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // a shared SSH connection keeps the pipes open
		return string(output), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("it needs the git program, which is not on PATH")
	case ran:
		return "", fmt.Errorf("git %s: %s", args[0], withoutLogin(string(bytes.Join(bytes.Fields(failed.Stderr), []byte(" ")))))
	}
	return "", err
}
