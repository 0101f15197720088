package sourcetest

import (
	"net/http"
	"net/http/cgi"
	"os/exec"
	"testing"
)

// A Git is a repository on disk, whose branch is main.
type Git struct {
	Dir string

	t         testing.TB
	variables []string
}

// NewGit makes an empty repository. Its commits have a fixed author and date, and so fixed names.
func NewGit(t testing.TB) *Git {
	t.Helper()
	g := &Git{Dir: t.TempDir(), t: t, variables: Environment(t.TempDir())}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		g.variables = append(g.variables, role+"_NAME=Test", role+"_EMAIL=test@example.com", role+"_DATE=2026-01-01T00:00:00Z")
	}
	g.Run("init", "--quiet", "--initial-branch=main")
	return g
}

// Run runs git in the repository.
func (g *Git) Run(args ...string) string {
	g.t.Helper()
	return run(g.t, g.variables, g.Dir, "git", args...)
}

// Commit commits the files, and returns the commit.
func (g *Git) Commit(files Files) string {
	g.t.Helper()
	files.Write(g.t, g.Dir)
	g.Run("add", "--all")
	g.Run("commit", "--quiet", "--message=Change")
	return g.Run("rev-parse", "HEAD")
}

// Handler serves the repository at /.git, through git's own server.
func (g *Git) Handler() http.Handler {
	g.t.Helper()
	program, err := exec.LookPath("git")
	must(g.t, err)
	return &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: append([]string{"GIT_PROJECT_ROOT=" + g.Dir, "GIT_HTTP_EXPORT_ALL=1"}, g.variables...)}
}
