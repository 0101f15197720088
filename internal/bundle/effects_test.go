package bundle_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/bundle/bundletest"
	"github.com/planrun/planrun/internal/kube"
)

// This test is here because those of the package actions need servers.
func TestEachActionDeclaresItsEffects(t *testing.T) {
	type params = map[string]any
	file := bundletest.Step("", bundletest.Object(kube.Deployments, "web")).File
	opaque, onHost := engine.Effects{Opaque: true}, engine.Effects{OnHost: true, Opaque: true}
	plan := bundletest.Plan(bundle.Init)
	plan.Dir, plan.Values = "testdata/every-action", params{"credentials": params{"password": params{}}}

	untested := actions.Builtin()
	for _, c := range []struct {
		action string
		file   *engine.File
		params params
		want   engine.Effects
	}{
		{"apply", file, nil, engine.Effects{Objects: file, Creates: true}},
		{"recreate", file, nil, engine.Effects{Objects: file, Creates: true, Replaces: true}},
		{"delete", file, nil, engine.Effects{Objects: file, Deletes: true}},
		{"rollout-restart", file, nil, engine.Effects{Objects: file, Restarts: true, OneTime: true}},
		{"rollout-restart", file, params{"if_changed": true}, engine.Effects{Objects: file, Restarts: true, OnConfigChange: true, OneTime: true}},
		{"scale", file, params{"replicas": 0}, engine.Effects{Objects: file, Scales: true}},
		{"wait-ready", nil, nil, engine.Effects{Waits: true}},
		{"wait-ready", file, params{"replace_stale_pods": true}, engine.Effects{Objects: file, Waits: true, ReplacesStalePods: true}},
		{"job", file, nil, engine.Effects{Objects: file, Creates: true, OneTime: true, Opaque: true}},
		{"exec", file, nil, engine.Effects{Objects: file, OneTime: true, Opaque: true}},
		{"bootstrap-keypair", nil, nil, engine.Effects{Secret: "app-keypair"}},
		{"create-credentials", nil, nil, engine.Effects{Secret: "app-credentials"}},
		{"protect-volume", nil, params{"pvc": "data"}, engine.Effects{Claim: "data"}},
		{"chart.hook", file, nil, engine.Effects{Objects: file, Creates: true, Transient: true, OneTime: true, Opaque: true}},
		{"chart.generated", file, nil, engine.Effects{Secret: "planrun.app.generated"}},
		{"chart.notes", file, nil, engine.Effects{}},

		// A file that goes to a host holds no objects of the instance's, whatever it looks like.
		{"upload", file, nil, onHost},
		{"upload", nil, params{"source": "motd"}, engine.Effects{OnHost: true, Opaque: true, Inputs: []string{"testdata/every-action/motd"}}},
		{"script", file, nil, onHost},
		{"wait-ssh", nil, nil, onHost},
		{"fetch", nil, nil, onHost},
		{"systemd", nil, nil, onHost},
		{"wait-node", nil, nil, opaque},
		{"label-node", nil, nil, opaque},
		{"cordon", nil, nil, opaque},
		{"drain", nil, nil, opaque},

		{"notify", file, nil, engine.Effects{OneTime: true, Opaque: true, Inputs: []string{"testdata/every-action/actions/notify"}}},
	} {
		delete(untested, c.action)
		got := actions.For(plan).Effects(plan, &engine.Step{Action: c.action, File: c.file, Params: c.params})
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s %v (-want +got):\n%s", c.action, c.params, diff)
		}
	}
	for name := range untested {
		t.Errorf("the table lacks %s", name)
	}
}

func TestAnOperationKnowsWhatEarlierStepsLeave(t *testing.T) {
	config, namespace := bundletest.Object(kube.ConfigMaps, "config"), bundletest.Object(kube.Namespaces, "shop")
	apply := bundletest.Step("apply", config, namespace)
	apply.Post = []engine.Step{bundletest.Step("delete", config)}
	blank := engine.Step{Action: "delete", File: &engine.File{Blank: true}, Post: []engine.Step{bundletest.Step("delete", namespace)}}
	task := bundletest.Bundle(bundletest.Plan(bundle.Init, apply, blank, bundletest.Step("wait-ready", config))).Task(bundle.Init)

	for _, c := range []struct {
		object           *kube.Object
		before           int
		created, deleted bool
	}{
		{config, 0, false, false},
		{config, 1, true, false},
		{config, 2, false, true},
		{config, 3, false, true},
		{namespace, 3, true, false},
	} {
		id := kube.IDOf(c.object)
		if created, deleted := task.CreatedBefore(id, c.before), task.DeletedBefore(id, c.before); created != c.created || deleted != c.deleted {
			t.Errorf("%s before step %d: created %t and deleted %t, want %t and %t", id, c.before, created, deleted, c.created, c.deleted)
		}
	}
}
