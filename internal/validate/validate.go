// Package validate finds, offline, all that is wrong with a taskserv: what would
// stop a run, and what would let one succeed and still do the wrong thing.
package validate

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/taskserv"
)

// A Fault is one thing to fix.
type Fault struct {
	// Message begins with the file, and holds no secrets.
	Message string
	// Case names the first test case that shows the fault, if the defaults do not.
	Case string
	// Service is the workspace's that has the fault, if it is one's alone.
	Service string
	// NeedsValues means that the taskserv lacks a required value, which a workspace may give it.
	NeedsValues bool
}

// Folder checks every operation with the defaults and with each test case's
// values, which between them should reach every branch.
func Folder(ctx context.Context, loader taskserv.Loader, folder *taskserv.Folder) []Fault {
	v := &validation{folder: folder, used: map[string]bool{}, mask: loader.Mask}
	cases, err := folder.Cases()
	v.add(err)
	loaded, err := loader.Load(ctx, taskserv.Request{Folder: folder})
	if _, required := errors.AsType[*taskserv.RequiredError](err); !required || len(cases) == 0 {
		v.check(ctx, loaded, err)
	}
	for _, c := range cases {
		v.testCase = c.Name
		loaded, err := loader.LoadCase(ctx, c)
		v.check(ctx, loaded, err)
	}
	return v.finish()
}

// Request checks every operation with one set of values.
func Request(ctx context.Context, loader taskserv.Loader, request taskserv.Request) []Fault {
	v := &validation{folder: request.Folder, used: map[string]bool{}, mask: loader.Mask}
	loaded, err := loader.Load(ctx, request)
	v.check(ctx, loaded, err)
	return v.finish()
}

type validation struct {
	folder   *taskserv.Folder
	mask     *secret.Mask
	testCase string
	faults   []Fault
	// used holds the paths of the templates that steps name. It is incomplete if
	// some steps could not be evaluated.
	used       map[string]bool
	incomplete bool
}

func (v *validation) check(ctx context.Context, loaded *taskserv.Taskserv, err error) {
	if err != nil {
		v.incomplete = true
		v.add(err)
		return
	}
	plans := v.plansOf(ctx, loaded)
	objects := declaredBy(plans...)
	for _, object := range objects {
		v.add(object.fault(checkFields(object.Object)...))
	}
	v.checkOrder(loaded, plans, objects)
}

// plansOf renders and checks every operation.
func (v *validation) plansOf(ctx context.Context, loaded *taskserv.Taskserv) (plans []*engine.Plan) {
	for _, operation := range loaded.Operations() {
		plan, err := loaded.Draft(ctx, operation)
		v.addOf(operation, err)
		if plan == nil {
			v.incomplete = true
			continue
		}
		v.addOf(operation, actions.For(plan).Check(plan))
		v.addOf(operation, v.checkNames(loaded, actions.For(plan), plan.Steps))
		plans = append(plans, plan)
	}
	return plans
}

// checkOrder looks for what would wait for ever, or stay for ever.
func (v *validation) checkOrder(loaded *taskserv.Taskserv, plans []*engine.Plan, objects []object) {
	for _, object := range objects {
		v.add(object.fault(stuckRollout(object, objects)))
	}
	if install := find(plans, "init"); install != nil {
		v.add(waitsTooEarly(install))
		if remove := find(plans, "delete"); remove != nil {
			v.add(forgotten(install, remove, loaded.SourceOf))
		}
	}
}

func find(plans []*engine.Plan, operation string) *engine.Plan {
	if i := slices.IndexFunc(plans, func(p *engine.Plan) bool { return p.Operation == operation }); i >= 0 {
		return plans[i]
	}
	return nil
}

func (v *validation) add(err error) { v.addOf("", err) }

// addOf adds each of the joined faults once, however many steps and cases have it.
func (v *validation) addOf(operation string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && isJoin(err, joined.Unwrap()) {
		for _, err := range joined.Unwrap() {
			v.addOf(operation, err)
		}
		return
	}
	if err == nil {
		return
	}
	message := err.Error()
	if at, inStep := errors.AsType[*engine.StepError](err); inStep {
		if strings.HasPrefix(at.Err.Error(), path.Join(v.folder.Path, "templates")+"/") {
			v.addOf(operation, at.Err)
			return
		}
		message = fmt.Sprintf("%s: %s: %s", path.Join(v.folder.Path, taskserv.PlanFile), operation, message)
	}
	if !slices.ContainsFunc(v.faults, func(f Fault) bool { return f.Message == message }) {
		_, required := errors.AsType[*taskserv.RequiredError](err)
		v.faults = append(v.faults, Fault{Message: message, Case: v.testCase, NeedsValues: required && v.testCase == ""})
	}
}

// isJoin reports whether err is from [errors.Join], and not a message that wraps several errors.
func isJoin(err error, parts []error) bool { return err.Error() == errors.Join(parts...).Error() }

func (v *validation) finish() []Fault {
	v.testCase = ""
	if !v.incomplete {
		v.add(v.unusedTemplates())
	}
	for i, fault := range v.faults {
		v.faults[i].Message = v.mask.Text(fault.Message)
	}
	return v.faults
}
