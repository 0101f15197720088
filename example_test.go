package planrun_test

import (
	"context"
	"fmt"
	"log"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/sandbox"
)

// This installs WireGuard, changes a value, and takes the change back.
func Example() {
	if err := installWireGuard(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// preview of init: 9 differences
	// init: done, revision 1
	// update: ConfigMap/wireguard/wireguard-env updated
	// update: Deployment/wireguard/wireguard restarted
	// status: revision 2, differs: false
	// rollback: ConfigMap/wireguard/wireguard-env updated
	// rollback: Deployment/wireguard/wireguard restarted
	// preview of the first values: no differences
}

func installWireGuard(ctx context.Context) error {
	controlPlane, err := sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = controlPlane.Stop() }()

	// With no options, it is the cluster of the user's current context.
	cluster, err := planrun.Connect(ctx, planrun.ClusterOptions{Config: controlPlane.Config})
	if err != nil {
		return err
	}
	defer cluster.Close()

	vpn, err := planrun.Load(ctx, "wireguard", planrun.LoadOptions{})
	if err != nil {
		return err
	}
	result, err := planrun.Preview(ctx, cluster, vpn, "init", planrun.Options{})
	if err != nil {
		return err
	}
	fmt.Println("preview of init:", result.Message)

	if result, err = planrun.Apply(ctx, cluster, vpn, "init", planrun.Options{}); err != nil {
		return err
	}
	fmt.Printf("init: %s, revision %d\n", result.Status, result.Revision)

	tuned, err := planrun.Load(ctx, "wireguard", planrun.LoadOptions{Values: map[string]any{"mtu": 1280}})
	if err != nil {
		return err
	}
	if result, err = planrun.Apply(ctx, cluster, tuned, "update", planrun.Options{}); err != nil {
		return err
	}
	printChanges(result)

	status, err := planrun.Status(ctx, cluster, vpn.Instance(), planrun.Options{})
	if err != nil {
		return err
	}
	fmt.Printf("status: revision %d, differs: %t\n", status.Revision, status.Differs())

	if result, err = planrun.Rollback(ctx, cluster, vpn.Instance(), 0, planrun.Options{}); err != nil {
		return err
	}
	printChanges(result)

	if result, err = planrun.Preview(ctx, cluster, vpn, "update", planrun.Options{}); err != nil {
		return err
	}
	fmt.Println("preview of the first values:", result.Message)
	return nil
}

func printChanges(result planrun.Result) {
	for _, change := range result.Changes {
		if change.Verb.Differs() || change.Verb == engine.Restarted {
			fmt.Printf("%s: %s %s\n", result.Operation, change.Object, change.Verb)
		}
	}
}
