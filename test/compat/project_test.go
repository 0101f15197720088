//go:build compat

package compat

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// patience bounds each command. It is there to end a hang, not to time anything.
const patience = 4 * time.Minute

// A project is a user's repository that holds the released taskservs. They stay
// as they were, while the built-in catalogue moves on.
type project struct {
	t          *testing.T
	dir        string
	kubeconfig string
}

func newProject(t *testing.T) *project {
	p := &project{t: t, dir: t.TempDir(), kubeconfig: os.DevNull}
	check(t, os.CopyFS(filepath.Join(p.dir, "taskservs"), os.DirFS(filepath.Join(released.source, "taskservs"))))
	return p
}

func (p *project) command(ctx context.Context, program, args string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, strings.Fields(args)...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+p.kubeconfig, "KUBECACHEDIR="+filepath.Join(p.dir, ".kube"))
	return cmd
}

// run runs a program that must succeed and print each of the texts, and returns its output.
func (p *project) run(program, args string, texts ...string) string {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	out, err := p.command(ctx, program, args).CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s %s: %v\n%s", program, args, err, out)
	}
	for _, text := range texts {
		if !strings.Contains(string(out), text) {
			p.t.Fatalf("%s %s did not say %q:\n%s", program, args, text, out)
		}
	}
	return string(out)
}
