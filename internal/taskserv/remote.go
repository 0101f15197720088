package taskserv

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/source"
)

// Fetch finds a remote taskserv that planrun.lock pins.
func (l Loader) Fetch(ctx context.Context, location source.Location) (*Folder, error) {
	found, err := l.Store.Locate(ctx, source.Source{Kind: source.Taskserv, Location: location}, "")
	if err != nil {
		return nil, err
	}
	name := location.Name
	if location.Git != "" {
		name = strings.TrimSuffix(path.Base(path.Join(strings.TrimSuffix(location.Git, "/.git"), location.Path)), ".git")
	}
	folder, err := openAs(found.Path, name+"@"+found.Short())
	if err == nil {
		folder.Name, folder.Root, folder.Version = name, found.Root, found.Short()
	}
	return folder, err
}

func (r Request) isConfined() bool { return r.Folder.Root != "" && !r.Trusted }

// inCluster lists the actions that need no trust, so that a new one needs it until it is listed.
// Each must be built in: any other name would let a taskserv's own program through.
var inCluster = []string{
	"apply", "recreate", "delete", "rollout-restart", "scale", "wait-ready", "job", "exec",
	"bootstrap-keypair", "create-credentials", "protect-volume", "chart.hook",
	"wait-node", "label-node", "cordon", "drain",
}

// checkTrust refuses a confined taskserv that would act beyond the cluster. It looks at every
// operation, so that nothing is installed that could not be updated or deleted.
func (t *Taskserv) checkTrust() error {
	if !t.confined {
		return nil
	}
	for _, operation := range t.Operations() {
		steps, _, _ := decodeSteps(t.operations[operation]) // planning the operation reports a fault
		plan := engine.Plan{Steps: steps}
		for step := range plan.Active() {
			if !slices.Contains(inCluster, step.Action) {
				return t.needsTrust(fmt.Sprintf("step %s of %s is '%s, which is not one of planrun's actions on a cluster", step.Number, operation, step.Action))
			}
		}
	}
	credentials, _ := t.Values["credentials"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(credentials)) {
		fields, _ := credentials[key].(map[string]any)
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			if value := fields[field]; field != "length" && value != nil && value != "" {
				return t.needsTrust(fmt.Sprintf("credentials.%s.%s reads from this machine", key, field))
			}
		}
	}
	return nil
}

// checkTrustOf refuses a confined taskserv's source that is elsewhere on this machine.
func (t *Taskserv) checkTrustOf(declared source.Source) error {
	if !t.confined || !declared.IsOnDisk() {
		return nil
	}
	inRoot, err := filepath.Rel(t.Folder.Root, filepath.Join(t.Folder.Dir, declared.Path))
	if err != nil || declared.IsRemote() || filepath.IsAbs(declared.Path) || !filepath.IsLocal(inRoot) {
		return t.needsTrust(fmt.Sprintf("%s is on this machine, outside the taskserv", declared))
	}
	return nil
}

func (t *Taskserv) needsTrust(reason string) error {
	return fmt.Errorf("the remote taskserv %s is not trusted, and %s. Read it in %s, and to allow this, set `trusted = true` on its service",
		t.Folder.Path, reason, t.Folder.Dir)
}
