package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/backup"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/text"
)

// A restoration is a restore that has begun to replace the cluster. It is in the state
// until a run succeeds, so that running a failed one again does not load the backup anew.
type restoration struct {
	// Backup is the ID of the backup in File.
	Backup string `json:"backup"`
	File   string `json:"file"`
	// Server is the machine that gets the database.
	Server string `json:"server"`
	// Loaded means that it runs with that database. The rest is ordinary reconciling.
	Loaded bool `json:"loaded,omitempty"`
}

// loading means that the cluster is half replaced, so its Nodes say nothing of the machines.
func (r *restoration) loading() bool { return r != nil && !r.Loaded }

func (r *restoration) of(file *backup.File) bool { return r != nil && r.Backup == file.ID }

func (r *restoration) unfinishedError() error {
	if !r.loading() {
		return nil
	}
	return fmt.Errorf("a restore was begun: finish it with `planrun cluster restore %s`", text.ShellWord(r.File))
}

// OpenBackup verifies a backup, and checks it against the declaration. It contacts
// nothing, so each of its errors is bad input.
func (c *Cluster) OpenBackup(path string) (*backup.File, error) {
	if err := c.checkRestorable(); err != nil {
		return nil, err
	}
	file, err := backup.Open(path)
	switch {
	case err != nil:
		return nil, err
	case file.Cluster != c.Name || file.Distribution != c.distribution.Name:
		err = fmt.Errorf("%s is a backup of the %s cluster %s, and %s declares the %s cluster %s",
			path, file.Distribution, file.Cluster, c.file, c.distribution.Name, c.Name)
	case file.Version != c.declaration.Version:
		err = fmt.Errorf("%s is a backup of version %s: set that `version` in %s, restore, and only then upgrade", path, file.Version, c.file)
	default:
		return file, nil
	}
	file.Close()
	return nil, err
}

// Restore replaces the cluster with a backup, if confirm agrees to the plan, and then goes
// on as [Cluster.Apply] does. It carries on a restore of the same backup that was cut short.
func (c *Cluster) Restore(ctx context.Context, file *backup.File, confirm func(topology.Plan) error, show func(topology.Plan)) (kubeconfig string, err error) {
	ctx, unlock, err := c.lock(ctx, "restore")
	if err != nil {
		return "", err
	}
	defer unlock()
	c.restoring = file
	observed, err := c.observeLocked(ctx, c.observe)
	if err != nil {
		return "", err
	}
	if begun := c.store.state.Restoration; begun.of(file) && begun.Loaded {
		c.emit(engine.Event{Type: engine.EventNote, Name: c.Name, Message: "an earlier run has loaded this backup, so only the rest is done"})
		kubeconfig, failure := c.apply(ctx, show)
		if failure == nil || observed.APIReachable || ctx.Err() != nil {
			return kubeconfig, failure
		}
		if observed, err = c.observeLocked(ctx, c.observe); err != nil || observed.APIReachable {
			return kubeconfig, failure
		}
		c.warn("the restored servers cannot be started, so the backup has to be loaded again: %v", failure)
	}
	plan, err := c.planRestore(ctx, file, observed)
	if err == nil {
		err = confirm(plan)
	}
	if err == nil {
		err = c.load(ctx, file, plan)
	}
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	return c.apply(ctx, show)
}

func (c *Cluster) planRestore(ctx context.Context, file *backup.File, observed topology.Observed) (topology.Plan, error) {
	var seed string
	if begun := c.store.state.Restoration; begun.of(file) {
		seed = begun.Server // that run made the check, and may have left the server with keys of its own
	} else if err := c.checkAuthority(ctx, file); err != nil {
		return topology.Plan{}, err
	}
	var saved []topology.Machine
	for _, m := range file.Machines {
		saved = append(saved, topology.Machine{Name: m.Name, Pool: m.Pool, Host: m.Host, Protected: m.Protected})
	}
	observed.Serial = max(observed.Serial, file.Serial)
	plan, err := topology.Restore(c.declared, observed, saved, seed)
	if err != nil {
		return plan, err
	}
	since := fmt.Sprintf("every change to the cluster's objects and Secrets since %s (%s ago)", file.Created.Format(time.DateTime+" MST"), duration.HumanDuration(time.Since(file.Created)))
	plan.Losses = slices.Insert(plan.Losses, 0, since)
	if observed.APIReachable && c.declaration.Backup.Automatic {
		plan.Stages = slices.Insert(plan.Stages, 0, []topology.Step{topology.BackupStep(c.server, "so that the restore can be undone")})
	}
	return plan, cmp.Or(c.checkHostKeys(plan), c.checkHosts(ctx, plan))
}

