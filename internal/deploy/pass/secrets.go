package pass

import (
	"context"
	"errors"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/credentials"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/text"
)

// EnsureSecret creates or completes the Secret in which a step keeps keys.
func (p *Pass) EnsureSecret(ctx context.Context, step *bundle.Step, fill credentials.Fill) ([]engine.Change, error) {
	ref := kube.Secrets.Ref(p.Task.Namespace, step.Secret)
	p.Journal.Edit(func(record *state.Record) { record.Secrets = text.Union(record.Secrets, []string{ref.Name}) })
	return p.Each(ctx, []*apply.Object{{Ref: ref}}, func(ctx context.Context, _ *apply.Object, live *kube.Object) (engine.Change, error) {
		return p.retryStale(ctx, ref, live, func(live *kube.Object) (engine.Change, error) {
			change, keys, err := p.Credentials.Ensure(ctx, ref, live, fill)
			if err != nil {
				return change, err
			}
			if live == nil {
				p.warnOfEarlierData(ctx, ref.ID)
			}
			if len(keys) > 0 {
				p.NoteNewInput(step)
			}
			if p.State.NamespaceMissing {
				change = engine.Unchecked("", engine.Created, namespaceMissing)
			}
			return change, nil
		})
	})
}

// warnOfEarlierData is for a first install that meets a claim, as when it adopts a running service.
func (p *Pass) warnOfEarlierData(ctx context.Context, secret kube.ID) {
	// What a chart generates is taken from the live objects, if they hold it.
	if p.State.Record.Last() != nil || p.State.NamespaceCreated || p.Adopt && secret.Name == p.Task.GeneratedSecret() {
		return
	}
	claims, _ := p.Live.Claims(ctx, p.Task.Namespace) // Ensure has met any fault
	isEarlier := func(claim *kube.Object) bool {
		return p.Volumes.Declares(claim.GetName()) && p.Journal.Inventory.Get(kube.IDOf(claim)).Digest == ""
	}
	if i := slices.IndexFunc(claims, isEarlier); i >= 0 {
		notify(ctx, "%s is there already, and %s is not. If the data needs a key or a password that it was written with, that Secret must hold it",
			kube.IDOf(claims[i]), secret)
	}
}

// RefuseLosses stops a task whose pods would start without their data, or without its keys.
func (p *Pass) RefuseLosses(ctx context.Context) error {
	if p.State.RecordInferred {
		return nil
	}
	return p.Excuse(ctx, "whether a key or a protected volume has been lost", p.refuseLosses(ctx))
}

func (p *Pass) refuseLosses(ctx context.Context) error {
	if err := p.Credentials.RefuseLosses(ctx); err != nil {
		return err
	}
	losses, err := p.Volumes.Losses(ctx)
	for _, loss := range losses {
		switch {
		case !loss.Recoverable:
		case loss.InUse && !disturbs(p.Task.Operation, loss.Claim):
			notify(ctx, "%s", loss.Message)
		default:
			err = errors.Join(err, errors.New(loss.Message))
		}
	}
	return err
}

// disturbs reports whether an operation may start or stop a claim's pods, or makes or protects the claim.
func disturbs(operation *bundle.Operation, claim kube.ID) bool {
	concerns := func(manifest bundle.Manifest) bool {
		return manifest.ID == claim || manifest.RunsPods() && !manifest.Is(kube.Jobs)
	}
	return slices.ContainsFunc(operation.Steps, func(step *bundle.Step) bool {
		return step.Claim == claim.Name || (step.Creates || step.Restarts || step.Scales) && slices.ContainsFunc(step.Manifests, concerns)
	})
}
