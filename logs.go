package planrun

import (
	"context"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/logs"
)

type (
	// A LogQuery says whether to Follow, how long a Tail to begin with, and which Container to read. The zero value reads all, once.
	LogQuery = logs.Query
	// A LogLine is a masked Message from a Container of a Pod in a Namespace.
	LogLine = logs.Line
)

// Logs passes the log lines of all of an instance's pods to a function, one call at a time.
// An error from that ends the reading. So does the end of ctx, which is how to stop following.
func Logs(ctx context.Context, cluster *Cluster, instance Instance, query LogQuery, options Options, line func(LogLine) error) error {
	d, err := cluster.deployer(ctx, instance, options)
	if err != nil {
		return err
	}
	return d.Logs(ctx, bundle.Instance(instance), query, line)
}
