package bundle_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/bundle/bundletest"
	"github.com/planrun/planrun/internal/kube"
)

func TestABundleIsReadBackAsItWasSaved(t *testing.T) {
	apply := bundletest.Step("apply", kube.With(bundletest.Object(kube.Deployments, "app"), int64(1<<60+1), "spec", "replicas"))
	apply.SkipIfExists, apply.Delay, apply.Timeout = true, time.Second, time.Minute
	apply.Post = []engine.Step{{Action: "upload", ID: "binary", File: &engine.File{Name: "blob", Text: "\xff\x00"}, Params: map[string]any{
		"path": []any{engine.OutputRef{Step: "earlier", Key: "stdout"}, "<output earlier.stdout>"}, "size": json.Number("1.50"),
	}}}
	blank := engine.Step{Action: "apply", File: &engine.File{Name: "blank", Blank: true}, Params: map[string]any{}}
	plans := []*engine.Plan{bundletest.Plan("init", apply, blank), bundletest.Plan("update", apply), bundletest.Plan("restart")}
	for _, plan := range plans {
		plan.Dir, plan.Values = "/taskservs/app", map[string]any{"port": json.Number("80")}
	}
	before := bundletest.Bundle(plans...)
	before.Unrendered, before.UserValues = []bundle.Unrendered{{Operation: "backup", Reason: "a fault"}}, []string{"port"}

	saved, err := before.Save()
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(saved)
	if err != nil {
		t.Fatal(err)
	}
	var read bundle.Saved
	if err := json.Unmarshal(encoded, &read); err != nil {
		t.Fatal(err)
	}
	after, err := read.Open(actions.For)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(before, after, cmp.AllowUnexported(bundle.Operation{})); diff != "" {
		t.Error(diff)
	}
	if after.Task("init").Steps[0].File != after.Task("update").Steps[0].File {
		t.Error("the operations no longer share their file")
	}
}
