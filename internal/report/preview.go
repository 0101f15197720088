package report

import "github.com/planrun/planrun/engine"

// writePreview prints what a dry run found, step by step. Unchanged objects are
// left out.
func writePreview(out Stream, changes []engine.Event) {
	heading := ""
	for _, event := range changes {
		if (event.Change == engine.Unchanged || event.Change == engine.Absent) && event.Message == "" {
			continue
		}
		title := "step " + titleOf(event)
		if event.Step == "" {
			title = "leftovers"
		}
		if event.Service != "" {
			title = event.Service + ": " + title
		}
		if title != heading {
			heading = title
			out.Linef("%s", out.Paint(Bold, title))
		}
		if event.Change == engine.Ran {
			event.Change = "run"
		}
		if event.Change == engine.Unknown {
			event.Change = "may differ"
		} else {
			event.Change = "would be " + event.Change
		}
		out.Linef("  %s", changeOf(event))
		out.Diff(event.Diff)
	}
}
