package planrun_test

import (
	"errors"
	"testing"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

func TestBadInputIsAnInputError(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [on 'apply "config"], typo = [on 'aply "config"], broken = [on 'apply "missing"]`)
	ctx, service := t.Context(), p.load()
	load := func(name string, values map[string]any) error {
		return errorOf(planrun.Load(ctx, name, planrun.LoadOptions{Dir: p.dir, Values: values}))
	}
	apply := func(operation string, options planrun.Options) error {
		return errorOf(planrun.Apply(ctx, p.cluster, service, operation, options))
	}
	for name, err := range map[string]error{
		"no such taskserv":          load("absent", nil),
		"no such value":             load("app", map[string]any{"seting": 1}),
		"a value that is not JSON":  load("app", map[string]any{"setting": func() {}}),
		"no workspace":              errorOf(planrun.LoadWorkspace(ctx, planrun.LoadOptions{Dir: p.dir})),
		"no such operation":         apply("install", planrun.Options{}),
		"no such action":            apply("typo", planrun.Options{}),
		"no such template":          apply("broken", planrun.Options{}),
		"pruning without rendering": apply("init", planrun.Options{Prune: true}),
		"no instance":               errorOf(planrun.Status(ctx, p.cluster, planrun.Instance{}, planrun.Options{})),
	} {
		if _, ok := errors.AsType[*planrun.InputError](err); !ok {
			t.Errorf("%s: got %v, want an InputError", name, err)
		}
	}
	if _, err := planrun.Apply(ctx, nil, service, "init", planrun.Options{}); !errors.Is(err, planrun.ErrNoCluster) {
		t.Errorf("got %v, want ErrNoCluster", err)
	}
	p.wantExists(kube.Namespaces, p.namespace, false)
}

func errorOf[T any](_ T, err error) error { return err }

func TestAConflictNamesItsFieldAndManager(t *testing.T) {
	p := newProject(t)
	p.run("init", planrun.Options{}, "ConfigMap/app created")
	p.editConfig("app")

	result, err := p.try("update", planrun.Options{})
	conflicts := as[*planrun.ConflictError](t, as[*planrun.PreflightError](t, err)).Conflicts
	if len(conflicts) != 1 || conflicts[0].Field != ".data.setting" || conflicts[0].Manager != "someone" || result.Status != engine.Failed {
		t.Errorf("got %+v and the status %s", conflicts, result.Status)
	}
	p.run("update", planrun.Options{ForceConflicts: true}, "ConfigMap/app updated")
}

func TestAnErrorIsMaskedWhicheverTypeItIsTakenAs(t *testing.T) {
	p := newProject(t)
	// The server quotes the value that it refuses.
	p.template("service", "apiVersion: v1\nkind: Service\nmetadata: {name: app}\nspec:\n  ports: [{port: 80}]\n  type: {{ taskserv.token }}\n")
	p.plan(`init = [on 'apply "service"]`)

	var finished engine.Event
	result, err := p.try("init", planrun.Options{Report: func(event engine.Event) { finished = event }})
	wantMasked(t, "the PreflightError", as[*planrun.PreflightError](t, err).Error())
	wantMasked(t, "the StepError", as[*engine.StepError](t, err).Error())
	wantMasked(t, "the error", err.Error())
	wantMasked(t, "the result", result.Message)
	wantMasked(t, "the last event", finished.Message)

	_, err = p.try("init", planrun.Options{NoPreflight: true})
	wantMasked(t, "the StepError of a run", as[*engine.StepError](t, err).Error())
}
