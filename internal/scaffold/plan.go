package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/nickel"
)

// The phases of an install, in order.
const (
	foundations = iota
	claims
	support
	earlyJobs
	workloads
	jobs
	// served are the objects that may need the workloads to be up: webhooks, and
	// the resources of the manifests' own CRDs.
	served
)

func phaseOf(p piece, crds []piece) int {
	switch {
	case p.id.Is(kube.Namespaces, kube.CRDs, kube.StorageClasses, kube.Volumes):
		return foundations
	case p.id.Is(kube.Claims):
		return claims
	case p.id.Is(kube.Jobs) && p.comesFirst():
		return earlyJobs
	case p.id.Is(kube.Jobs):
		return jobs
	case p.id.RunsPods():
		return workloads
	case p.id.Group == "admissionregistration.k8s.io" || p.id.Kind == "APIService",
		slices.ContainsFunc(crds, func(crd piece) bool { return kube.Defines(crd.Object, p.id.GroupKind()) }):
		return served
	}
	return support
}

// planFor writes the plan that installs the pieces.
func planFor(pieces []piece, namespace string) []byte {
	crds := slices.DeleteFunc(slices.Clone(pieces), func(p piece) bool { return !p.id.Is(kube.CRDs) })
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(phaseOf(a, crds), phaseOf(b, crds)) })

	only := func(event string) steps {
		return stepsFor(slices.DeleteFunc(slices.Clone(pieces), func(p piece) bool { return !p.belongsTo(event) }), crds, namespace)
	}
	install, upgrade, all := only("install"), only("upgrade"), stepsFor(pieces, crds, namespace)
	return fmt.Appendf(nil, convertedPlan, array(install.deploy, install.wait, install.late),
		array(upgrade.deploy, upgrade.refresh, upgrade.wait, upgrade.late), array(all.restart, all.wait), array(all.remove))
}

// steps are the parts that the operations are made of.
type steps struct{ deploy, wait, late, refresh, restart, remove []string }

func stepsFor(pieces, crds []piece, namespace string) steps {
	var deploy, wait, late, refresh, restart, remove []string
	for _, p := range pieces {
		step := func(action, options string) string {
			return fmt.Sprintf("{ action = '%s, file = %q%s }", action, p.name, options)
		}
		switch phase := phaseOf(p, crds); {
		case phase == claims || p.id.Is(kube.Namespaces, kube.Volumes):
			deploy = append(deploy, step("apply", ", skip_if_exists = true"))
		case phase == jobs || phase == earlyJobs:
			deploy = append(deploy, step("job", ""))
		case phase == served:
			late = append(late, step("apply", ""))
		default:
			deploy = append(deploy, step("apply", ""))
		}
		if p.id.Is(kube.Claims) && cmp.Or(p.id.Namespace, namespace) == namespace {
			late = append(late, fmt.Sprintf("{ action = 'protect-volume, params.pvc = %s }", nickel.Quote(p.id.Name)))
		}
		if !p.id.Is(kube.Namespaces, kube.CRDs, kube.Volumes, kube.Claims) && !kube.KeptByHelm(p.Object) {
			remove = slices.Insert(remove, 0, step("delete", ""))
		}
		if p.id.HasRollout() {
			refresh, restart = append(refresh, step("rollout-restart", ", params.if_changed = true")), append(restart, step("rollout-restart", ""))
		}
		if phaseOf(p, crds) == workloads {
			wait = []string{"{ action = 'wait-ready }"}
		}
	}
	return steps{deploy, wait, late, refresh, restart, remove}
}

const convertedPlan = `let mp = import "schemas/lib/manifest_plan.ncl" in
{
  manifest_plan | mp.ManifestPlan = {
    init = %s,

    update = %s,

    restart = %s,

    # Namespaces, CRDs, claims and volumes stay, and the data with them.
    delete = %s,
  },
}
`

func array(groups ...[]string) string {
	steps := slices.Concat(groups...)
	if len(steps) == 0 {
		return "[]"
	}
	return "[\n      " + strings.Join(steps, ",\n      ") + ",\n    ]"
}