// checkAuthority refuses the backup of another cluster with this one's name. The machines
// say which cluster this is or, if none can, the saved kubeconfig does.
func (c *Cluster) checkAuthority(ctx context.Context, file *backup.File) error {
	machines := c.store.state.where((*record).usable)
	authorities := make([]string, len(machines))
	err := fanout.All(len(machines), maxConcurrentMachines, func(i int) error {
		answer, err := c.query(ctx, machines[i].Name, "authority", "stdout")
		if conn := c.connections[machines[i].Name]; conn != nil && answer == "" {
			answer = string(conn.caData)
		}
		authorities[i] = fingerprint([]byte(answer))
		return err
	})
	if err != nil {
		return err
	}
	foreign := func(authority string) bool { return authority != "" && authority != file.Authority }
	refusal := fmt.Sprintf("%s is a backup of another cluster named %s", file.Path, c.Name)
	if i := slices.IndexFunc(authorities, foreign); i >= 0 {
		return fmt.Errorf("%s: %s has another certificate authority; to replace this cluster all the same, destroy it first", refusal, machines[i].Name)
	}
	if slices.Contains(authorities, file.Authority) {
		return nil
	}
	path := c.store.path("kubeconfig")
	content, _ := os.ReadFile(path) // without it, nothing speaks against the backup
	if conn, err := parseKubeconfig(string(content)); err == nil && foreign(fingerprint(conn.caData)) {
		return fmt.Errorf("%s: %s has another certificate authority; to restore it all the same, delete that file", refusal, path)
	}
	return nil
}

// load runs a restore's plan. Its first steps leave the cluster as it is, so the
// restoration is recorded only after them.
func (c *Cluster) load(ctx context.Context, file *backup.File, plan topology.Plan) error {
	s, steps := &c.store.state, slices.Concat(plan.Stages...)
	s.Serial = max(s.Serial, file.Serial)
	s.Machines = slices.DeleteFunc(s.Machines, func(r record) bool { // its name is used again
		return r.Phase != topology.Provisioning && slices.ContainsFunc(steps, func(step topology.Step) bool {
			return step.Verb == topology.Provision && step.Machine == r.Name
		})
	})
	unpack := slices.IndexFunc(plan.Stages, func(stage []topology.Step) bool { return stage[0].Verb == topology.Unpack })
	if err := c.execute(ctx, topology.Plan{Stages: plan.Stages[:unpack+1], Partial: true}); err != nil {
		return err
	}
	path, err := filepath.Abs(file.Path)
	if err != nil {
		return err
	}
	err = c.store.write(func(s *state) {
		s.Initialized, s.NetworkUnchecked = true, true
		s.Restoration = &restoration{Backup: file.ID, File: path, Server: plan.Stages[unpack][0].Machine}
		// The restored etcd has one member. The other servers join it afresh, or are removed.
		for _, r := range s.where(func(r *record) bool { return r.Pool == topology.ControlPlane }) {
			r.HasNode, r.Protected = false, nil
			r.Rejoining = r.Rejoining || slices.ContainsFunc(file.Machines, func(m backup.Machine) bool { return m.Name == r.Name })
			if !r.usable() {
				r.fail("it was left out of a restore")
			}
		}
	})
	if err != nil {
		return err
	}
	c.releaseLease(ctx) // it is in the database that is about to go
	return c.execute(ctx, topology.Plan{Stages: plan.Stages[unpack+1:], Partial: true})
}

// endRestoration records that a restore, if one was begun, is complete.
func (c *Cluster) endRestoration() error {
	return c.store.write(func(s *state) { s.Restoration = nil })
}
