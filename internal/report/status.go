package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/planrun/planrun/internal/deploy"
)

// Status prints an instance's status.
func Status(out Stream, status *deploy.Status) {
	subject := status.Namespace + "/" + status.Name
	if status.Service != "" {
		subject = status.Service + ": " + subject
	}
	state := "is not installed"
	if status.Installed {
		state = fmt.Sprintf("is at revision %d", status.Revision)
	}
	out.Linef("%s %s on %s", out.Paint(Bold, subject), state, status.Target)
	if run := status.LastRun; run != nil {
		out.Linef("last run: %s, %s, by %s at %s", describeRun(*run), run.Status, run.By, run.Started.Local().Format(time.DateTime))
		if run.Message != "" {
			out.Linef("  %s", Printable(run.Message))
		}
	}
	if status.LockedBy != "" {
		out.Linef("locked by %s", status.LockedBy)
	}

	width := 0
	for _, object := range status.Objects {
		width = max(width, len(object.Object))
	}
	for _, object := range status.Objects {
		out.Linef("  %-*s  %s", width, object.Object, strings.Join(factsOf(out, object), ", "))
		out.Diff(object.Diff)
	}
	for _, problem := range status.Problems {
		out.Linef("%s %s", out.Paint(Yellow, "warning:"), problem)
	}
	for _, note := range status.Notes {
		out.Linef("note: %s", note)
	}
}

func factsOf(out Stream, object deploy.ObjectStatus) []string {
	facts := []string{out.Paint(Green, "ready")}
	if !object.Ready {
		facts[0] = out.Paint(Red, "not ready: ") + Printable(object.Reason)
	}
	if object.Protected {
		facts = append(facts, "protected")
	}
	if object.Leftover {
		advice := "--prune removes it"
		if object.KeptBecause != "" {
			advice = "kept: " + object.KeptBecause
		}
		facts = append(facts, out.Paint(Yellow, "leftover")+" ("+advice+")")
	}
	if object.Drift != "" {
		facts = append(facts, out.Paint(Yellow, "drift: ")+Printable(object.Drift))
	}
	return facts
}

// History prints an instance's runs as a table.
func History(out Stream, history []deploy.Revision) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	rows := Stream{Writer: table}
	rows.Linef("REVISION\tSTARTED\tOPERATION\tSTATUS\tBY\tNOTE")
	for _, run := range history {
		restorable := "-"
		if run.Restorable {
			restorable = "can be rolled back to"
		}
		rows.Linef("%d\t%s\t%s\t%s\t%s\t%s", run.Number, run.Started.Local().Format(time.DateTime),
			describeRun(run), run.Status, run.By, cmp.Or(Printable(run.Message), restorable))
	}
	return table.Flush()
}

func describeRun(run deploy.Revision) string {
	if run.Restores != 0 {
		return fmt.Sprintf("%s to %d", run.Operation, run.Restores)
	}
	return run.Operation
}
