package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/text"
)

// A finding is the result of one of the doctor's checks.
type finding struct {
	Check string `json:"check"`
	// Status is "ok", "failed", or "absent" for what planrun can do without.
	Status  string `json:"status"`
	Message string `json:"message"`
}

func (a *app) doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "check Nickel, the cluster and the sandbox's programs",
		Description: "It changes nothing. Having no cluster or no sandbox is not a failure.\n\n   planrun doctor --context prod",
		Action: func(ctx context.Context, command *cli.Command) error {
			if _, err := arguments(command, 0, 0); err != nil {
				return err
			}
			failed := 0
			for _, check := range []func(context.Context) finding{a.checkNickel, a.checkCluster, checkSandbox} {
				found := check(ctx)
				if a.printFinding(found); found.Status == "failed" {
					failed++
				}
			}
			if failed > 0 {
				return fmt.Errorf("%s failed", text.Count(failed, "check"))
			}
			return nil
		},
	}
}

func verdict(check, message string, err error) finding {
	if err != nil {
		return finding{Check: check, Status: "failed", Message: err.Error()}
	}
	return finding{Check: check, Status: "ok", Message: message}
}

func (a *app) checkNickel(ctx context.Context) finding {
	program, err := nickel.Find(a.source.Nickel, a.mask)
	if err != nil {
		return verdict("nickel", "", err)
	}
	// An evaluation also needs a temporary folder and /dev/stdin.
	if err := program.Export(ctx, nickel.Job{Function: "fun _sources data => data"}, new(any)); err != nil {
		return verdict("nickel", "", err)
	}
	version, err := program.Version()
	return verdict("nickel", version+" at "+program.Path, err)
}

func (a *app) checkCluster(ctx context.Context) finding {
	client, err := kube.Connect(a.cluster.Kubeconfig, a.cluster.Context)
	if errors.Is(err, kube.ErrNoCluster) {
		return finding{Check: "cluster", Status: "absent", Message: err.Error()}
	}
	if err != nil {
		return verdict("cluster", "", err)
	}
	// A login may take this long. The client gives up sooner on a server that does not answer.
	ctx, cancel := context.WithTimeout(ctx, a.cluster.Timeout)
	defer cancel()
	version, err := client.Version(ctx)
	if err != nil {
		return verdict("cluster", "", fmt.Errorf("%s: %w", client.Target, err))
	}
	return verdict("cluster", "Kubernetes "+version+" at "+client.Target, client.CheckID(ctx, a.cluster.ID))
}

func checkSandbox(ctx context.Context) finding {
	if err := sandbox.Installed(ctx); err != nil {
		return finding{Check: "sandbox", Status: "absent", Message: err.Error()}
	}
	return verdict("sandbox", "etcd, kube-apiserver and kube-controller-manager are installed", nil)
}

func (a *app) printFinding(found finding) {
	if a.wantsJSON() {
		_ = report.Lines(a.out, "check", found)
		return
	}
	style := map[string]report.Style{"ok": report.Green, "absent": report.Yellow, "failed": report.Red}[found.Status]
	message := strings.ReplaceAll(report.Printable(found.Message), "\n", "\n"+strings.Repeat(" ", 17))
	a.out.Linef("%s  %-7s  %s", a.out.Paint(style, fmt.Sprintf("%-6s", found.Status)), found.Check, message)
}
