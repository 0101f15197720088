package cluster

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/backup"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
	"github.com/planrun/planrun/internal/ssh"
)

// unpack gives a server the backup's files, and lets the distribution refuse them while
// the cluster is still whole.
func (j job) unpack(ctx context.Context) error {
	c := j.cluster
	j.addFunc("send-backup", func(ctx context.Context, _ *engine.Call) error {
		return backup.Pipe(c.restoring.Extract, func(files io.Reader) error {
			_, err := j.host().Run(ctx, ssh.Command{Script: emptyBackupDir + "; cd " + backupDir + "; umask 077; tar -xomf -", Stdin: files})
			return err
		})
	}).Timeout = transferTimeout
	err := j.operations(ctx, j.machineParams(), "unpack")
	if err == nil {
		err = j.run(ctx)
	}
	if err != nil {
		j.removeBackupDir(ctx)
	}
	return err
}

// reset takes a machine back to before it joined. It keeps its name, its host and its volumes.
func (j job) reset(ctx context.Context) error {
	if err := j.operations(ctx, j.machineParams(), "reset"); err != nil {
		return err
	}
	if err := j.run(ctx); err != nil {
		return err
	}
	j.cluster.forgetKubeconfig(j.Machine)
	return j.edit(func(r *record) {
		r.Machine = topology.Machine{Name: r.Name, Pool: r.Pool, Host: r.Host, Template: r.Template, Phase: topology.Provisioned, Rejoining: true}
	})
}

// load starts the cluster from the backup, on one server.
func (j job) load(ctx context.Context) error {
	c := j.cluster
	c.forgetKubeconfig(j.Machine)
	if err := j.operations(ctx, j.machineParams(), "restore"); err != nil {
		return err
	}
	j.onCluster("correct-nodes", j.correctNodes)
	j.onCluster("break-lock", func(ctx context.Context, client *kube.Client) error {
		return c.leaseStore(client).BreakLock(ctx) // it is that of the run that took the backup
	})
	j.label()
	j.waitReady(j.Version)
	j.record(j.applied())
	j.markInitialized()
	if err := j.run(ctx); err != nil {
		return err
	}
	j.removeBackupDir(ctx)
	if err := j.enter(topology.Running); err != nil {
		return err
	}
	return c.store.write(func(s *state) {
		r := s.find(j.Machine)
		s.Restoration.Loaded, r.HasNode, r.Rejoining, r.Version = true, true, false, j.Version
	})
}

// correctNodes takes back what the restored Nodes wrongly say of the present. The other
// servers are no longer members, and no worker has been heard from. From then on the Nodes
// hold all that is left to do, so any apply can finish the restore.
func (j job) correctNodes(ctx context.Context, client *kube.Client) error {
	c := j.cluster
	nodes, err := client.List(ctx, kube.Nodes, "", "")
	if err != nil {
		return err
	}
	nodes = slices.DeleteFunc(nodes, func(object *kube.Object) bool {
		return node.StatusOf(object).ProviderID != providerID(c.Name, object.GetName())
	})
	return forEachMachine(nodes, func(object *kube.Object) error {
		name := object.GetName()
		pool, _, _ := topology.ParseName(c.Name, name)
		if pool == topology.ControlPlane && name != j.Machine {
			return client.Delete(ctx, kube.Nodes.Ref("", name), metav1.DeleteOptions{})
		}
		if _, err := node.Edit(ctx, client, name, markReconnecting); err != nil || name == j.Machine {
			return err
		}
		return node.MarkUnknown(ctx, client, name, "It has not reported since the cluster was restored.")
	})
}

// markReconnecting replaces the change that was in progress on a Node, and lifts its cordon.
func markReconnecting(object *kube.Object) {
	value := appliedValue{Format: 1}
	_ = json.Unmarshal([]byte(kube.Annotation(object, appliedAnnotation)), &value) // a Node that was still joining has none
	if value.InProgress == topology.Drained || value.InProgress == topology.Leaving {
		node.Unschedulable(false)(object)
	}
	value.InProgress = topology.Reconnecting
	value.annotate(object)
}

// reconnect points a worker at the restored control plane, brings it to the restored
// version, and restarts it so that it forgets what it saw after the backup.
func (j job) reconnect(ctx context.Context) error {
	operations := []string{"repoint", "update", "restart"}
	if j.cluster.store.machine(j.Machine).Expired {
		operations = slices.Insert(operations, 1, "renew")
	}
	if err := j.operations(ctx, j.machineParams(), operations...); err != nil {
		return err
	}
	j.waitReady(j.Version)
	j.record(j.applied())
	if err := j.run(ctx); err != nil {
		return err
	}
	if err := j.enter(topology.Running); err != nil {
		return err
	}
	return j.edit(func(r *record) { r.Version, r.Reason = j.Version, "" })
}
