package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/source/sourcetest"
)

// A checkout is a folder in which a user with an empty cache runs planrun.
type checkout struct {
	*testing.T
	dir, home string
}

func newCheckout(t *testing.T, files sourcetest.Files) checkout {
	return checkout{t, files.Write(t, t.TempDir()), t.TempDir()}
}

func (c checkout) command(line string) *exec.Cmd {
	command := exec.CommandContext(c.Context(), "planrun", strings.Fields(line)...)
	command.Dir, command.Env = c.dir, append(os.Environ(), sourcetest.Environment(c.home)...)
	return command
}

// expect runs a command, which must end with the status and print each of the texts.
func (c checkout) expect(status int, line string, texts ...string) string {
	c.Helper()
	command := c.command(line)
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		c.Fatalf("planrun %s: got %v, want status %d\n%s", line, err, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			c.Fatalf("planrun %s did not print %q:\n%s", line, text, output)
		}
	}
	return string(output)
}

// greeter returns a taskserv, in the folder greeter, whose ConfigMap holds the text.
func greeter(text string) sourcetest.Files {
	return sourcetest.Files{
		"greeter/taskserv.ncl":             `{ taskserv = { name = "greeter", namespace | default = "default" } }`,
		"greeter/manifest_plan.ncl":        `{ manifest_plan = { init = [{ action = 'apply, file = "config" }], update = init } }`,
		"greeter/templates/config.yaml.j2": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: greeter\ndata:\n  text: " + text + "\n",
	}
}

func TestPushPublishesAVersionOnce(t *testing.T) {
	t.Parallel()
	repo := "oci://" + sourcetest.NewRegistry(t, false).Host + "/taskservs"
	author := newCheckout(t, greeter("hello"))
	push := "push ./greeter " + repo + " --version 1.0.0"
	author.expect(exitDone, push, "created "+repo+"/greeter@1.0.0 (sha256:")
	author.expect(exitDone, push+" -o json", `"type":"pushed"`, `"change":"unchanged"`)
	greeter("other").Write(t, author.dir)
	author.expect(exitFailed, push, "give a new --version")

	author.expect(exitDone, "push webapp "+repo+" --version 1.0.0", "created")
	author.expect(exitBadInput, "push ./greeter "+repo, "version")
	author.expect(exitBadInput, "push ./greeter "+repo+" --version latest", "three numbers")
	author.expect(exitBadInput, "push ./greeter taskservs --version 1.0.0", "starts with oci://")
	author.expect(exitBadInput, "push . "+repo+" --version 1.0.0", "is not a taskserv")
	author.expect(exitFailed, "push ./greeter oci://"+sourcetest.NewRegistry(t, true).Host+" --version 1.0.0", "docker login")
}
