package report

import (
	"fmt"
	"strings"

	"github.com/planrun/planrun/engine"
)

// runFinished prints a run's summary line.
func (p *textPrinter) runFinished(run *runState, event engine.Event) {
	p.live.erase()
	subject, took := subjectOf(event), elapsed(event.Seconds)
	switch {
	case event.Status == engine.Failed && event.Service != "":
		// The whole error comes when the other services have finished, which may take long.
		cause, _, _ := strings.Cut(event.Message, "\n")
		p.progress.Linef("%s %s failed after %s: %s", p.mark(event.Status), subject, took, cause)
	case event.Status == engine.Failed || event.Status == engine.Interrupted:
		p.progress.Linef("%s %s %s after %s", p.mark(event.Status), subject, event.Status, took)
	case event.Status == engine.Skipped && event.Service != "":
		p.out.Linef("%s: %s", event.Service, event.Message)
	case p.dryRun:
		writePreview(p.out, run.preview)
		p.out.Linef("%s: %s", p.out.Paint(Bold, subject), event.Message)
	case onMachine(event):
		p.out.Linef("%s in %s", p.out.Paint(Green, subject+" done"), took)
	default:
		p.out.Linef("%s in %s: %s", p.out.Paint(Green, subject+" done"), took, run.tally(event))
	}
}

func subjectOf(event engine.Event) string {
	subject := fmt.Sprintf("%s %s/%s", event.Operation, event.Namespace, event.Name)
	switch {
	case onMachine(event):
		return event.Service + ": " + event.Operation
	case event.Service != "":
		return event.Service + ": " + subject
	}
	return subject
}

func (run *runState) tally(event engine.Event) string {
	var facts []string
	for _, verb := range []engine.Verb{engine.Created, engine.Updated, engine.Replaced, engine.Restarted, engine.Scaled, engine.Ran, engine.Deleted} {
		if run.counts[verb] > 0 {
			facts = append(facts, fmt.Sprintf("%d %s", run.counts[verb], verb))
		}
	}
	if event.Message != "" {
		facts = append(facts, event.Message)
	} else if len(facts) == 0 && event.Revision == 0 {
		facts = append(facts, "nothing changed")
	}
	if event.Revision != 0 {
		facts = append(facts, fmt.Sprintf("revision %d", event.Revision))
	}
	return strings.Join(facts, ", ")
}
