package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/planrun/planrun/internal/cluster/topology"
)

// defaultTemplate is the worker template of a pool that names none.
const defaultTemplate = "default"

// addedPoolNames lists the worker pools that were added to the file's.
func (d *declaration) addedPoolNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.added)), func(name string) bool {
		_, declared := d.Pools[name]
		return declared || name == topology.ControlPlane
	})
}

// addedPool follows its template in the file, so that it is upgraded and rotated like any other.
func (d *declaration) addedPool(added addedPool) (pool, template) {
	t, given := d.Class.Workers[added.Template]
	if !given && !d.static() {
		t.Machine = d.Class.ControlPlane.Machine // a class with no workers has no other image
	}
	t.Machine.Spec, t.Machine.DiskSize = cmp.Or(added.Spec, t.Machine.Spec), cmp.Or(added.DiskSize, t.Machine.DiskSize)
	return pool{Template: added.Template, Replicas: added.Replicas, MaxSurge: budget{amount: 1}}, t
}

// describeAdded lists the added machines for a plan, or says why the file does not fit them.
func (d *declaration) describeAdded() (list []topology.Addition, err error) {
	for _, name := range slices.Sorted(maps.Keys(d.added)) {
		added := d.added[name]
		if added.Replicas == 0 {
			continue
		}
		if _, declared := d.Pools[name]; declared {
			return nil, fmt.Errorf("pool %s was added by `planrun cluster serve`: give the file's pool another name", name)
		}
		if _, given := d.Class.Workers[added.Template]; !given && name != topology.ControlPlane && added.Template != defaultTemplate {
			return nil, fmt.Errorf("pool %s, which `planrun cluster serve` added, needs the worker template %q: put it back, or delete the pool's nodes there", name, added.Template)
		}
		list = append(list, topology.Addition{Pool: name, Replicas: added.Replicas, Spec: cmp.Or(added.Spec, added.Template)})
	}
	return list, nil
}
