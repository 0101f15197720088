package actions

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
)

// A kubeAction is an action on the cluster, with params of type P.
type kubeAction[P any] struct {
	file fileUse
	// effects says what a step does to the objects of its file.
	effects func(plan *engine.Plan, params P) engine.Effects
	// check, if set, finds the faults that P's type cannot.
	check func(step *engine.Step, params P) error
	// do is the preview too, unless that is set: a preview's writes are dry runs.
	do, preview stepFunc[P]
}

type stepFunc[P any] func(ctx context.Context, s stepRun, params P) ([]engine.Change, error)

// always is for effects that depend on neither the plan nor the params.
func always[P any](effects engine.Effects) func(*engine.Plan, P) engine.Effects {
	return func(*engine.Plan, P) engine.Effects { return effects }
}

type (
	fileUse  int
	noParams struct{}
)

const (
	needsFile fileUse = iota
	mayHaveFile
	hasNoFile
)

func (a kubeAction[P]) Check(step *engine.Step) error {
	params, err := decodeParams[P](step.Params)
	if err != nil {
		return err
	}
	if err := checkFile(step, a.file); err != nil || a.check == nil {
		return err
	}
	return a.check(step, params)
}

func (a kubeAction[P]) Effects(plan *engine.Plan, step *engine.Step) engine.Effects {
	params, _ := decodeParams[P](step.Params) // Check reports a fault
	effects := a.effects(plan, params)
	effects.Objects = step.File
	return effects
}

func (a kubeAction[P]) Preview(ctx context.Context, call *engine.Call) ([]engine.Change, error) {
	if a.preview != nil {
		return a.call(ctx, call, a.preview)
	}
	return a.call(ctx, call, a.do)
}

func (a kubeAction[P]) Run(ctx context.Context, call *engine.Call) (engine.Result, error) {
	changes, err := a.call(ctx, call, a.do)
	for _, change := range changes {
		call.Changed(change)
	}
	return summarize(changes), err
}

func (a kubeAction[P]) call(ctx context.Context, call *engine.Call, do stepFunc[P]) ([]engine.Change, error) {
	s, err := stepRunOf(call, a.Effects(call.Plan, call.Step))
	if err != nil {
		return nil, err
	}
	params, err := decodeParams[P](call.Params)
	if err != nil {
		return nil, err
	}
	return do(ctx, s, params)
}

func checkFile(step *engine.Step, use fileUse) error {
	switch {
	case step.File == nil && use == needsFile:
		return errors.New("it needs a `file`")
	case step.File == nil:
		return nil
	case use == hasNoFile:
		return errors.New("it takes no `file`")
	}
	return bundle.CheckFile(step.File)
}

// summarize counts changes by verb. A step that kept all its objects was skipped.
func summarize(changes []engine.Change) engine.Result {
	counts := map[engine.Verb]int{}
	var verbs []engine.Verb
	for _, change := range changes {
		if counts[change.Verb]++; counts[change.Verb] == 1 {
			verbs = append(verbs, change.Verb)
		}
	}
	result := engine.Result{Skipped: counts[engine.Kept] == len(changes)}
	switch len(changes) {
	case 0:
		result.Summary = "nothing to act on"
	case 1:
		result.Summary = changes[0].String()
	default:
		parts := make([]string, len(verbs))
		for i, verb := range verbs {
			parts[i] = fmt.Sprintf("%d %s", counts[verb], verb)
		}
		result.Summary = strings.Join(parts, ", ")
	}
	return result
}
