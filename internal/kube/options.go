package kube

import (
	"context"

	"github.com/planrun/planrun/engine"
)

// RequestOptions tie the requests made under a context to the run that makes them.
type RequestOptions struct {
	// Notify hears of the waits, retries and warnings that arise outside any step.
	Notify func(kind engine.EventType, message string)
	// SkipQueue requests do not queue behind others.
	SkipQueue bool
	// FailFast requests are not retried for what an earlier step may be about
	// to mend, such as a webhook that does not answer.
	FailFast bool
	// NoRetry requests are not retried at all.
	NoRetry bool
	// NoWarnings requests do not pass on the server's warnings.
	NoWarnings bool
}

type optionsKey struct{}

// WithRequestOptions returns a context whose hooks are those of ctx, as edit leaves them.
func WithRequestOptions(ctx context.Context, edit func(*RequestOptions)) context.Context {
	hooks := optionsOf(ctx)
	edit(&hooks)
	return context.WithValue(ctx, optionsKey{}, hooks)
}

func optionsOf(ctx context.Context) RequestOptions {
	hooks, _ := ctx.Value(optionsKey{}).(RequestOptions)
	return hooks
}

// Notify reports a wait, a retry or a warning to the step that ctx is for, or else to the hooks.
func Notify(ctx context.Context, kind engine.EventType, message string) {
	call, hooks := engine.CallFrom(ctx), optionsOf(ctx)
	switch {
	case call != nil && kind == engine.EventRetry:
		call.Retrying("%s", message)
	case call != nil && kind == engine.EventWaiting:
		call.Waiting("%s", message)
	case call != nil:
		call.Warn("%s", message)
	case hooks.Notify != nil:
		hooks.Notify(kind, message)
	}
}

// warnings passes the server's Warning headers on, where client-go would log them.
type warnings struct{}

func (warnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, message string) {
	if !optionsOf(ctx).NoWarnings {
		Notify(ctx, engine.EventWarning, message)
	}
}
