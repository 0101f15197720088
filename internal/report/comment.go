package report

import (
	"fmt"
	"sort"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/text"
)

// The room in a comment, in bytes. GitHub takes 65,536 characters; the rest is for what a workflow adds.
// The diffs get whatever the other parts leave.
const (
	commentRoom  = 64_000
	tableRoom    = 12_000
	failureRoom  = 6_000
	deletionRoom = 24_000
	warningRoom  = 8_000
)

func (m *Markdown) comment(failure string) string {
	var rows, deletions, warnings []string
	for _, warning := range m.warnings {
		warnings = append(warnings, "- "+code(warning)+"\n")
	}
	for _, run := range m.runs {
		if run.last.Operation != "" { // an instance that planrun.ncl no longer has gets only a warning
			rows = append(rows, run.row())
		}
		for _, warning := range run.warnings {
			warnings = append(warnings, fmt.Sprintf("- %s: %s\n", code(run.title()), code(warning)))
		}
	}
	for _, verb := range []engine.Verb{engine.Deleted, engine.Replaced} {
		for _, run := range m.runs {
			for _, change := range run.changes {
				if change.Change == verb {
					deletions = append(deletions, fmt.Sprintf("- **%s** %s of %s\n", verb, code(change.Object), code(run.title())))
				}
			}
		}
	}

	comment := "### planrun: " + m.verdict(failure) + "\n"
	if m.target != "" {
		comment += "\nOn " + code(m.target) + ".\n"
	}
	comment += section("| Service | Operation | Deleted | Replaced | Created | Updated | Result |\n|---|---|--:|--:|--:|--:|---|\n", rows, tableRoom, "service")
	comment += section("#### Deletions\n\n", deletions, deletionRoom, "deletion")
	if failure != "" {
		comment += "\n#### Errors\n\n" + fenced("text", failure, failureRoom)
	}
	comment += section("#### Warnings\n\n", warnings, warningRoom, "warning")
	return comment + m.diffs(commentRoom-len(comment))
}

func (m *Markdown) verdict(failure string) string {
	var facts []string
	if failure != "" {
		facts = append(facts, "the dry run failed")
	}
	for i, verb := range columns {
		total := 0
		for _, run := range m.runs {
			total += run.count(verb)
		}
		if total > 0 {
			facts = append(facts, fmt.Sprintf("%d to %s", total, []string{"delete", "replace", "create", "update"}[i]))
		}
	}
	if facts == nil {
		return "no object would change"
	}
	return strings.Join(facts, ", ")
}

func (r *reviewedRun) row() string {
	cells := []string{cell(r.title()), cell(r.last.Operation)}
	for _, verb := range columns {
		cells = append(cells, fmt.Sprint(r.count(verb)))
	}
	result := cell(r.last.Message)
	if r.last.Status == engine.Failed || r.last.Status == engine.Interrupted {
		result = "**" + string(r.last.Status) + "**"
	}
	return "| " + strings.Join(append(cells, result), " | ") + " |\n"
}

// section lists as many items as there is room for, and counts the rest.
func section(heading string, items []string, room int, noun string) string {
	if len(items) == 0 {
		return ""
	}
	var listed strings.Builder
	listed.WriteString("\n" + heading)
	for i, item := range items {
		if listed.Len()+len(item) > room {
			return listed.String() + fmt.Sprintf("\n**Left out to fit in a comment: %s.** The text output has all.\n", text.Count(len(items)-i, noun))
		}
		listed.WriteString(item)
	}
	return listed.String()
}

// diffs cuts the longest diffs first, so that one large object does not push the others out.
func (m *Markdown) diffs(room int) string {
	const heading = "#### Changes\n\n"
	var changes []engine.Event
	for _, run := range m.runs {
		for _, change := range run.changes {
			if change.Change != engine.Deleted {
				change.Service = run.title()
				changes = append(changes, change)
			}
		}
	}
	tooLong := sort.Search(room, func(limit int) bool {
		size := len(heading) + 1
		for i := 0; i < len(changes) && size <= room; i++ {
			size += len(folded(changes[i], limit))
		}
		return size > room
	})
	items := make([]string, len(changes))
	for i, change := range changes {
		items[i] = folded(change, max(tooLong-1, 0))
	}
	return section(heading, items, room, "change")
}

// folded is one change, with at most limit bytes of its diff.
func folded(change engine.Event, limit int) string {
	verb := string(change.Change)
	if change.Change == engine.Ran {
		verb = "run"
	}
	summary := fmt.Sprintf("%s: %s %s", htmlCode(change.Service), htmlCode(change.Object), htmlText(verb))
	if change.Message != "" {
		summary += " " + htmlCode(change.Message)
	}
	if change.Diff == "" {
		return "<p>" + summary + "</p>\n\n"
	}
	return "<details><summary>" + summary + "</summary>\n\n" + fenced("diff", change.Diff, limit) + "\n</details>\n\n"
}
