package report

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"github.com/planrun/planrun/engine"
)

// A Markdown gathers the events of a dry run, for one comment on a pull request.
// It is safe for concurrent use.
type Markdown struct {
	mu         sync.Mutex
	target     string
	runs       []*reviewedRun
	byInstance map[string]*reviewedRun
	// warnings are those of no one run.
	warnings []string
}

// NewMarkdown returns an empty report.
func NewMarkdown() *Markdown { return &Markdown{byInstance: map[string]*reviewedRun{}} }

// A reviewedRun is what a dry run found for one instance.
type reviewedRun struct {
	// last is its latest event, which in the end sums it up.
	last     engine.Event
	changes  []engine.Event
	warnings []string
}

// Print takes an event in.
func (m *Markdown) Print(event engine.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if event.Name == "" {
		if event.Type == engine.EventWarning {
			m.warnings = append(m.warnings, event.Message)
		}
		return
	}
	instance := event.Namespace + "/" + event.Name
	run := m.byInstance[instance]
	if run == nil {
		run = &reviewedRun{}
		m.runs, m.byInstance[instance] = append(m.runs, run), run
	}
	run.last = event
	switch event.Type {
	case engine.EventRunStarted:
		m.target = event.Message
	case engine.EventWarning:
		run.warnings = append(run.warnings, event.Message)
	case engine.EventNote:
		if event.Operation == "" {
			run.warnings = append(run.warnings, event.Message)
		}
	case engine.EventObject:
		if !slices.Contains([]engine.Verb{engine.Unchanged, engine.Absent, engine.Kept}, event.Change) {
			run.changes = append(run.changes, event)
		}
	}
}

// Write writes the report. failure is the error that ended the command, if one did.
func (m *Markdown) Write(out io.Writer, failure string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, run := range m.runs {
		slices.SortStableFunc(run.changes, func(a, b engine.Event) int { return severity(a.Change) - severity(b.Change) })
	}
	slices.SortFunc(m.runs, func(a, b *reviewedRun) int {
		return cmp.Or(a.severity()-b.severity(), cmp.Compare(a.title(), b.title()))
	})
	_, _ = io.WriteString(out, m.comment(failure)) // the stream remembers a failure
}

// columns are the verbs that the summary counts, the gravest first.
var columns = []engine.Verb{engine.Deleted, engine.Replaced, engine.Created, engine.Updated}

func severity(verb engine.Verb) int {
	if i := slices.Index(columns, verb); i >= 0 {
		return i
	}
	return len(columns)
}

func removes(event engine.Event) bool {
	return event.Change == engine.Deleted || event.Change == engine.Replaced
}

// severity puts the runs that delete first, then those that failed, and those with nothing to do last.
func (r *reviewedRun) severity() int {
	switch {
	case slices.ContainsFunc(r.changes, removes):
		return 0
	case r.last.Status == engine.Failed:
		return 1
	case len(r.changes) > 0:
		return 2
	}
	return 3
}

func (r *reviewedRun) title() string { return cmp.Or(r.last.Service, r.last.Name) }

func (r *reviewedRun) count(verb engine.Verb) (n int) {
	for _, change := range r.changes {
		if change.Change == verb {
			n++
		}
	}
	return n
}
