package bundle_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/bundle/bundletest"
	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/secret"
)

// releasedDigest is what the first release computes for testdata/every-action.
// Instances store their digest, so any other would make all of them look out of date.
const releasedDigest = "e9d059955b61784ea8d8e0d1a91acc9d"

func TestDigestIsTheReleasedOneUntilAnInputChanges(t *testing.T) {
	for _, c := range []struct {
		name, file, old, fresh string
		same                   bool
	}{
		{"untouched", "taskserv.ncl", "", "", true},
		{"a comment in a manifest", "templates/job.yaml.j2", "kind: Job", "kind:   Job # migrates", true},
		{"a value", "taskserv.ncl", "length = 32", "length = 33", false},
		{"a manifest", "templates/job.yaml.j2", "Never", "OnFailure", false},
		{"a text file", "templates/motd.j2", "runs", "serves", false},
		{"a step's params", "manifest_plan.ncl", "replicas = 2", "replicas = 3", false},
		{"a program", "actions/notify", "notified", "told", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "shop")
			check(t, os.CopyFS(dir, os.DirFS("testdata/every-action")))
			text, err := os.ReadFile(filepath.Join(dir, c.file))
			check(t, err)
			if !strings.Contains(string(text), c.old) {
				t.Fatalf("%s lacks %q", c.file, c.old)
			}
			check(t, os.WriteFile(filepath.Join(dir, c.file), []byte(strings.Replace(string(text), c.old, c.fresh, 1)), 0o700))

			loader := load.New(load.Options{}, &secret.Mask{})
			loaded, err := loader.Taskserv(t.Context(), dir)
			check(t, err)
			b := loaded.Bundle(t.Context(), loader.ActionsFor)
			check(t, b.RequireComplete())
			if (b.Inputs == releasedDigest) != c.same {
				t.Errorf("the digest is %s and the released one %s; want the same: %t", b.Inputs, releasedDigest, c.same)
			}
		})
	}
}

func TestDigestCoversAnUploadedFile(t *testing.T) {
	source := filepath.Join(t.TempDir(), "motd")
	digestWith := func(content string) string {
		check(t, os.WriteFile(source, []byte(content), 0o600))
		return bundletest.Bundle(bundletest.Plan(bundle.Init, engine.Step{Action: "upload", Params: map[string]any{"source": source}})).Inputs
	}
	if one, again, other := digestWith("one"), digestWith("one"), digestWith("other"); one != again || one == other {
		t.Errorf("got %s and %s for the same content, and %s for another", one, again, other)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
