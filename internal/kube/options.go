package kube

import (
	"context"

	"github.com/planrun/planrun/engine"
)

// RequestOptions apply to every request made under a context.
type RequestOptions struct {
	// Notify receives the waits, retries and warnings that arise outside any step.
	Notify func(kind engine.EventType, message string)
	// SkipQueue exempts a request from the limit on concurrent requests.
	SkipQueue bool
	// FailFast does not retry errors that an earlier step may be about to fix,
	// such as a webhook that does not answer.
	FailFast bool
	// NoRetry does not retry transient errors.
	NoRetry bool
	// NoWarnings drops the server's warnings.
	NoWarnings bool
}

type optionsKey struct{}

// WithRequestOptions returns a context whose options are those of ctx, as edit leaves them.
func WithRequestOptions(ctx context.Context, edit func(*RequestOptions)) context.Context {
	options := optionsOf(ctx)
	edit(&options)
	return context.WithValue(ctx, optionsKey{}, options)
}

func optionsOf(ctx context.Context) RequestOptions {
	options, _ := ctx.Value(optionsKey{}).(RequestOptions)
	return options
}

// Notify reports a wait, a retry or a warning to the step that ctx is for, or else to [RequestOptions.Notify].
func Notify(ctx context.Context, kind engine.EventType, message string) {
	call, options := engine.CallFrom(ctx), optionsOf(ctx)
	switch {
	case call != nil && kind == engine.EventRetry:
		call.Retrying("%s", message)
	case call != nil && kind == engine.EventWaiting:
		call.Waiting("%s", message)
	case call != nil:
		call.Warn("%s", message)
	case options.Notify != nil:
		options.Notify(kind, message)
	}
}

// warningHandler passes the server's Warning headers on, where client-go would log them.
type warningHandler struct{}

func (warningHandler) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, message string) {
	if !optionsOf(ctx).NoWarnings {
		Notify(ctx, engine.EventWarning, message)
	}
}
