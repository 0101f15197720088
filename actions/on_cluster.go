package actions

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
)

// OnCluster runs one plan on a Kubernetes cluster as the planrun command does:
// after a preflight, under the instance's lock, and recorded in its history.
// It knows no other operation, so it deletes only what the instance owns.
// To run a taskserv, use the package planrun.
func OnCluster(ctx context.Context, config *rest.Config, runner engine.Runner, plan *engine.Plan) error {
	client, err := kube.New(config)
	if err != nil {
		return err
	}
	deployer := deploy.Deployer{
		Client: client, Mask: &secret.Mask{}, Report: runner.Report,
		Actions: func(*engine.Plan) engine.Actions { return runner.Actions },
		Options: deploy.Options{Timeout: runner.Timeout, LockTimeout: deploy.DefaultLockTimeout},
	}
	for step := range plan.Active() {
		for _, manifest := range bundle.ManifestsIn(step.File, plan.Namespace) {
			deployer.Mask.AddObject(manifest.Object.Object)
		}
	}
	b := bundle.New(deployer.Actions, plan)
	b.Unrendered = []bundle.Unrendered{{Operation: "another operation", Reason: "only one is known"}}
	_, err = deployer.Run(ctx, b.Task(plan.Operation))
	return err
}
