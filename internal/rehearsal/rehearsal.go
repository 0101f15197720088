// Package rehearsal takes a test case through its whole life on a throwaway
// control plane.
package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/taskserv"
)

// ErrNeedsHosts says that a case was not run, since it would reach beyond the sandbox.
var ErrNeedsHosts = errors.New("it acts on hosts, and the sandbox has none")

// A stage is one run of an operation. A repeat must change nothing.
type stage struct {
	title, operation string
	repeat           bool
}

var stages = []stage{
	{title: "init", operation: "init"},
	{title: "init again", operation: "init", repeat: true},
	{title: "update", operation: "update"},
	{title: "restart", operation: "restart"},
	{title: "delete", operation: "delete"},
}

// Run runs init, init again, update, restart and delete, and tells passed of each
// that succeeds. The case has a sandbox to itself, since delete leaves data behind.
func Run(ctx context.Context, loader taskserv.Loader, c taskserv.Case, options deploy.Options, passed func(stage string)) (err error) {
	loader = loader.Apart()
	defer func() { err = loader.Mask.Error(err) }()
	loaded, err := loader.LoadCase(ctx, c)
	if err != nil {
		return err
	}
	b, tasks := loaded.Bundle(ctx, actions.For), make([]bundle.Task, len(stages))
	for i, stage := range stages {
		if tasks[i], err = b.Select(stage.operation); err != nil {
			return err
		}
		if slices.ContainsFunc(tasks[i].Steps, func(step *bundle.Step) bool { return step.OnHost }) {
			return ErrNeedsHosts
		}
	}

	box, err := sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, box.Stop()) }()
	client, err := kube.Connect(box.Kubeconfig, "")
	if err != nil {
		return err
	}
	if err := setUp(ctx, client, c, loaded); err != nil {
		return err
	}
	deployer := deploy.Deployer{Client: client, Actions: actions.For, Mask: loaded.Mask, Options: options}
	deployer.Render = loaded.Renderer(actions.For, chart.View{Server: chart.NewServer(ctx, client)})
	for i, stage := range stages {
		if err := stage.run(ctx, deployer, tasks[i]); err != nil {
			return fmt.Errorf("%s: %w", stage.title, err)
		}
		passed(stage.title)
	}
	return nil
}

func (s stage) run(ctx context.Context, deployer deploy.Deployer, task bundle.Task) error {
	var changes []string
	deployer.Report = func(event engine.Event) {
		if event.Change.Differs() || event.Change == engine.Restarted || event.Change == engine.Scaled {
			changes = append(changes, fmt.Sprintf("step %s (%s): %s %s", event.Step, event.Action, event.Object, event.Change))
		}
	}
	if _, err := deployer.Run(ctx, task); err != nil {
		return err
	}
	if s.repeat && len(changes) > 0 {
		return errors.New("it should change nothing, but:\n" + strings.Join(changes, "\n"))
	}
	return nil
}
