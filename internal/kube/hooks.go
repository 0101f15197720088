package kube

import (
	"context"

	"github.com/planrun/planrun/engine"
)

// Hooks tie the requests made under a context to the run that makes them.
type Hooks struct {
	// Notify hears of the waits, retries and warnings that arise outside any step.
	Notify func(kind engine.EventType, message string)
	// Urgent requests do not queue behind others.
	Urgent bool
	// Impatient requests are not retried for what an earlier step may be about
	// to mend, such as a webhook that does not answer.
	Impatient bool
	// Once requests are not retried at all.
	Once bool
	// Quiet requests do not pass on the server's warnings.
	Quiet bool
}

type hooksKey struct{}

// WithHooks returns a context whose hooks are those of ctx, as edit leaves them.
func WithHooks(ctx context.Context, edit func(*Hooks)) context.Context {
	hooks := hooksOf(ctx)
	edit(&hooks)
	return context.WithValue(ctx, hooksKey{}, hooks)
}

func hooksOf(ctx context.Context) Hooks {
	hooks, _ := ctx.Value(hooksKey{}).(Hooks)
	return hooks
}

// Notify reports a wait, a retry or a warning to the step that ctx is for, or else to the hooks.
func Notify(ctx context.Context, kind engine.EventType, message string) {
	call, hooks := engine.CallFrom(ctx), hooksOf(ctx)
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
	if !hooksOf(ctx).Quiet {
		Notify(ctx, engine.EventWarning, message)
	}
}
