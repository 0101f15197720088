package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/text"
)

func (a *app) lsCommand() *cli.Command {
	var everywhere, deleted bool
	return &cli.Command{
		Name: "ls", Usage: "list the instances that are installed",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "all-namespaces", Aliases: []string{"A"}, Usage: "look in every namespace", Destination: &everywhere},
			&cli.BoolFlag{Name: "deleted", Usage: "also list those that have been deleted, and not purged", Destination: &deleted},
		},
		Description: "Shows each one's revision, state, source, version, environment and age. It needs no checkout.\n" +
			"Without -n or -A, it looks in the namespace of the kubeconfig's context.\n\n" +
			"   planrun ls -A\n   planrun ls -n shop -o json",
		Action: func(ctx context.Context, command *cli.Command) error {
			if _, err := arguments(command, 0, 0); err != nil {
				return err
			}
			return a.on(ctx, "", planrun.Options{}, func(t target) error {
				namespace := cmp.Or(a.source.Namespace, t.cluster.Namespace())
				if everywhere {
					namespace = ""
				}
				listings, err := planrun.List(ctx, t.cluster, namespace, t.options)
				if err != nil {
					return err
				}
				return a.printListings(listings, namespace, deleted)
			})
		},
	}
}

func (a *app) printListings(all []planrun.Listing, namespace string, deleted bool) (err error) {
	shown := slices.DeleteFunc(slices.Clone(all), func(l planrun.Listing) bool { return l.State == planrun.StateDeleted && !deleted })
	switch {
	case a.wantsJSON():
		return report.Lines(a.out, "instance", shown...)
	case len(shown) > 0:
		err = report.Listings(a.out, shown)
	case namespace != "":
		a.progress.Linef("nothing is installed in the namespace %s; -A looks in all", namespace)
	default:
		a.progress.Linef("nothing is installed")
	}
	if hidden := len(all) - len(shown); hidden > 0 {
		a.progress.Linef("--deleted also lists %s that purge has yet to remove", text.Count(hidden, "instance"))
	}
	for _, listing := range shown {
		if listing.State == planrun.StateUnreadable {
			a.warn(listing.Message)
		}
	}
	return err
}
