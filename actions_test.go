package planrun_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

// A writer is an embedder's action, which applies or deletes its step's file.
type writer struct{ deletes bool }

func (writer) Check(*engine.Step) error { return nil }

func (w writer) Effects(_ *engine.Plan, step *engine.Step) engine.Effects {
	return engine.Effects{Objects: step.File, Creates: !w.deletes, Deletes: w.deletes}
}

func (w writer) Preview(ctx context.Context, call *engine.Call) ([]engine.Change, error) {
	if w.deletes {
		return actions.Delete(ctx, call, call.Step.File)
	}
	return actions.Apply(ctx, call, call.Step.File)
}

func (w writer) Run(ctx context.Context, call *engine.Call) (engine.Result, error) {
	changes, err := w.Preview(ctx, call)
	for _, change := range changes {
		call.Changed(change)
	}
	return engine.Result{}, err
}

// An actionFunc declares nothing, and cannot be previewed.
type actionFunc func(context.Context, *engine.Call) error

func (actionFunc) Check(*engine.Step) error { return nil }

func (f actionFunc) Run(ctx context.Context, call *engine.Call) (engine.Result, error) {
	return engine.Result{}, f(ctx, call)
}

func TestObjectsOfACustomActionAreManagedLikeAnyOthers(t *testing.T) {
	for name, custom := range map[string]engine.Actions{
		"declaring its effects": {"put": writer{}, "drop": writer{deletes: true}},
		"a renamed built-in":    {"put": actions.Builtin()["apply"], "drop": actions.Builtin()["delete"]},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.actions = custom
			p.template("extra", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\n")
			p.plan(`init = [on 'put "config", on 'put "extra"], update = init`)
			p.run("init", planrun.Options{DryRun: true}, "ConfigMap/app created, ConfigMap/extra created")
			p.wantExists(kube.Namespaces, p.namespace, false)
			p.run("init", planrun.Options{}, "ConfigMap/app created, ConfigMap/extra created")

			p.editConfig("app")
			instance := p.load().Instance()
			status, err := planrun.Status(t.Context(), p.cluster, instance, planrun.Options{})
			if err != nil || status.Objects[0].Drift == "" || status.Objects[1].Drift != "" {
				t.Errorf("got %+v and %v, want drift in app alone", status, err)
			}

			p.plan(`init = [on 'put "config"], update = init, delete = [on 'drop "config"]`)
			p.run("update", planrun.Options{Prune: true, ForceConflicts: true}, "ConfigMap/app updated, ConfigMap/extra deleted")
			p.check(errorOf(planrun.Rollback(t.Context(), p.cluster, instance, 0, planrun.Options{})))
			p.wantExists(kube.ConfigMaps, "extra", true)

			p.run("delete", planrun.Options{}, "ConfigMap/app deleted")
			p.wantExists(kube.ConfigMaps, "app", false)
		})
	}
}

func TestAGuardStopsACustomAction(t *testing.T) {
	p := newProject(t)
	p.actions = engine.Actions{"drop": writer{deletes: true}, "sneak": actionFunc(func(ctx context.Context, call *engine.Call) error {
		return errorOf(actions.Delete(ctx, call, call.Step.File))
	})}
	p.plan(`
		init = [on 'apply "claim", { action = 'protect-volume, params.pvc = "data" }],
		delete = [on 'drop "claim"],
		undeclared = [on 'sneak "claim"]`)
	p.check(errorOf(p.try("init", planrun.Options{})))

	for _, c := range []struct {
		operation             string
		noPreflight, foreseen bool
	}{{"delete", false, true}, {"delete", true, false}, {"undeclared", false, false}} {
		_, err := p.try(c.operation, planrun.Options{NoPreflight: c.noPreflight})
		_, foreseen := errors.AsType[*planrun.PreflightError](err)
		if refusal := as[*planrun.GuardError](t, err); refusal.Reason != "protected" || foreseen != c.foreseen {
			t.Errorf("%+v: got %q: %v", c, refusal.Reason, err)
		}
		if claim := p.get(kube.Claims, "data"); claim == nil || claim.GetDeletionTimestamp() != nil {
			t.Fatalf("%+v deleted the claim", c)
		}
	}

	p.check(errorOf(planrun.Unprotect(t.Context(), p.cluster, p.load().Instance(), planrun.Options{})))
	p.run("delete", planrun.Options{}, "PersistentVolumeClaim/data deleted")
}

