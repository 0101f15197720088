package report

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/planrun/planrun/engine"
)

// objectsListed bounds how many changed objects are listed for one step.
const objectsListed = 10

// Text returns a printer for people. In a dry run, what would change is the
// result, and goes to out.
func Text(out, progress Stream, dryRun bool) Printer {
	p := &textPrinter{out: out, progress: progress, dryRun: dryRun, runs: map[string]*runState{}}
	if progress.terminal != nil {
		p.live = startLive(progress, &p.mu)
	}
	return p
}

type textPrinter struct {
	out, progress Stream
	dryRun        bool

	mu     sync.Mutex
	live   *liveArea // nil in a pipe
	runs   map[string]*runState
	target string
}

// A runState is what the printer remembers about a run in progress.
type runState struct {
	changes []engine.Event // of the current step
	counts  map[engine.Verb]int
	started bool
	said    string         // the last wait or retry, so that a pipe gets it once
	preview []engine.Event // of a dry run, held back so that concurrent ones do not mix
}

func (p *textPrinter) Print(event engine.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	event.Message = Printable(event.Message)
	key := event.Service + " " + event.Namespace + "/" + event.Name
	run := p.runs[key]
	if run == nil {
		run = &runState{counts: map[engine.Verb]int{}}
		p.runs[key] = run
	}
	if p.live != nil {
		p.live.track(key, event)
	}

	switch event.Type {
	case engine.EventRunStarted:
		run.started = true
		p.runStarted(event)
	case engine.EventObject:
		p.object(run, event)
	case engine.EventStepFinished:
		p.stepFinished(run, event)
	case engine.EventRunFinished:
		p.runFinished(run, event)
		delete(p.runs, key)
	case engine.EventWaiting, engine.EventRetry:
		if (p.live == nil && run.started || event.Type == engine.EventRetry) && event.Message != run.said {
			run.said = event.Message
			label := "waiting for"
			if event.Type == engine.EventRetry {
				label = "retrying:"
			}
			p.say(event, "  %s %s", p.progress.Paint(Faint, label), event.Message)
		}
	case engine.EventLog:
		p.say(event, "  %s %s", p.progress.Paint(Faint, "│"), event.Message)
	case engine.EventWarning:
		p.say(event, "%s %s", p.progress.Paint(Yellow, "warning:"), event.Message)
	case engine.EventNote, engine.EventPhase:
		p.say(event, "%s", event.Message)
	}
}

func (p *textPrinter) Close() {
	if p.live != nil {
		p.live.close()
	}
}

// say prints a line of progress above the live lines.
func (p *textPrinter) say(event engine.Event, format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if event.Service != "" {
		line = p.progress.Paint(Bold, event.Service+":") + " " + strings.TrimLeft(line, " ")
	}
	p.live.erase()
	p.progress.Linef("%s", line)
}

func (p *textPrinter) runStarted(event engine.Event) {
	switch {
	case onMachine(event):
		p.say(event, "%s: %s", event.Operation, event.Message)
	case event.Service == "":
		p.say(event, "%s on %s", p.progress.Paint(Bold, fmt.Sprintf("%s %s/%s", event.Operation, event.Namespace, event.Name)), event.Message)
	case event.Message != p.target:
		p.target = event.Message
		p.say(engine.Event{}, "on %s", event.Message)
	}
}

// onMachine reports whether the event is of a cluster's step, which has no instance.
func onMachine(event engine.Event) bool { return event.Service != "" && event.Namespace == "" }

func (p *textPrinter) object(run *runState, event engine.Event) {
	run.counts[event.Change]++
	switch {
	case p.dryRun:
		run.preview = append(run.preview, event)
	case event.Step == "":
		p.say(event, "%s %s", p.mark(engine.Done), changeOf(event))
	case event.Change != engine.Unchanged && event.Change != engine.Absent:
		run.changes = append(run.changes, event)
	}
}

func (p *textPrinter) stepFinished(run *runState, event engine.Event) {
	changes := run.changes
	run.changes, run.said = nil, ""
	// On a terminal a workspace has a line a service, not a line a step.
	if event.Service != "" && p.live != nil {
		return
	}
	summary := event.Message
	switch event.Status {
	case engine.Failed, engine.Interrupted:
		summary = string(event.Status) // the error itself is printed once, at the end
	case engine.Skipped:
		summary = "skipped: " + summary
	}
	brief := strings.TrimPrefix(summary, event.Service+":") // a machine's lines begin with its name already
	p.say(event, "%s %-34s %s %s", p.mark(event.Status), titleOf(event), cmp.Or(brief, "done"), p.progress.Paint(Faint, elapsed(event.Seconds)))
	if len(changes) == 1 && strings.Contains(summary, changes[0].Object) {
		return
	}
	for _, change := range changes[:min(len(changes), objectsListed)] {
		p.say(event, "    %s", changeOf(change))
	}
	if more := len(changes) - objectsListed; more > 0 {
		p.say(event, "    and %d more", more)
	}
}

func (p *textPrinter) mark(status engine.Status) string {
	switch status {
	case engine.Done:
		return p.progress.Paint(Green, "✓")
	case engine.Skipped:
		return p.progress.Paint(Faint, "-")
	}
	return p.progress.Paint(Red, "✗")
}

func titleOf(event engine.Event) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", event.Step, event.Action, event.File))
}

func changeOf(event engine.Event) string {
	return engine.Change{Object: event.Object, Verb: event.Change, Note: event.Message}.String()
}

func elapsed(seconds float64) string {
	switch {
	case seconds == 0:
		return ""
	case seconds < 0.001:
		return "<1ms"
	case seconds < 1:
		return fmt.Sprintf("%.0fms", seconds*1000)
	case seconds < 60:
		return fmt.Sprintf("%.1fs", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}
