package main

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/operation"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/text"
)

// A connection is a client that is opening its connection while Nickel runs.
type connection struct {
	client *kube.Client
	err    error // held back, since a fault in the user's files comes first
	// answers waits for the first reply, and returns what kept it from coming.
	answers func() error
}

func (a *app) dial(ctx context.Context) connection {
	client, err := kube.Connect(a.cluster.kubeconfig, a.cluster.context)
	if err != nil {
		return connection{err: badInput(err)}
	}
	answers := sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(ctx, a.cluster.timeout)
		defer cancel()
		_, err := client.Version(ctx)
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return nil // a gateway may serve the APIs and not the version
		}
		return err
	})
	go answers() //nolint:errcheck // those who need the result ask again
	return connection{client: client, answers: answers}
}

// operateOnMany is operate for a workspace. A cluster that is down is one fault,
// not one that each service must wait to meet.
func (a *app) operateOnMany(ctx context.Context, to connection, options operation.Options, work func(operation.Operator) error) error {
	return a.operate(ctx, to, options, func(operator operation.Operator) error {
		if err := to.answers(); err != nil {
			return fmt.Errorf("%s: %w", to.client.Target, err)
		}
		return work(operator)
	})
}

// operate gives work an operator for the cluster, and prints its events.
func (a *app) operate(ctx context.Context, to connection, options operation.Options, work func(operation.Operator) error) error {
	if to.err != nil {
		return to.err
	}
	checking, cancel := context.WithTimeout(ctx, a.cluster.timeout)
	defer cancel()
	if err := to.client.CheckID(checking, a.cluster.id); err != nil {
		return err
	}
	printer := a.printer(options.DryRun)
	defer printer.Close()
	options.Timeout, options.Aim = a.cluster.timeout, a.aim
	return work(operation.Operator{Client: to.client, Actions: actions.For, Mask: a.mask, Report: printer.Print, Options: options})
}

// aim makes a planrun or kubectl command that a message suggests reach this run's cluster.
func (a *app) aim(command string) string {
	if a.cluster.file != "" {
		return "planrun cluster kubeconfig --file " + text.ShellWord(a.cluster.file) + " -- " + command
	}
	if a.cluster.kubeconfig != "" {
		command += " --kubeconfig " + text.ShellWord(a.cluster.kubeconfig)
	}
	if a.cluster.context != "" {
		command += " --context " + text.ShellWord(a.cluster.context)
	}
	return command
}

// operateOn is operate for commands that need only an instance's name.
func (a *app) operateOn(ctx context.Context, arg string, options operation.Options, work func(o operation.Operator, namespace, name string) error) error {
	to := a.dialFor(ctx, arg)
	namespace, name, err := a.identify(ctx, arg)
	if err != nil {
		return err
	}
	return a.operate(ctx, to, options, func(operator operation.Operator) error { return work(operator, namespace, name) })
}

func (a *app) printer(dryRun bool) report.Printer {
	if a.wantsJSON() {
		return report.JSON(a.out)
	}
	return report.Text(a.out, a.progress, dryRun)
}
