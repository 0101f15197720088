package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/text"
)

// UpSummary prints the last line of up: what became of the services, or in a dry run would.
func UpSummary(out Stream, results []deploy.Result, dryRun bool, took time.Duration) {
	installed, updated, unchanged := count{what: "installed"}, count{what: "updated"}, count{what: "unchanged"}
	if dryRun {
		installed.what, updated.what = "to install", "to update"
	}
	var failed, blocked []string
	for _, result := range results {
		switch {
		case result.BlockedBy != "":
			blocked = append(blocked, result.Service)
		case result.Status == engine.Failed:
			failed = append(failed, result.Service)
		case result.Operation == bundle.Init:
			installed.n++
		case result.Status == engine.Done || result.Differs:
			updated.n++
		default:
			unchanged.n++
		}
	}
	facts := counted(installed, updated, unchanged)
	if len(failed) > 0 {
		facts = append(facts, out.Paint(Red, fmt.Sprintf("%d failed (%s)", len(failed), strings.Join(failed, ", "))))
	}
	if len(blocked) > 0 {
		facts = append(facts, fmt.Sprintf("%d skipped (%s)", len(blocked), strings.Join(blocked, ", ")))
	}
	out.Linef("%s in %s: %s", out.Paint(Bold, text.Count(len(results), "service")), elapsed(took.Seconds()), strings.Join(facts, ", "))
}

type count struct {
	n    int
	what string
}

// counted words those of the counts that are not zero.
func counted(counts ...count) (facts []string) {
	for _, c := range slices.DeleteFunc(counts, func(c count) bool { return c.n == 0 }) {
		facts = append(facts, fmt.Sprintf("%d %s", c.n, c.what))
	}
	return facts
}
