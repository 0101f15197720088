// Package sourcetest gives tests real servers of remote sources, on loopback.
package sourcetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/sandbox"
)

// The login that a private server wants.
const (
	User     = "reader"
	Password = "sesame-1729"
)

// Environment returns variables that give a program an empty cache in home, and none of the caller's logins.
func Environment(home string) []string {
	return []string{
		"PLANRUN_CACHE=" + filepath.Join(home, "cache"),
		"DOCKER_CONFIG=" + filepath.Join(home, "docker"),
		"HELM_CONFIG_HOME=" + filepath.Join(home, "helm"),
		"HELM_CACHE_HOME=" + filepath.Join(home, "helm-cache"),
		"HELM_DATA_HOME=" + filepath.Join(home, "helm-data"),
		"HELM_REPOSITORY_CONFIG=" + filepath.Join(home, "helm", "repositories.yaml"),
		"HELM_REGISTRY_CONFIG=" + filepath.Join(home, "helm", "registry", "config.json"),
		"GIT_CONFIG_GLOBAL=" + filepath.Join(home, "gitconfig"),
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_ASKPASS=",
		"KUBECONFIG=" + os.DevNull,
	}
}

// UseToolsOfCache puts the installed tools on PATH. Call it before PLANRUN_CACHE is changed.
func UseToolsOfCache(t testing.TB) {
	t.Helper()
	tools, err := sandbox.ToolsDir()
	must(t, err)
	t.Setenv("PATH", tools+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// Isolate gives the test itself a fresh [Environment], and returns its home.
func Isolate(t testing.TB) string {
	t.Helper()
	UseToolsOfCache(t)
	home := t.TempDir()
	for _, variable := range Environment(home) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return home
}

// Run runs a program in dir, and returns what it printed.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	return run(t, nil, dir, program, args...)
}

func run(t testing.TB, variables []string, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env = dir, append(os.Environ(), variables...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}

// Files maps names to content. Content that starts with "-> " makes a link, and with "#!" a program.
type Files map[string]string

// Write writes the files in dir, and returns dir.
func (f Files) Write(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch target, isLink := strings.CutPrefix(content, "-> "); {
		case isLink:
			must(t, os.Symlink(target, path))
		case strings.HasPrefix(content, "#!"):
			must(t, os.WriteFile(path, []byte(content), 0o755))
		default:
			must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return dir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
