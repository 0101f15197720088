package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/text"
)

func (a *app) sandboxCommand() *cli.Command {
	return &cli.Command{
		Name: "sandbox", Usage: "start a throwaway control plane, for as long as a command runs", ArgsUsage: "[-- COMMAND...]",
		Description: "Starts a real etcd, API server and controller manager on loopback, with a simulated node that runs\n" +
			"no containers. COMMAND gets KUBECONFIG, and its exit status is planrun's. With no command,\n" +
			"the sandbox prints its KUBECONFIG and stays up until Ctrl-C.\n\n" +
			"   planrun sandbox -- planrun init wireguard\n   planrun sandbox -- bash",
		Action: func(ctx context.Context, command *cli.Command) (err error) {
			var child *exec.Cmd
			if words := command.Args().Slice(); len(words) > 0 {
				if child, err = childCommand(ctx, words); err != nil {
					return badInput(err)
				}
			}
			a.progress.Linef("starting etcd, kube-apiserver and kube-controller-manager on loopback")
			box, err := sandbox.Start(ctx, sandbox.Options{})
			if err != nil {
				return err
			}
			defer func() { err = cmp.Or(err, box.Stop()) }()
			a.progress.Linef("the sandbox is up; its node is simulated, so pods become ready but it runs no containers")
			if child == nil {
				a.out.Linef("export KUBECONFIG=%s", text.ShellWord(box.Kubeconfig))
				a.progress.Linef("press Ctrl-C to remove it")
				<-ctx.Done()
				return exitStatus(exitInterrupted)
			}
			return runChild(child, box.Kubeconfig)
		},
	}
}

func childCommand(ctx context.Context, words []string) (*exec.Cmd, error) {
	// This planrun and the sandbox's tools are on the command's PATH, after the user's own.
	path := os.Getenv("PATH")
	if self, err := os.Executable(); err == nil {
		path += string(filepath.ListSeparator) + filepath.Dir(self)
	}
	if tools, err := sandbox.ToolsDir(); err == nil {
		path += string(filepath.ListSeparator) + tools
	}
	if err := os.Setenv("PATH", path); err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, words[0], words[1:]...)
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	child.WaitDelay = 10 * time.Second
	return child, child.Err
}

func runChild(child *exec.Cmd, kubeconfig string) error {
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.Env = append(child.Environ(), "KUBECONFIG="+kubeconfig, "PLANRUN_CLUSTER_ID=")
	err := child.Run()
	exit, ran := errors.AsType[*exec.ExitError](err)
	if !ran {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitStatus(128 + int(status.Signal()))
	}
	return exitStatus(exit.ExitCode())
}
