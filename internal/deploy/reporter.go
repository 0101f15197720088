package deploy

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/deploy/revision"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/text"
)

// A skipped ends a run that has found nothing to do, before its preflight.
type skipped struct {
	reason string
	// differs marks a dry run that still counts as having found differences.
	differs bool
}

func (s skipped) Error() string { return s.reason }

// A reporter masks and orders the events of one run, and gathers its result.
type reporter struct {
	mask *secret.Mask
	sink func(engine.Event)

	mu     sync.Mutex
	result Result
	warned map[string]bool
}

func newReporter(d Deployer, instance bundle.Instance, operation string) *reporter {
	result := Result{Service: d.Service, Name: instance.Name, Namespace: instance.Namespace, Operation: operation}
	return &reporter{mask: d.Mask, sink: d.Report, result: result, warned: map[string]bool{}}
}

// narrate does the work between the events that open and close a run.
func (r *reporter) narrate(ctx context.Context, target string, work func(context.Context) error) (Result, error) {
	began := time.Now()
	r.say(engine.EventRunStarted, "%s", target)
	err := work(kube.WithRequestOptions(ctx, func(options *kube.RequestOptions) {
		options.Notify = func(kind engine.EventType, message string) { r.say(kind, "%s", message) }
	}))

	r.result.Status = engine.StatusOf(ctx, err)
	if skip, ok := errors.AsType[skipped](err); ok {
		r.result.Status, r.result.Message, r.result.Differs, err = engine.Skipped, skip.reason, skip.differs, nil
	} else if err != nil {
		err = r.mask.Error(err)
		r.result.Message = err.Error()
	}
	r.emit(engine.Event{
		Type: engine.EventRunFinished, Status: r.result.Status, Message: r.result.Message, Revision: r.result.Revision, Seconds: time.Since(began).Seconds(),
	})
	return r.result, err
}

func (r *reporter) setOperation(operation string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Operation = operation
}

func (r *reporter) emit(event engine.Event) { r.send(event, engine.Change{Verb: event.Change}) }

// send passes an event on. If it is about an object, it also enters the change in the result.
func (r *reporter) send(event engine.Event, change engine.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if event.Type == engine.EventWarning {
		// A plan is gone through twice, and a warning is worth hearing once.
		if r.warned[event.Message] {
			return
		}
		r.warned[event.Message] = true
	}
	event.Time, event.Message = time.Now(), r.mask.Text(event.Message)
	event.Service, event.Namespace, event.Name, event.Operation = r.result.Service, r.result.Namespace, r.result.Name, r.result.Operation
	if event.Type == engine.EventObject {
		// A custom action has no mask of its own.
		event.Object, event.Diff = r.mask.Name(event.Object), secret.HideChecksums(r.mask.Name(event.Diff))
		change.Object, change.Diff = event.Object, event.Diff
		change.Note, change.Conflicts = event.Message, r.mask.Text(change.Conflicts)
		r.result.Changes = append(r.result.Changes, Change{Step: event.Step, Change: change})
	}
	if r.sink != nil {
		r.sink(event)
	}
}

func (r *reporter) say(kind engine.EventType, format string, args ...any) {
	r.emit(engine.Event{Type: kind, Message: fmt.Sprintf(format, args...)})
}

func (r *reporter) change(step *engine.Step, change engine.Change) {
	event := engine.Event{Type: engine.EventObject, Object: change.Object, Change: change.Verb, Message: change.Note, Diff: change.Diff}
	if step != nil {
		event.Step, event.Action = step.Number, step.Action
		if step.File != nil {
			event.File = step.File.Name
		}
	}
	r.send(event, change)
}

func (r *reporter) leftovers(leftovers []engine.Change) {
	why := "no template renders any more"
	if r.result.Operation == revision.Rollback {
		why = "this revision did not have"
	}
	for _, change := range leftovers {
		if change.Verb == engine.Kept {
			r.say(engine.EventWarning, "%s is a leftover that %s; %s", change.Object, why, change.Note)
		} else {
			r.change(nil, change)
		}
	}
}

// changeSet reports what a dry run found. forced says whether conflicts would be overruled.
func (r *reporter) changeSet(changes *pass.ChangeSet, forced bool) {
	for _, preview := range changes.Steps {
		for _, change := range preview.Changes {
			r.change(preview.Step, change)
		}
	}
	r.leftovers(changes.Leftovers)

	r.result.Message = "no differences"
	if n := changes.Differences(); n > 0 {
		r.result.Differs, r.result.Message = true, text.Count(n, "difference")
	}
	if n := changes.Count(func(c engine.Change) bool { return c.Unchecked && !c.Verb.Differs() }); n > 0 {
		r.result.Message += ", and " + text.Count(n, "change") + " that cannot be previewed"
	}
	if n := changes.Count(func(c engine.Change) bool { return c.Conflicts != "" }); n > 0 && !forced {
		r.result.Message += "; the run would fail on " + text.Count(n, "conflict") + ", unless it is given --force-conflicts"
	}
}
