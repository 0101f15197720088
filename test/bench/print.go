package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

func printResults(out io.Writer, c contest, all results) {
	for p, phase := range c.phases {
		fmt.Fprintf(out, "%s (-rows %s -rounds %d)\n", phase.title, c.name, c.rounds)
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
		fmt.Fprintln(table, "\tmedian\tfastest\tslowest\tCPU\trequests\tpeak MiB\tstored KiB\tratio\t")
		ratios := map[string]float64{}
		for e, entrant := range c.entrants {
			s := all[p][e]
			walls := s.sorted(wall)
			ratios[entrant.name] = float64(median(all[p][0].sorted(wall))) / float64(median(walls))
			fmt.Fprintf(table, "%s\t%.3fs\t%.3fs\t%.3fs\t%.3fs\t%d\t%d\t%d\t%.3f\t\n", entrant.name,
				median(walls).Seconds(), walls[0].Seconds(), walls[len(walls)-1].Seconds(), median(s.sorted(cpu)).Seconds(),
				s.audited.requests, s.audited.peakKiB>>10, s.audited.storedKiB, ratios[entrant.name])
		}
		_ = table.Flush()

		verdict := map[bool]string{true: "met", false: "MISSED"}
		for _, t := range phase.targets {
			peak := all[p][0].audited.peakKiB
			switch ratio, ran := ratios[t.rival]; {
			case c.entrants[0].name != "planrun":
			case ran:
				fmt.Fprintf(out, "  at most %g × %s: %s\n", t.times, t.rival, verdict[ratio <= t.times])
			case t.mib > 0 && peak > 0:
				fmt.Fprintf(out, "  under %d MiB: %s\n", t.mib, verdict[peak>>10 < t.mib])
			}
		}
		fmt.Fprintln(out)
	}
}

func wall(s sample) time.Duration { return s.wall }
func cpu(s sample) time.Duration  { return s.cpu }

func (s standing) sorted(of func(sample) time.Duration) (times []time.Duration) {
	for _, sample := range s.timed {
		times = append(times, of(sample))
	}
	slices.Sort(times)
	return times
}

func median(sorted []time.Duration) time.Duration {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
