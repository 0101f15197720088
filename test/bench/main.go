// Command bench times planrun, Helm, Helmfile and kubectl, as whole processes, on the same
// objects and the same sandbox. docs/performance.md gives the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

func main() {
	klog.SetLogger(logr.Discard())
	rows := flag.String("rows", strings.Join(namesOf(contests(load{})), ","), "the `NAMES` of the contests to run")
	only := flag.String("tools", "", "run only the entrants with these `NAMES`, such as planrun,kubectl")
	rounds := flag.Int("rounds", 0, "how many timed rounds each contest has, instead of its own number")
	realChart := load{chart: "real", kind: "chart", instances: 1}
	flag.StringVar(&realChart.path, "chart", "", "the absolute `PATH` of a real chart, for the contest \"real\"")
	flag.StringVar(&realChart.values, "values", "", "the absolute `PATH` of a YAML file of values for that chart")
	flag.Parse()

	if (realChart.path == "") != (realChart.values == "") {
		fmt.Fprintln(os.Stderr, "bench: -chart and -values go together; a file of {} means the defaults")
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, contests(realChart), strings.Split(*rows, ","), *only, *rounds)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, all []contest, rows []string, only string, rounds int) error {
	if rounds < 0 || flag.NArg() > 0 {
		return errors.New("bad usage; see -help")
	}
	var chosen []contest
	for _, name := range rows {
		i := slices.Index(namesOf(all), name)
		if i < 0 {
			return fmt.Errorf("there is no contest %q; there are %s", name, strings.Join(namesOf(all), ", "))
		}
		c := all[i]
		c.rounds = cmp.Or(rounds, c.rounds)
		c.entrants = slices.DeleteFunc(c.entrants, func(e entrant) bool {
			return only != "" && !slices.Contains(strings.Split(only, ","), e.name)
		})
		if len(c.entrants) == 0 {
			return fmt.Errorf("the contest %s has none of the entrants %s", name, only)
		}
		chosen = append(chosen, c)
	}

	dir, err := unpack()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, c := range chosen {
		results, err := c.hold(ctx, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		printResults(os.Stdout, c, results)
	}
	return nil
}

func namesOf(contests []contest) (names []string) {
	for _, c := range contests {
		names = append(names, c.name)
	}
	return names
}
