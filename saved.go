package planrun

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/planfile"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/workspace"
)

// A SavedPlan is what a dry run found, with all that [ApplyPlan] needs to do exactly that.
type SavedPlan struct {
	plan   *planfile.Plan
	loader *load.Loader
}

// PlanUp is [Up] as a dry run, which also returns the plan. There is none beside an error.
func PlanUp(ctx context.Context, cluster *Cluster, w *Workspace, options Options, services ...string) (*SavedPlan, []Result, error) {
	return planOf(ctx, cluster, w.loader, options, func(options Options) ([]Result, error) { return Up(ctx, cluster, w, options, services...) })
}

// PlanOperation is [Preview], which also returns the plan. There is none beside an error.
func PlanOperation(ctx context.Context, cluster *Cluster, service *Service, operation string, options Options) (*SavedPlan, Result, error) {
	var result Result
	plan, _, err := planOf(ctx, cluster, service.loader, options, func(options Options) (_ []Result, err error) {
		result, err = Apply(ctx, cluster, service, operation, options)
		return nil, err
	})
	return plan, result, err
}

// planOf makes a plan of what a dry run finds.
func planOf(ctx context.Context, cluster *Cluster, loader *load.Loader, o Options, dryRun func(Options) ([]Result, error)) (*SavedPlan, []Result, error) {
	if o.ReadOnly || loader.NoDecrypt {
		return nil, nil, &InputError{Err: errors.New("a read-only run cannot save a plan, as it has neither the secrets nor the server's word on the changes")}
	}
	if err := planfile.CheckKey(); err != nil {
		return nil, nil, &InputError{Err: err}
	}
	plan := &planfile.Plan{ID: rand.Text(), Created: time.Now().UTC(), Options: planfile.Options{
		Prune: o.Prune, Adopt: o.Adopt, ForceConflicts: o.ForceConflicts, NoResume: o.NoResume, RollbackOnFailure: o.RollbackOnFailure,
	}}
	var mu sync.Mutex
	o.DryRun, o.save = true, func(part *planfile.Part) {
		mu.Lock()
		defer mu.Unlock()
		plan.Parts = append(plan.Parts, part)
	}
	results, err := dryRun(o)
	if err == nil {
		plan.Cluster, err = cluster.identify(ctx)
	}
	if err != nil {
		return nil, results, err
	}
	place := func(part *planfile.Part) int {
		return slices.IndexFunc(results, func(result Result) bool { return result.Service == part.Service })
	}
	slices.SortFunc(plan.Parts, func(a, b *planfile.Part) int { return place(a) - place(b) })
	root := loader.Dir
	if path, err := workspace.Find(root); err == nil {
		root = filepath.Dir(path)
	}
	if root, err = filepath.Abs(root); err != nil {
		return nil, results, err
	}
	plan.Anchor(root)
	return &SavedPlan{plan: plan, loader: loader}, results, nil
}

// WriteFile saves the plan. One that holds secrets is encrypted with $PLANRUN_PLAN_KEY,
// or else with a key of this machine's, whose path it then returns.
func (p *SavedPlan) WriteFile(path string) (keyFile string, err error) { return p.plan.Write(path) }

// ReadPlan reads a saved plan. Of the options it uses Actions, and Dir to find the programs that the plan runs.
func ReadPlan(path string, options LoadOptions) (*SavedPlan, error) {
	loader := options.loader()
	dir, err := filepath.Abs(loader.Dir)
	if err != nil {
		return nil, err
	}
	plan, err := planfile.Read(path)
	if err == nil {
		err = plan.Locate(dir)
	}
	if err != nil {
		return nil, &InputError{Err: err}
	}
	return &SavedPlan{plan: plan, loader: loader}, nil
}

// Connect is [Connect] for the context that the plan was made in, if the options name none and the kubeconfig has it.
func (p *SavedPlan) Connect(ctx context.Context, options ClusterOptions) (*Cluster, error) {
	if options.Context == "" && options.Config == nil {
		asPlanned := options
		asPlanned.Context = p.plan.Cluster.Context
		if cluster, err := Connect(ctx, asPlanned); err == nil {
			return cluster, nil
		}
	}
	return Connect(ctx, options)
}

// ApplyPlan runs a saved plan and nothing else, and finishes it if an earlier call was cut short. If the cluster
// is no longer as the plan found it, it returns a [*StaleError] before its first write. The plan has its
// own Prune, Adopt, ForceConflicts and NoResume. With DryRun, it only checks the plan and shows it again.
func ApplyPlan(ctx context.Context, cluster *Cluster, plan *SavedPlan, options Options) ([]Result, error) {
	fleet := workspace.Fleet{Deployer: options.deployer(&secret.Mask{}, plan.loader.ActionsFor), Parallel: options.parallel()}
	if err := cluster.bind(ctx, &fleet.Deployer, ""); err != nil {
		return nil, err
	}
	if err := cluster.mustBe(ctx, plan.plan.Cluster); err != nil {
		return nil, err
	}
	for _, part := range plan.plan.Parts {
		if part.Operation != bundle.Delete || part.Owner == nil {
			continue
		}
		if err := options.confirm(ctx, part.Owner, part.Owner.Service); err != nil {
			return nil, err
		}
	}
	return fleet.Apply(ctx, plan.plan)
}

// mustBe refuses any cluster but a plan's. It goes by the server's address only if one of the IDs is unknown.
func (c *Cluster) mustBe(ctx context.Context, planned planfile.Cluster) error {
	here, err := c.identify(ctx)
	haveIDs := here.ID != "" && planned.ID != ""
	switch {
	case err != nil:
		return err
	case haveIDs && here.ID != planned.ID:
		return &StaleError{Moved: []string{fmt.Sprintf("it is for the cluster with the ID %s, at %s, and %s has the ID %s", planned.ID, planned.Server, c, here.ID)}}
	case !haveIDs && here.Server != planned.Server:
		return &StaleError{Moved: []string{fmt.Sprintf("it is for the cluster at %s, and this is %s", planned.Server, c)}}
	}
	return nil
}

// identify has no ID for a user who may not read it.
func (c *Cluster) identify(ctx context.Context) (planfile.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.options.Timeout, engine.DefaultTimeout))
	defer cancel()
	id, err := c.client.ID(ctx)
	if err = live.IgnoreForbidden(err); err != nil {
		err = fmt.Errorf("checking which cluster this is: %w", err)
	}
	return planfile.Cluster{ID: id, Server: c.client.Server, Context: c.client.Context}, err
}
