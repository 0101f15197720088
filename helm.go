package planrun

import (
	"context"
	"fmt"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/helmrelease"
)

// A HelmRelease is a Revision of a release that Helm manages: its Chart, that chart's Version, and
// the Values that its user gave. Those that may be secrets are placeholders, whose paths are in
// Withheld. Its method Nickel returns it as a service for planrun.ncl.
type HelmRelease = helmrelease.Release

// ReadHelmRelease returns the deployed revision of the Helm release with an instance's name and namespace.
func ReadHelmRelease(ctx context.Context, cluster *Cluster, instance Instance, options Options) (*HelmRelease, error) {
	d, err := cluster.deployer(ctx, instance, options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	return helmrelease.Store{Client: d.Client, Namespace: instance.Namespace, Name: instance.Name}.Read(ctx)
}

// ForgetHelmRelease deletes the Secrets in which Helm keeps the release that an instance
// has taken over, and returns their names. It refuses unless planrun has installed the instance.
func ForgetHelmRelease(ctx context.Context, cluster *Cluster, instance Instance, options Options) ([]string, error) {
	d, err := cluster.writer(ctx, instance, options)
	if err != nil {
		return nil, err
	}
	if err := d.RefuseOthers(ctx, bundle.Instance(instance)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	state, err := pass.ReadState(ctx, d.Client, d.Mask, bundle.Instance(instance))
	if err != nil {
		return nil, err
	}
	if !state.Record.Installed {
		return nil, fmt.Errorf("planrun has not installed %s, so nothing would manage its objects; take the release over with --adopt first", instance)
	}
	return helmrelease.Store{Client: d.Client, Namespace: instance.Namespace, Name: instance.Name}.Forget(ctx, d.DryRun)
}
