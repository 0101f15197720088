package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy"
)

// Purge removes what delete has kept of each instance. It goes one at a time, so that the last one in a
// namespace can remove that. A silent dry run of all comes first, so that a refusal removes nothing.
func (f Fleet) Purge(ctx context.Context, removal Removal) ([]deploy.Result, error) {
	var deployers []deploy.Deployer
	var listings []deploy.Listing
	for _, orphan := range removal.Orphans {
		deployers, listings = append(deployers, f.deployerForOrphan(orphan)), append(listings, orphan.Listing)
	}
	for _, service := range slices.Backward(removal.Services) {
		listing, err := f.Deployer.Lookup(ctx, service.Taskserv.Instance())
		if err != nil {
			return nil, service.fault(err)
		}
		deployers, listings = append(deployers, f.deployerFor(service)), append(listings, listing)
	}
	for i, l := range listings {
		owner := deployers[i].Owner
		if l.State != deploy.Deleted && l.State != deploy.Unreadable && (l.Workspace == "" || l.Workspace == owner.Workspace && l.Environment == owner.Environment) {
			return nil, fmt.Errorf("nothing was purged: %s is still installed; run %s first", l.Instance(), f.command("down", downName(removal, l, owner.Service)))
		}
	}
	if len(deployers) > 1 && !f.Deployer.DryRun && !f.Deployer.NoPreflight {
		dryRuns := slices.Clone(deployers)
		for i := range dryRuns {
			dryRuns[i].DryRun, dryRuns[i].Report = true, nil
		}
		if _, err := purgeEach(ctx, dryRuns, listings); err != nil {
			return nil, fmt.Errorf("nothing was purged: %w", err)
		}
	}
	return purgeEach(ctx, deployers, listings)
}

func purgeEach(ctx context.Context, deployers []deploy.Deployer, listings []deploy.Listing) (results []deploy.Result, err error) {
	failures := ServiceErrors{}
	var previewed []bundle.Instance
	for i, d := range deployers {
		d.PurgedFirst = previewed
		result, err := d.Purge(ctx, listings[i].Instance())
		results = append(results, result)
		switch {
		case result.Status == engine.Interrupted:
			return results, err
		case err != nil:
			failures[d.Service] = err
		case d.DryRun && result.Differs:
			previewed = append(previewed, listings[i].Instance())
		}
	}
	return results, failures.orNil()
}

func downName(removal Removal, l deploy.Listing, service string) string {
	if slices.ContainsFunc(removal.Orphans, func(o Orphan) bool { return o.Listing == l }) {
		return l.Instance().String()
	}
	return service
}
