package taskserv

import (
	"context"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/values"
)

// Bundle renders every operation, as far as that needs no cluster: with charts it
// is provisional. A fault in one operation does not stand in the way of the others.
func (t *Taskserv) Bundle(ctx context.Context, actionsFor func(*engine.Plan) engine.Actions) *bundle.Bundle {
	t.bundling.Lock()
	defer t.bundling.Unlock()
	b := t.bundle(ctx, actionsFor, &expansion{outline: true})
	b.Inputs = b.Digest()
	t.inputs = b.Inputs
	return b
}

// BundleFor follows [Taskserv.Bundle], and renders the charts for a cluster. The charts must
// render for the required operation. The digest stays that of the inputs, so a change in the cluster
// that changes a chart's output shows as drift. It is safe for concurrent use.
func (t *Taskserv) BundleFor(ctx context.Context, actionsFor func(*engine.Plan) engine.Actions, cluster chart.Cluster, required string) *bundle.Bundle {
	t.bundling.Lock()
	defer t.bundling.Unlock()
	b := t.bundle(ctx, actionsFor, &expansion{cluster: cluster, required: required})
	b.Inputs = t.inputs
	return b
}

// Renderer returns what a deployer needs to run the taskserv's charts, or nil if it has none.
func (t *Taskserv) Renderer(actionsFor func(*engine.Plan) engine.Actions, view chart.View) func(context.Context, *pass.State) *bundle.Bundle {
	if !slices.ContainsFunc(t.Sources(), func(s source.Source) bool { return s.Kind == source.Chart }) {
		return nil
	}
	return func(ctx context.Context, s *pass.State) *bundle.Bundle {
		view, required := view, bundle.Init
		view.Live, view.Namespace, view.Installed = s.Live, s.Namespace, s.Record.Installed
		if view.Installed {
			required = bundle.Update
		}
		return t.BundleFor(ctx, actionsFor, view, required)
	}
}

func (t *Taskserv) bundle(ctx context.Context, actionsFor func(*engine.Plan) engine.Actions, e *expansion) *bundle.Bundle {
	b := &bundle.Bundle{Instance: t.Instance(), CredentialDirs: t.credentialDirs()}
	for _, path := range values.Leaves(t.given.Record()) {
		b.UserValues = append(b.UserValues, path.String())
	}
	b.NoDecrypt, b.Placeholders = t.loader.Decryption != DecryptAlways, t.placeholders()
	for _, operation := range t.Operations() {
		plan, err := t.draft(ctx, operation, e)
		if err == nil {
			err = b.Add(plan, actionsFor(plan))
		}
		if err != nil {
			b.Unrendered = append(b.Unrendered, bundle.Unrendered{Operation: operation, Reason: t.Mask.Text(err.Error())})
		}
	}
	b.Provisional, b.Warnings, b.Origin = e.outlined, t.Warnings(), t.origin()
	if unread := t.credentialsNeedingKeys(); b.NoDecrypt && unread != nil {
		b.Warnings = append(b.Warnings, "not checked: the credentials that need a key or a command: "+strings.Join(unread, ", "))
	}
	if err := t.patcher.RequireMatches(); err != nil && b.Complete() && !b.Provisional {
		b.Operations = slices.DeleteFunc(b.Operations, func(o *bundle.Operation) bool { return o.Deploys() && !o.Uninstalls() })
		b.Unrendered = []bundle.Unrendered{{Operation: bundle.Init, Reason: err.Error()}, {Operation: bundle.Update, Reason: err.Error()}}
	}
	return b
}
