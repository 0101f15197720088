//go:build compat

// Package compat checks this checkout against the released commit, which it
// builds from git history. Run it with `make compat`.
package compat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

// releasedCommit is the latest release. Nothing else names it.
const releasedCommit = "326840ceece35125ccd40915e2f81fc640589a57"

// A version is a source tree of planrun, and the program built from it.
type version struct{ name, source, program string }

// TestMain builds both versions before any test runs.
var released, current version

func TestMain(m *testing.M) {
	status, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func buildAndRun(m *testing.M) (int, error) {
	dir, err := os.MkdirTemp("", "planrun-compat-")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(dir)
	checkout, err := filepath.Abs("../..")
	if err != nil {
		return 1, err
	}
	released = version{"released", filepath.Join(dir, "source"), filepath.Join(dir, "released", "planrun")}
	current = version{"current", checkout, filepath.Join(dir, "current", "planrun")}

	archive := filepath.Join(dir, "source.tar")
	if err := execute(checkout, "git", "archive", "--prefix=source/", "--output", archive, releasedCommit); err != nil {
		return 1, fmt.Errorf("%w\nin a shallow clone, run `git fetch --unshallow` first", err)
	}
	if err := execute(dir, "tar", "-xf", archive); err != nil {
		return 1, err
	}
	for _, v := range []version{released, current} {
		// With -trimpath, the build cache serves the export whatever its folder is.
		if err := execute(v.source, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", v.program, "./cmd/planrun"); err != nil {
			return 1, fmt.Errorf("building the %s planrun: %w", v.name, err)
		}
	}
	return sandboxtest.Main(m), nil
}

func buildEnv() []string { return append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off") }

func execute(dir string, args ...string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, buildEnv()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
