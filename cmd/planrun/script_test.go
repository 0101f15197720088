package main

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/internal/sops/sopstest"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md and the files that scripts compare with")

// TestMain puts this binary on PATH as planrun, for scripts and for tests.
func TestMain(m *testing.M) {
	testscript.Main(isolated{m}, map[string]func(){"planrun": main})
}

type isolated struct{ m *testing.M }

func (i isolated) Run() int { return sandboxtest.Main(i.m) }

// TestScripts runs testdata/scripts. Beyond testscript's own, they have these commands:
//
//	exits STATUS PROGRAM ARGS...  run a program that must end with that status
//	replace FILE OLD NEW          edit a file; \n stands for a line end
//	windows FILE...               save files with a byte order mark, CRLF and no last line end
//	encrypt FILE...               encrypt files with sops, for a fresh age key that it puts in $SOPS_AGE_KEY
//	sandbox                       aim $KUBECONFIG at the shared sandbox, and set a fresh $NS
func TestScripts(t *testing.T) {
	tools, err := sandbox.ToolsDir()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/scripts", UpdateScripts: *update, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("KUBECONFIG", os.DevNull)
			env.Setenv("PLANRUN_CACHE", filepath.Dir(tools))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "replace": scriptReplace, "windows": scriptWindows,
			"encrypt": func(ts *testscript.TestScript, _ bool, files []string) {
				key := sopstest.NewKey(t)
				ts.Setenv("SOPS_AGE_KEY", key.Secret())
				for _, file := range files {
					key.Encrypt(t, ts.MkAbs(file))
				}
			},
			"sandbox": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Setenv("KUBECONFIG", sandboxtest.Shared(t).Kubeconfig)
				ts.Setenv("NS", sandboxtest.Namespace(t))
			},
		},
	})
}

func scriptExits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM ARGS...")
	}
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, not %s", status, args[0])
	}
}

func scriptReplace(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: replace FILE OLD NEW")
	}
	unescape := strings.NewReplacer(`\n`, "\n").Replace
	before, after, found := strings.Cut(ts.ReadFile(args[0]), unescape(args[1]))
	if !found {
		ts.Fatalf("%s does not contain %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+unescape(args[2])+after), 0o600))
}

func scriptWindows(ts *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		text := "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(ts.ReadFile(file), "\n"), "\n", "\r\n")
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o600))
	}
}
