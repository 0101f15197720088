package deploy

import (
	"context"
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/purge"
)

// Purge removes what a delete has kept of an instance, and then its state.
func (d Deployer) Purge(ctx context.Context, instance bundle.Instance) (Result, error) {
	// It takes only what is the instance's, and its steps name all of that.
	d.Adopt, d.Prune = false, false
	r := d.newRun(instance, bundle.Purge, nil)
	r.deletes, r.skipsOthers = true, d.Service != ""
	r.choose = func(ctx context.Context, s *pass.State) (bundle.Task, error) {
		switch {
		case s.Record.IsPresent():
			return bundle.Task{}, fmt.Errorf("%s is installed, wholly or in part, and purge only follows a delete; run `planrun delete` or `planrun down` first", instance)
		case s.NamespaceMissing:
			return bundle.Task{}, skipped{reason: "nothing is left of it"}
		case s.Record.Last() == nil:
			r.result.Message = "there was no record of it"
		}
		task, actions, err := purge.Task(ctx, s)
		r.Actions = func(*engine.Plan) engine.Actions { return actions }
		return task, err
	}
	return r.perform(ctx)
}
