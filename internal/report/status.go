package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/workspace"
)

// Status prints all of an instance's status, and a verdict.
func Status(out Stream, status *deploy.Status) {
	out.Linef("%s on %s", headlineOf(out, status), status.Target)
	writeDetails(out, status, true)
	if status.Installed {
		out.Linef("%s", verdictOf(out, status))
	}
}

// Statuses prints a line for each service, and under it what is wrong, or with all everything.
func Statuses(out Stream, statuses []*deploy.Status, all bool) {
	width := 0
	for _, status := range statuses {
		width = max(width, len(headlineOf(out, status)))
	}
	for _, status := range statuses {
		headline := headlineOf(out, status)
		out.Linef("%s%*s  %s", headline, width-len(headline), "", verdictOf(out, status))
		writeDetails(out, status, all)
	}
}

// StatusSummary ends a workspace's status: a line for each orphan, and a verdict.
func StatusSummary(out Stream, target string, statuses []*deploy.Status, orphans []workspace.Orphan) {
	for _, orphan := range orphans {
		out.Linef("%s %s", out.Paint(Yellow, Printable(cmp.Or(orphan.Service, orphan.Name))+":"), Printable(orphan.Advice))
	}
	var troubled []string
	for _, status := range statuses {
		if status.Differs() {
			troubled = append(troubled, status.Service)
		}
	}
	verdict := out.Paint(Green, "all healthy")
	if len(troubled) > 0 {
		verdict = fmt.Sprintf("%d healthy, %s (%s)", len(statuses)-len(troubled),
			out.Paint(Red, fmt.Sprintf("%d not", len(troubled))), strings.Join(troubled, ", "))
	}
	if len(orphans) > 0 {
		verdict += "; " + out.Paint(Yellow, text.Count(len(orphans), "instance")+" that planrun.ncl no longer has")
	}
	out.Linef("%s on %s: %s", out.Paint(Bold, text.Count(len(statuses), "service")), target, verdict)
}

func headlineOf(out Stream, status *deploy.Status) string {
	subject := status.Namespace + "/" + status.Name
	if status.Service != "" {
		subject = status.Service + ": " + subject
	}
	if !status.Installed {
		return out.Paint(Bold, subject) + " is not installed"
	}
	return fmt.Sprintf("%s is at revision %d", out.Paint(Bold, subject), status.Revision)
}

// verdictOf counts what is wrong with an instance. It is empty for one that is not installed.
func verdictOf(out Stream, status *deploy.Status) string {
	if !status.Installed {
		return ""
	}
	var unready, drifted, leftover int
	for _, object := range status.Objects {
		if !object.Ready {
			unready++
		}
		if object.Drift != "" {
			drifted++
		}
		if object.Leftover {
			leftover++
		}
	}
	facts := counted(count{unready, "not ready"}, count{drifted, "drifted"}, count{leftover, "left over"})
	if len(status.Problems) > 0 {
		facts = append(facts, text.Count(len(status.Problems), "warning"))
	}
	if len(facts) == 0 {
		return out.Paint(Green, "healthy") + ", " + text.Count(len(status.Objects), "object")
	}
	return out.Paint(Red, "needs attention") + ": " + strings.Join(facts, ", ")
}

func writeDetails(out Stream, status *deploy.Status, all bool) {
	if run := status.LastRun; run != nil && (all || run.Status != engine.Done) {
		out.Linef("  last run: %s, %s, by %s at %s", describeRun(*run), run.Status, run.By, run.Started.Local().Format(time.DateTime))
		if run.Message != "" {
			out.Linef("    %s", Printable(run.Message))
		}
	}
	if status.LockedBy != "" {
		out.Linef("  locked by %s", status.LockedBy)
	}
	objects := slices.DeleteFunc(slices.Clone(status.Objects), func(object deploy.ObjectStatus) bool { return !all && !object.Differs() })
	width := 0
	for _, object := range objects {
		width = max(width, len(object.Object))
	}
	for _, object := range objects {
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

func describeRun(run deploy.Revision) string {
	if run.Restores != 0 {
		return fmt.Sprintf("%s to %d", run.Operation, run.Restores)
	}
	return run.Operation
}
