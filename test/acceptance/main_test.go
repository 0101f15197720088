package acceptance

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

// The planrun under test. The first has the race detector if the tests have.
// The second is built as a release is, for tests that it would slow tenfold.
var checkedBuild, releaseBuild string

func TestMain(m *testing.M) {
	status, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func buildAndRun(m *testing.M) (int, error) {
	dir, err := os.MkdirTemp("", "planrun-acceptance-")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(dir)

	releaseBuild = filepath.Join(dir, "planrun")
	checkedBuild, err = releaseBuild, build(releaseBuild, "CGO_ENABLED=0", "-trimpath")
	if info, _ := debug.ReadBuildInfo(); err == nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		checkedBuild = filepath.Join(dir, "planrun-race")
		err = build(checkedBuild, "CGO_ENABLED=1", "-race")
	}
	if err != nil {
		return 1, err
	}
	// These tests mostly wait, for a lock to expire or a pod to fail.
	if err := flag.Set("test.parallel", "12"); err != nil {
		return 1, err
	}
	return sandboxtest.Main(m), nil
}

func build(program, env, mode string) error {
	cmd := exec.Command("go", "build", mode, "-buildvcs=false", "-ldflags=-s -w", "-o", program, "../../cmd/planrun")
	cmd.Env = append(cmd.Environ(), env)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building planrun: %w\n%s", err, out)
	}
	return nil
}
