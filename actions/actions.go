// Package actions implements what a plan's steps can do.
//
// [For] gives the actions that a plan may name. Checking a plan with them needs
// no cluster. To run a taskserv, use the package planrun; to run a plan that you
// built in Go, use [OnCluster]. An action of your own writes with [Apply] and [Delete].
package actions

import (
	"os"
	"path/filepath"

	"github.com/planrun/planrun/engine"
)

// Builtin returns planrun's own actions.
func Builtin() engine.Actions {
	return engine.Actions{
		"apply":              applyAction(),
		"recreate":           recreateAction(),
		"delete":             deleteAction(),
		"rollout-restart":    restartAction(),
		"scale":              scaleAction(),
		"wait-ready":         waitReadyAction(),
		"job":                jobAction(),
		"exec":               execAction(),
		"bootstrap-keypair":  keypairAction(),
		"create-credentials": credentialsAction(),
		"protect-volume":     protectAction(),

		// The steps of charts. The dot keeps their names clear of users' programs.
		"chart.hook":      hookAction(),
		"chart.notes":     notes{},
		"chart.generated": storeGeneratedAction(),

		"wait-ssh": waitSSHAction(),
		"upload":   uploadAction(),
		"script":   scriptAction(),
		"fetch":    fetchAction(),
		"systemd":  systemdAction(),

		"wait-node":  waitNodeAction(),
		"label-node": labelNodeAction(),
		"cordon":     cordonAction(),
		"drain":      drainAction(),
	}
}

// For returns the built-in actions, and the programs in the actions/ folder of
// the plan's taskserv. A program cannot take a built-in action's name.
func For(plan *engine.Plan) engine.Actions {
	all := Builtin()
	if plan.Dir == "" {
		return all
	}
	entries, _ := os.ReadDir(filepath.Join(plan.Dir, "actions")) // most taskservs have no such folder
	for _, entry := range entries {
		if _, taken := all[entry.Name()]; !taken {
			all[entry.Name()] = program{path: filepath.Join(plan.Dir, "actions", entry.Name())}
		}
	}
	return all
}
