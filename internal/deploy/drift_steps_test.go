package deploy_test

import (
	"strings"
	"testing"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/bundle/bundletest"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// describe gives each step as its action, its file and its objects' names. A ? marks skip_if_exists.
func describe(steps []engine.Step) string {
	var lines []string
	for _, step := range steps {
		line := step.Title()
		if step.SkipIfExists {
			line += "?"
		}
		for _, manifest := range bundle.ManifestsIn(step.File, "") {
			line += " " + manifest.Name
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func TestDriftStepsHoldWhatThePlansLeaveBehind(t *testing.T) {
	type steps = []engine.Step
	a, b := bundletest.Object(kube.ConfigMaps, "a"), bundletest.Object(kube.ConfigMaps, "b")
	on := func(action, file string, objects ...*kube.Object) engine.Step {
		step := bundletest.Step(action, objects...)
		step.File.Name = file
		return step
	}
	keep := func(step engine.Step) engine.Step {
		step.SkipIfExists = true
		return step
	}
	protect := func(claim any) engine.Step {
		return engine.Step{Action: "protect-volume", Params: map[string]any{"pvc": claim}}
	}
	first, later, keypair := on("apply", "first", a), on("apply", "later", a), engine.Step{Action: "bootstrap-keypair"}
	for _, c := range []struct {
		name             string
		init, update     steps
		last             string
		byUpdate, byInit string
	}{
		{"what only init applies", steps{on("apply", "both", a, b)}, steps{later}, bundle.Update, "apply later a", "apply both b"},
		{"init's manifest is in force until an update", steps{first}, steps{later}, bundle.Init, "apply first a", ""},
		{"what init skips and update enforces", steps{keep(first)}, steps{first}, bundle.Init, "apply first a", ""},
		{"what update only creates", steps{first}, steps{keep(later)}, bundle.Update, "apply later? a", "apply first a"},
		{"the last apply wins", nil, steps{first, later}, bundle.Update, "apply later a", ""},
		{"deleted and made again", nil, steps{on("delete", "first", a), later}, bundle.Update, "apply later a", ""},
		{"made and deleted", steps{first}, steps{later, on("delete", "later", a)}, bundle.Update, "", ""},
		{"a recreate is an apply", nil, steps{on("recreate", "later", a)}, bundle.Update, "apply later a", ""},
		{"a Job may go, but not its ConfigMap", nil, steps{on("job", "job", bundletest.Object(kube.Jobs, "migrate"), b)}, bundle.Update, "apply job b", ""},
		{"restarts and waits leave nothing", nil, steps{on("rollout-restart", "web", a), {Action: "wait-ready"}}, bundle.Update, "", ""},
		{"keys and protection, once each", steps{keypair, protect("data")}, steps{protect("data")}, bundle.Update, "protect-volume", "bootstrap-keypair"},
		{"a claim that only a run can name", nil, steps{protect(engine.OutputRef{Step: "s", Key: "stdout"})}, bundle.Update, "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			plans := bundletest.Bundle(bundletest.Plan(bundle.Init, c.init...), bundletest.Plan(bundle.Update, c.update...))
			record := &state.Record{
				Inventory: []state.Entry{{ID: kube.IDOf(a)}},
				History:   []state.Revision{{Operation: c.last, Deploys: true, Status: engine.Done}},
			}
			byUpdate, byInit := deploy.DriftSteps(record, plans.Task(bundle.Init), plans.Task(bundle.Update))
			if describe(byUpdate) != c.byUpdate || describe(byInit) != c.byInit {
				t.Errorf("got %q by update and %q by init, want %q and %q", describe(byUpdate), describe(byInit), c.byUpdate, c.byInit)
			}
		})
	}
}
