package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/planrun/planrun/internal/cachedir"
)

const howToInstall = "run `make tools` in planrun's source, or put etcd 3.6 and the " +
	"kube-apiserver and kube-controller-manager of Kubernetes 1.34 on PATH"

// programs holds the paths of the servers.
type programs struct{ etcd, apiServer, controllers string }

// ToolsDir returns the folder in which `make tools` links what it installs.
func ToolsDir() (string, error) { return cachedir.Path("bin") }

// Installed reports what keeps a sandbox from starting, without starting one.
func Installed(ctx context.Context) error {
	_, err := findPrograms(ctx)
	return err
}

func findPrograms(ctx context.Context) (p programs, err error) {
	if p.etcd, err = findProgram("etcd"); err != nil {
		return p, err
	}
	if p.apiServer, err = findProgram("kube-apiserver"); err != nil {
		return p, err
	}
	if p.controllers, err = findProgram("kube-controller-manager"); err != nil {
		return p, err
	}
	return p, checkEtcd(ctx, p.etcd)
}

// findProgram prefers the cache, which holds a program only when the one on
// PATH is missing or too old.
func findProgram(name string) (string, error) {
	if dir, err := ToolsDir(); err == nil {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("the sandbox needs %s, which is not installed: %s", name, howToInstall)
	}
	return path, nil
}

// checkEtcd refuses the old versions that distributions ship. They start well,
// and then fail the streaming lists that client-go asks for.
func checkEtcd(ctx context.Context, path string) error {
	out, err := exec.CommandContext(ctx, path, "--version").Output()
	var major, minor int
	if err == nil {
		_, err = fmt.Sscanf(string(out), "etcd Version: %d.%d", &major, &minor)
	}
	if err != nil {
		return fmt.Errorf("read the version of %s: %w", path, errors.Join(err, ctx.Err()))
	}
	if major < 3 || major == 3 && minor < 6 {
		return fmt.Errorf("%s is etcd %d.%d, which is too old for the sandbox: %s", path, major, minor, howToInstall)
	}
	return nil
}
