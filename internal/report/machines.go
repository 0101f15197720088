package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/text"
)

// Machines prints a cluster's status.
func Machines(out Stream, status cluster.Status) {
	var lines strings.Builder
	table := tabwriter.NewWriter(&lines, 0, 0, 2, ' ', 0)
	if len(status.Machines) > 0 {
		fmt.Fprintln(table, "MACHINE\tHOST\tADDRESS\tPHASE\tVERSION\t")
	}
	for _, m := range status.Machines {
		if m.Added {
			m.Note = strings.TrimSuffix("added over HTTP; "+m.Note, "; ")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", m.Name, cmp.Or(m.Host, "-"), cmp.Or(m.Address, "-"), m.Phase, cmp.Or(m.Version, "-"), m.Note)
	}
	_ = table.Flush() // a Builder takes everything
	for line := range strings.Lines(Printable(lines.String())) {
		out.Linef("%s", strings.TrimSuffix(line, "\n"))
	}
	switch {
	case status.Busy:
		out.Linef("a run is changing %s", status.Name)
	case status.Trouble != "":
		out.Linef("%s %s", out.Paint(Yellow, "warning:"), Printable(status.Trouble))
	case status.Steps > 0:
		out.Linef("%s is %s from its declaration; see `planrun cluster plan`", status.Name, text.Count(status.Steps, "step"))
	default:
		out.Linef("%s is as declared", status.Name)
	}
}