func TestAnActionMayApplyObjectsThatItMakesUp(t *testing.T) {
	p := newProject(t)
	p.actions = engine.Actions{"generate": actionFunc(func(ctx context.Context, call *engine.Call) error {
		return errorOf(actions.Apply(ctx, call, fileOf(kube.ConfigMaps.Ref("", "generated").New())))
	})}
	p.plan(`init = [{ action = 'generate }]`)
	p.run("init", planrun.Options{DryRun: true}, "generate ran")
	p.run("init", planrun.Options{Prune: true}, "")
	p.wantExists(kube.ConfigMaps, "generated", true)
}

func TestWhatACustomActionReportsIsMasked(t *testing.T) {
	p := newProject(t)
	p.actions = engine.Actions{"blab": actionFunc(func(_ context.Context, call *engine.Call) error {
		call.Changed(engine.Change{Object: "https://example.com/?token=" + token, Verb: engine.Updated, Note: token, Diff: "+" + token})
		return nil
	})}
	p.plan(`init = [{ action = 'blab }]`)
	var reported engine.Event
	result, err := p.try("init", planrun.Options{Report: func(event engine.Event) {
		if event.Type == engine.EventObject {
			reported = event
		}
	}})
	p.check(err)
	change := result.Changes[0]
	for _, text := range []string{change.Object, change.Note, change.Diff, reported.Object, reported.Message, reported.Diff} {
		wantMasked(t, "a change", text)
	}
}

func TestACustomActionOnObjectsNeedsTheClusterBesideStepsOnHosts(t *testing.T) {
	p := newProject(t)
	p.actions = engine.Actions{"put": writer{}, "wait-ssh": actionFunc(func(context.Context, *engine.Call) error { return nil })}
	p.plan(`init = [{ action = 'wait-ssh, params.host = "unused" }, on 'put "config"]`)
	p.run("init", planrun.Options{}, "ConfigMap/app created")
}

func fileOf(object *kube.Object) *engine.File {
	return &engine.File{Name: "file", Path: "file.yaml", Documents: []engine.Document{{Content: object.Object}}}
}

func (p *project) onCluster(all engine.Actions, steps ...engine.Step) error {
	plan := &engine.Plan{Name: "app", Namespace: p.namespace, Operation: "init", Dir: p.dir, Steps: steps}
	runner := engine.Runner{Actions: actions.For(plan)}
	maps.Copy(runner.Actions, all)
	return actions.OnCluster(p.t.Context(), sandboxtest.Shared(p.t).Config, runner, plan)
}

func TestOnClusterRunsEveryStepThatHasNoNumber(t *testing.T) {
	p := newProject(t)
	p.write("actions/count", "#!/bin/sh\nprintf x >>ran\n")
	count := engine.Step{Action: "count"}
	p.check(p.onCluster(nil, count, engine.Step{Action: "count", Post: []engine.Step{count}}))
	if ran, err := os.ReadFile(filepath.Join(p.dir, "ran")); string(ran) != "xxx" {
		t.Errorf("got %q and %v, want three runs", ran, err)
	}
}

func TestOnClusterGivesProgramsItsOwnCluster(t *testing.T) {
	p := newProject(t)
	p.write("actions/create", "#!/bin/sh\nkubectl --cache-dir cache create configmap from-program -n $NS\n")
	p.check(p.onCluster(nil, engine.Step{Action: "create"}))
	p.wantExists(kube.ConfigMaps, "from-program", true)
}

func TestOnClusterMasksErrors(t *testing.T) {
	p := newProject(t)
	secret := kube.With(kube.Secrets.Ref("", "token").New(), token, "stringData", "token")
	fail := actionFunc(func(context.Context, *engine.Call) error { return errors.New("cannot log in with " + token) })
	err := p.onCluster(engine.Actions{"fail": fail}, engine.Step{Action: "apply", File: fileOf(secret)}, engine.Step{Action: "fail"})
	wantMasked(t, "the StepError", as[*engine.StepError](t, err).Error())
	wantMasked(t, "the error", err.Error())
}

func TestOnClusterRunsABuiltInActionUnderAnotherName(t *testing.T) {
	p := newProject(t)
	file := fileOf(kube.ConfigMaps.Ref("", "app").New())
	// A wrapper hides the effects, as one written for the first release does.
	wrapped := struct{ engine.Action }{actions.Builtin()["apply"]}
	p.check(p.onCluster(engine.Actions{"put": wrapped}, engine.Step{Action: "put", File: file}))
	p.wantExists(kube.ConfigMaps, "app", true)
	p.check(p.onCluster(engine.Actions{"drop": actions.Builtin()["delete"]}, engine.Step{Action: "drop", File: file}))
	p.wantExists(kube.ConfigMaps, "app", false)
}
