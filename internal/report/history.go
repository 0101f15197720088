package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/state"
)

// imagesListed bounds the images in a row of the history.
const imagesListed = 2

// History prints an instance's runs as a table.
func History(out Stream, history []deploy.Revision) error {
	var rows [][]string
	for _, run := range history {
		restorable := ""
		if run.Restorable {
			restorable = "can be rolled back to"
		}
		headline, _, _ := strings.Cut(run.Note, "\n")
		rows = append(rows, []string{
			strconv.Itoa(run.Number), run.Started.Local().Format(time.DateTime), describeRun(run), string(run.Status), run.By,
			describeCheckout(run.Checkout, 7), run.Version, briefImages(run.Images), headline, cmp.Or(run.Message, restorable),
		})
	}
	optional := []string{"COMMIT", "VERSION", "NEW IMAGES", "MESSAGE"}
	return Table(out, slices.Concat([]string{"REVISION", "STARTED", "OPERATION", "STATUS", "BY"}, optional, []string{"NOTE"}), rows, optional...)
}

func describeCheckout(checkout bundle.Checkout, digits int) string {
	commit := checkout.Commit[:min(len(checkout.Commit), digits)]
	switch {
	case commit == "":
		return ""
	case checkout.Dirty:
		return commit + " (dirty)"
	}
	return commit + " (clean)"
}

// briefImages leaves out the images' registries, and the ends of their digests.
func briefImages(changes []state.ImageChange) string {
	var images []string
	for _, change := range changes[:min(len(changes), imagesListed)] {
		image := path.Base(change.To)
		if name, digest, pinned := strings.Cut(image, "@sha256:"); pinned {
			image = name + "@" + digest[:min(len(digest), 12)]
		}
		images = append(images, image)
	}
	if more := len(changes) - imagesListed; more > 0 {
		images = append(images, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(images, ", ")
}

// Revision prints all that the history has of one run, and its values.
func Revision(out Stream, contents *deploy.Contents) error {
	run := contents.Revision
	out.Linef("%s: %s, %s, by %s at %s", out.Paint(Bold, fmt.Sprint("revision ", run.Number)), describeRun(run), run.Status, run.By, run.Started.Local().Format(time.DateTime))
	facts := [][2]string{
		{"error", run.Message}, {"message", run.Note}, {"commit", describeCheckout(run.Checkout, len(run.Commit))},
		{"source", strings.TrimSpace(run.Source + " " + run.Version)},
	}
	for _, change := range run.Images {
		facts = append(facts, [2]string{"image", strings.TrimPrefix(change.From+" -> "+change.To, " -> ")})
	}
	for _, fact := range facts {
		if fact[1] != "" {
			out.Linef("%-8s %s", fact[0]+":", strings.ReplaceAll(Printable(fact[1]), "\n", "\n         "))
		}
	}
	if contents.Values == nil {
		return nil
	}
	values, err := manifest.Marshal(map[string]any{"values": contents.Values})
	out.Linef("%s", Printable(strings.TrimSuffix(string(values), "\n")))
	return err
}

// Differences prints how two revisions differ.
func Differences(out Stream, differences []deploy.Difference) {
	for _, difference := range differences {
		out.Linef("%s", out.Paint(Bold, fmt.Sprintf("%s %s", Printable(difference.Object), difference.Change)))
		out.Diff(difference.Diff)
	}
	if len(differences) == 0 {
		out.Linef("no differences")
	}
}
