package planrun

import (
	"context"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy"
)

type (
	// RevisionContents are a [Revision] with its Values and Manifests, if those are kept. Secrets are masked.
	RevisionContents = deploy.Contents
	// A Difference is the Change to one Object between two revisions, with a masked Diff. The Object "values" stands for the values.
	Difference = deploy.Difference
)

// ReadRevision returns one run of an instance's [History], with what it deployed.
func ReadRevision(ctx context.Context, cluster *Cluster, instance Instance, revision int, options Options) (*RevisionContents, error) {
	d, err := cluster.deployer(ctx, instance, options)
	if err != nil {
		return nil, err
	}
	return d.Contents(ctx, bundle.Instance(instance), revision)
}

// CompareRevisions returns what changed from one Restorable revision to another.
func CompareRevisions(ctx context.Context, cluster *Cluster, instance Instance, from, to int, options Options) ([]Difference, error) {
	d, err := cluster.deployer(ctx, instance, options)
	if err != nil {
		return nil, err
	}
	return d.Compare(ctx, bundle.Instance(instance), from, to)
}
