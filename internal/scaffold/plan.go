package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/nickel"
)

const (
	convertedPlan = `let mp = import "schemas/lib/manifest_plan.ncl" in
{%s
  manifest_plan | mp.ManifestPlan = {
    init = %s,

    update = %s,

    restart = %s,

    # Namespaces, CRDs, claims and volumes stay, and the data with them.
    delete = %s,
  },
}
`
	waitStep = "{ action = 'wait-ready }"
)

// planFor writes the plan that installs the objects.
func planFor(objects []object, namespace instanceNamespace) []byte {
	sortByPhase(objects)
	initSteps, initProtects := deployment(objects, install, namespace)
	updateSteps, updateProtects := deployment(objects, upgrade, namespace)
	imports := ""
	if initProtects+updateProtects != "" {
		imports = "\n  taskserv,"
	}
	return fmt.Appendf(nil, convertedPlan, imports, array(initSteps)+initProtects, array(updateSteps)+updateProtects,
		array(restartSteps(objects)), array(deleteSteps(objects)))
}

// deployment returns the steps of an install or an upgrade, and Nickel to append
// to their array for the claims that only some namespaces can protect.
func deployment(objects []object, e event, namespace instanceNamespace) (steps []string, conditional string) {
	objects = filter(objects, func(o object) bool { return o.belongsTo(e) })
	between := func(first, last phase) []object {
		return filter(objects, func(o object) bool {
			return first <= o.phase && o.phase <= last && (!o.isHook() || o.phase == prerequisites)
		})
	}
	hooks := sortHooks(filter(objects, func(o object) bool { return o.phase != prerequisites }))
	before := filter(hooks, func(o object) bool { return o.runsBefore(e) })
	after := filter(hooks, func(o object) bool { return o.runsAfter(e) && (o.phase == jobs || !o.runsBefore(e)) })

	steps = slices.Concat(applySteps(between(prerequisites, prerequisites)), applySteps(before), applySteps(between(claims, webhooks)))
	for _, o := range objects {
		if e == upgrade && o.id.HasRollout() {
			steps = append(steps, o.step("rollout-restart", ", params.if_changed = true"))
		}
	}

	// Helm does not wait before its last hooks, and a workload may need them to
	// start. Custom resources do need the wait, and those hooks come after them.
	late := slices.Concat(between(customResources, customResources), after)
	if !slices.ContainsFunc(late, func(o object) bool { return o.phase == customResources }) {
		steps, late = append(steps, applySteps(late)...), nil
	}
	if slices.ContainsFunc(objects, func(o object) bool { return o.phase == workloads || o.phase == jobs && !o.isHook() }) {
		steps = append(steps, waitStep)
	}

	// 'protect-volume looks for a claim in the instance's namespace.
	var postponed []string
	for _, claim := range filter(objects, func(o object) bool { return o.phase == claims }) {
		step := fmt.Sprintf("{ action = 'protect-volume, params.pvc = %s }", nickel.Quote(claim.id.Name))
		switch {
		case claim.id.Namespace != "" && !namespace.fixed:
			conditional += fmt.Sprintf("\n    @ (if taskserv.namespace == %s then [%s] else [])", nickel.Quote(claim.id.Namespace), step)
		case claim.runsAfter(e):
			postponed = append(postponed, step)
		default:
			steps = append(steps, step)
		}
	}
	return slices.Concat(steps, applySteps(late), postponed), conditional
}

// applySteps runs a hook's Job every time, as Helm does. Any other Job is only
// applied, as by Helm and kubectl, so one that has finished does not run again.
func applySteps(objects []object) (steps []string) {
	for _, o := range objects {
		switch {
		case o.id.Is(kube.Namespaces, kube.Claims, kube.Volumes):
			steps = append(steps, o.step("apply", ", skip_if_exists = true"))
		case o.phase == jobs && o.isHook():
			steps = append(steps, o.step("job", ""))
		default:
			steps = append(steps, o.step("apply", ""))
		}
	}
	return steps
}

func restartSteps(objects []object) (steps []string) {
	for _, o := range objects {
		if o.id.HasRollout() {
			steps = append(steps, o.step("rollout-restart", ""))
		}
	}
	if slices.ContainsFunc(objects, func(o object) bool { return o.phase == workloads }) {
		steps = append(steps, waitStep)
	}
	return steps
}

func deleteSteps(objects []object) (steps []string) {
	for _, o := range slices.Backward(objects) {
		if !o.id.Is(kube.Namespaces, kube.CRDs, kube.Volumes, kube.Claims) && !kube.KeptByHelm(o.Object) {
			steps = append(steps, o.step("delete", ""))
		}
	}
	return steps
}

func (o object) step(action, options string) string {
	return fmt.Sprintf("{ action = '%s, file = %q%s }", action, o.template, options)
}

func array(steps []string) string {
	if len(steps) == 0 {
		return "[]"
	}
	return "[\n      " + strings.Join(steps, ",\n      ") + ",\n    ]"
}
