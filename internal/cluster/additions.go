package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
)

// additionsFormat is the format of a state, a ConfigMap or a Node's annotation that tells
// of added machines. A planrun that knows only format 1 would remove them, and refuses this.
const additionsFormat = 2

// additions records the machines that a cluster has beyond its file. It is kept in the
// state and in a ConfigMap, and the copy with the higher revision counts.
type additions struct {
	// Revision is the time of the last change, or just above the revision before it.
	Revision int64                `json:"revision"`
	Pools    map[string]addedPool `json:"pools,omitempty"`
	// Growth and Leaving are the changes that have begun. Pools includes them already.
	Growth  *growth  `json:"growth,omitempty"`
	Leaving []string `json:"leaving,omitempty"`
	// Receipts are of the latest requests that had a key, oldest first.
	Receipts []receipt `json:"receipts,omitempty"`
}

// An addedPool is a worker pool that the file lacks, or more machines for the control plane.
type addedPool struct {
	Replicas int `json:"replicas,omitempty"`
	addedShape
}

// An addedShape is one of the class's worker templates, with what a request set over it.
type addedShape struct {
	Template string `json:"template,omitempty"`
	Spec     string `json:"spec,omitempty"`
	DiskSize int    `json:"disk_size,omitempty"`
}

// A receipt holds the digests of a request's key and of what it asked for.
type receipt struct {
	Key     string `json:"key"`
	Request string `json:"request"`
}

type growth struct {
	topology.Growth
	// Key is that of its receipt, if it has one.
	Key string `json:"key,omitempty"`
}

type additionsValue struct {
	Format int `json:"format"`
	additions
}

func (a additions) clone() additions {
	pools := map[string]addedPool{}
	maps.Copy(pools, a.Pools)
	a.Pools, a.Leaving, a.Receipts = pools, slices.Clone(a.Leaving), slices.Clone(a.Receipts)
	return a
}

// resize changes the number of machines that are added to a pool.
func (a additions) resize(name string, by int) {
	pool := a.Pools[name]
	pool.Replicas = max(pool.Replicas+by, 0)
	a.Pools[name] = pool
}

// isAdded reports whether a machine is one that the file does not declare. Servers are
// all alike, so the newest count as the added ones.
func (s *state) isAdded(r *record) bool {
	pool, added := s.Added.Pools[r.Pool]
	if !added || r.Pool != topology.ControlPlane || slices.Contains(s.Added.Leaving, r.Name) {
		return added
	}
	staying := s.where(func(r *record) bool { return r.Pool == topology.ControlPlane && r.Phase != topology.Deleting })
	at := slices.IndexFunc(staying, func(other *record) bool { return other.Name == r.Name })
	return at > 0 && at >= len(staying)-pool.Replicas
}

func (c *Cluster) additionsRef() kube.Ref {
	return kube.ConfigMaps.Ref(metav1.NamespaceSystem, "planrun.cluster."+c.Name)
}

// readAdditions takes the cluster's record unless the state's is newer. If both are lost,
// it is rebuilt from the Nodes.
func (c *Cluster) readAdditions(ctx context.Context, client *kube.Client, s *state) error {
	object, err := client.Get(ctx, c.additionsRef())
	if err != nil {
		return err
	}
	if object == nil {
		if s.Added.Revision == 0 {
			s.Added = c.additionsOnNodes(s)
		}
		return nil
	}
	return c.mergeAdditions(s, object)
}

func (c *Cluster) mergeAdditions(s *state, object *kube.Object) error {
	var stored additionsValue
	err := json.Unmarshal([]byte(kube.Field[string](object, "data", "added")), &stored)
	switch {
	case stored.Format > stateFormat:
		return fmt.Errorf("a newer planrun wrote %s: upgrade planrun", c.additionsRef())
	case err != nil || stored.Format == 0:
		return fmt.Errorf("%s is damaged: delete it, and it is rebuilt from the state or the Nodes", c.additionsRef())
	case stored.Revision >= s.Added.Revision:
		s.Added = stored.additions
	}
	return nil
}

func (c *Cluster) additionsOnNodes(s *state) additions {
	pools := map[string]addedPool{}
	for _, r := range s.where(func(r *record) bool { return r.shape != nil }) {
		size := len(s.where(func(other *record) bool { return other.Pool == r.Pool && other.Phase != topology.Deleting }))
		if r.Pool == topology.ControlPlane {
			size = max(size-c.declaration.ControlPlane.Replicas, 0)
		}
		pools[r.Pool] = addedPool{Replicas: size, addedShape: *r.shape}
	}
	if len(pools) == 0 {
		return additions{}
	}
	return additions{Revision: 1, Pools: pools}
}

// observeAdditions makes the added pools part of what is declared, and marks the machines
// that were asked to go, so that no plan removes others in their place.
func (c *Cluster) observeAdditions(ctx context.Context, s *state) error {
	for _, r := range s.where(func(r *record) bool { return slices.Contains(s.Added.Leaving, r.Name) }) {
		if err := r.Enter(topology.Deleting); err != nil {
			return err
		}
	}
	return c.declareAdded(ctx, s.Added.Pools)
}

func (c *Cluster) declareAdded(ctx context.Context, pools map[string]addedPool) (err error) {
	if !maps.Equal(pools, c.declaration.added) {
		c.declaration.added = maps.Clone(pools)
		c.declared, err = c.desiredTopology(ctx)
	}
	return err
}

// saveAdditions records a change in the state, and then in the cluster, through a server
// that stays. It forgets the machines that are gone, and pools with nothing left.
func (c *Cluster) saveAdditions(ctx context.Context, next additions) error {
	err := c.store.write(func(s *state) {
		next.Leaving = slices.DeleteFunc(next.Leaving, func(name string) bool { return s.find(name) == nil })
		maps.DeleteFunc(next.Pools, func(name string, pool addedPool) bool {
			return pool.Replicas == 0 && !slices.ContainsFunc(s.Machines, func(r record) bool {
				return r.Pool == name && (name != topology.ControlPlane || slices.Contains(next.Leaving, r.Name))
			})
		})
		next.Revision = max(s.Added.Revision+1, time.Now().Unix())
		s.Added = next
	})
	if err != nil {
		return err
	}
	conn, err := c.apiConnection(ctx, c.liveServer())
	if err != nil {
		return err
	}
	ref := c.additionsRef()
	text, _ := json.Marshal(additionsValue{Format: additionsFormat, additions: next}) // it always encodes
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	_, err = conn.client.Apply(ctx, ref, &kube.Object{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"namespace": ref.Namespace, "name": ref.Name},
		"data": map[string]any{"added": string(text)},
	}}, kube.Write{Force: true})
	return err
}

// takeOverAdditions comes before the steps of an apply, which finish any growth along with
// everything else, and make an even control plane odd again.
func (c *Cluster) takeOverAdditions(ctx context.Context) error {
	if c.store.state.Added.Revision == 0 || c.server == "" || !c.lease.requested {
		return nil
	}
	next := c.store.state.Added.clone()
	next.Growth = nil
	next.resize(topology.ControlPlane, next.Pools[topology.ControlPlane].Replicas%2)
	return c.saveAdditions(ctx, next)
}
